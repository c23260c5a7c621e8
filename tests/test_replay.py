import json
import shutil
from pathlib import Path

import pytest
import torch

import nwaas
from benchmarks import cheats
from benchmarks.disguises import Wrapped
from tests.conftest import cli


def test_an_honest_transcript_is_reproduced_from_the_files_beside_it(story):
    done = json.loads(cli("replay", story.guilty.transcript, "--model", story.model, "--json").stdout)
    assert (done["verdict"], max(done["differences"].values()) < 0.01) == ("related", True)
    assert (
        "not the suspect that was audited"
        in cli("replay", story.guilty.transcript, "--suspect", story.innocent, code=2).output
    )


def test_made_up_answers_verify_and_do_not_replay(story):
    lie = cheats.made_up(story.auditor, story.innocent, story.module("fine-tuned-copy"), Path("lie.zip"))
    assert "Verdict: related" in cli("verify", lie, *story.pins).output
    output = cli("replay", lie, "--model", story.model, "--suspect", story.innocent, code=1).output
    assert "the suspect answers" in output


def test_a_made_up_failure_does_not_replay(story):
    lie = cheats.made_up(story.auditor, story.copy, Wrapped(None, lambda _, x: x / 0), Path("lie.zip"))
    assert (
        "suspect.safetensors is not recorded"
        in cli("replay", lie, "--model", story.model, "--suspect", story.copy, code=1).output
    )


def test_a_lie_within_the_tolerance_is_caught_by_its_findings(story):
    plain = Wrapped(None, lambda _, x: torch.nn.functional.interpolate(x, scale_factor=2))
    hint = Wrapped(story.module(), lambda model, x: 0.99 * plain(x) + 0.01 * model(x))
    lie = cheats.made_up(story.auditor, plain, hint, Path("lie.zip"))
    assert nwaas.verify(lie).verdict == "related"
    with pytest.raises(nwaas.InvalidRecordError, match="it gives inconclusive"):
        nwaas.replay(lie, model=story.model, suspect=plain)


def test_verify_says_whether_verifiers_agree(story):
    nwaas.keygen(out="second.pub")
    nwaas.disclose(story.commitment, to="second.pub", out="opening", home=story.owner)
    second = nwaas.Auditor(story.commitment, opening="opening", model=story.model)
    pins, first = (*story.pins, "--verifier", "second.pub"), story.guilty.transcript
    assert (
        "from 2 verifiers, agree: related, related"
        in cli("verify", first, second.audit(story.copy).transcript, *pins).output
    )
    lie = cheats.made_up(second, story.copy, story.module("innocent"), Path("lie.zip"))
    last = cli("verify", first, lie, *pins, "--json").stdout.splitlines()[-1]
    assert json.loads(last) == {"same_dispute": True, "verifiers": 2, "agree": False}
    assert "not of one dispute" in cli("verify", first, story.cleared.transcript, *pins).output
    assert "one and the same verifier" in cli("verify", first, shutil.copy(first, "."), *pins).output
    cli("verify", first, lie, *story.pins, code=1)
