"""The stored records of every format version open, whole, and the schemas describe them."""

import json
import shutil
from dataclasses import asdict

import jsonschema
import pytest

import nwaas
from benchmarks.forgery import AUDIT, COMMITMENT, forged, members_of, payload_of
from protocol.generate import HERE, NETWORKS, schemas

CASES = sorted(path.parent for path in HERE.glob("vectors/*/*/transcript.zip"))
BAD = sorted(HERE.glob("vectors/*/bad/*.zip"))
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")


def trust(version):
    return {"owner": version / "owner.pub", "verifier": version / "verifier.pub", "tsa_roots": [version / "root.pem"]}


def models(case):
    name = nwaas.verify(case / "transcript.zip").commitment.model.loader.name
    return {path.stem: f"{path}@{NETWORKS}:{name}" for path in case.glob("*.safetensors")}


def test_there_are_vectors():
    assert len(CASES) >= 4
    assert len(BAD) >= 15


@each_case
def test_a_stored_transcript_verifies(case):
    done = nwaas.verify(case / "transcript.zip", suspect=case / "suspect.safetensors", **trust(case.parent))
    assert (done.valid, done.priority) == (True, "owner-first")
    assert asdict(done.findings) == json.loads((case / "findings.json").read_text())


@pytest.mark.parametrize("path", BAD, ids=lambda path: f"{path.parents[1].name}/{path.stem}")
def test_a_bad_vector_causes_the_failure_that_it_names(path, tmp_path):
    transcript = forged(path.parents[1] / "generator" / "transcript.zip", tmp_path / "bad.zip", members_of(path))
    with pytest.raises(nwaas.InvalidRecordError) as raised:
        nwaas.verify(transcript, **trust(path.parents[1]))
    assert raised.value.failure == json.loads(path.with_name("failures.json").read_text())[path.stem]


@each_case
def test_a_stored_transcript_replays(case):
    named = models(case)
    model, suspect = named.pop("model"), named.pop("suspect")
    done = nwaas.replay(case / "transcript.zip", model=model, suspect=suspect, references=list(named.values()))
    assert done.findings.challenge.verdict == done.recorded.verdict


@each_case
def test_a_stored_key_commitment_and_opening_serve_a_new_audit(case):
    home = nwaas.Home(shutil.copytree(case.parent / "verifier-home", "stored-home"), passphrase="vector")
    done = nwaas.audit(models(case)["model"], commitment=case / "commitment.json", home=home)
    assert done.verdict == "copy"
    assert done.ncc >= 0.99 or case.name == "paper"


@each_case
def test_the_schemas_accept_the_records(case):
    members = members_of(case / "transcript.zip")
    for member, name in ((AUDIT, "audit.json"), (COMMITMENT, "commitment.json")):
        jsonschema.validate(json.loads(members[member]), schemas()["bundle.json"])
        jsonschema.validate(json.loads(payload_of(members[member])), schemas()[name])


def test_the_published_schemas_are_current():
    assert {path.name: json.loads(path.read_text()) for path in HERE.glob("schemas/*")} == schemas()
