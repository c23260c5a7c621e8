"""The stored records of every format version open, whole, and the schemas describe them."""

import json
from dataclasses import asdict

import jsonschema
import pytest

import nwaas
from benchmarks.forgery import AUDIT, COMMITMENT, members_of, payload_of
from protocol.generate import HERE, schemas

CASES = sorted(path.parent for path in HERE.glob("vectors/*/*/transcript.zip"))
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")


def test_there_are_vectors():
    assert len(CASES) >= 3


@each_case
def test_a_stored_transcript_verifies(case):
    done = nwaas.verify(case / "transcript.zip", owner=case.parent / "owner.pub", verifier=case.parent / "verifier.pub")
    assert done.valid
    assert asdict(done.findings) == json.loads((case / "findings.json").read_text())


@each_case
def test_a_stored_key_commitment_and_opening_serve_a_new_audit(case):
    loader = nwaas.verify(case / "transcript.zip").commitment.model.loader
    model = f"{case / 'model.safetensors'}@{case.parent / 'networks.py'}:{loader.name}"
    home = nwaas.Home(case.parent / "verifier-home", passphrase="vector")
    done = nwaas.audit(model, commitment=case / "commitment.json", home=home)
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
