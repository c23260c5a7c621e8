import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import nwaas
from benchmarks import disguises, forgery, training
from benchmarks.case import committed
from nwaas.evidence.findings import Answers, find
from tests.conftest import cli
from tests.test_evidence import KIND, accident

PROBES = KIND.draw(b"test", 9)


def verdict(owner, suspect, *bases, controls=(), job=0):
    def answers(residual, shift=0):
        return np.rint(PROBES[:, None] * (200 - shift) + 5000 + residual).astype(np.uint16)

    asked = Answers(
        answers(owner, job),
        {"challenge": answers(suspect, job)},
        dict(enumerate(map(answers, bases))),
        dict(enumerate(map(answers, controls), len(bases))),
    )
    findings, _ = find(KIND, b"test", asked, None, None)
    return (findings.challenge.verdict, findings.explaining_controls) if controls else findings.challenge.verdict


A, B, OWN, OTHER = map(accident, range(1, 5))


def test_several_bases_are_taken_out_jointly():
    assert verdict(A + B + OWN / 3, A + B + OTHER / 3, A) == "related"
    assert verdict(A + B + OWN / 3, A + B + OTHER / 3, A, B) == "shared-ancestor"
    assert verdict(A + B + OWN / 3, A + B + OWN / 3, A, B, A, (A + B) / 2) == "copy"


def test_an_unrelated_base_changes_nothing():
    assert verdict(A, A + 3 * OTHER, B) == verdict(A, A + 3 * OTHER) == "related"


def test_a_base_cannot_be_built_to_accuse():
    assert verdict(OWN, OTHER, OWN - OTHER) == verdict(OWN, OTHER) != "related"
    assert verdict(A + OWN / 2, A + OTHER / 2, A, OWN - OTHER) == "shared-ancestor"


def test_a_base_is_found_behind_a_flip():
    assert verdict(A + OWN / 4, A + OTHER / 4, A[:, KIND.disguises["flip-x"]]) == "shared-ancestor"


def test_siblings_that_learn_one_new_job_must_be_nearly_the_same():
    steps = (A + B + OWN / 2, A + B + OTHER / 2, A)
    assert (verdict(*steps), verdict(*steps, job=20)) == ("related", "shared-ancestor")


def test_siblings_that_have_hardly_moved_must_be_nearly_the_same():
    step = (B + OWN / 2, B + OTHER / 2)
    assert verdict(A + step[0], A + step[1], A) == "related"
    assert verdict(A + step[0] / 4, A + step[1] / 4, A) == "shared-ancestor"


def test_a_control_is_named_and_never_decides():
    assert verdict(A + OWN / 2, A + OTHER / 2, controls=[B, A]) == ("related", [1])


@pytest.fixture
def family(story):
    """The story's copy plays the owner, with the story's owner as its public parent."""
    sibling = disguises.fine_tuned(story.module(), training.upscaling(training.photos("a"), 2), 60, 3e-4)
    safetensors.torch.save_file(sibling.state_dict(), "sibling.safetensors")
    cli("commit", story.copy, "--base", story.model)
    return f"sibling.safetensors{story.factory}"


def test_a_declared_base_is_found_and_taken_out(story, family):
    found = [json.loads(line) for line in cli("audit", story.copy, family, story.model, "--json").stdout.splitlines()]
    assert [each["verdict"] for each in found] == ["copy", "shared-ancestor", "shared-ancestor"]
    assert "it is the base itself" in found[2]["explanation"]
    assert "Base: owner.safetensors" in cli("verify", found[1]["transcript"], code=3).output
    assert "Reproduced" in cli("replay", found[1]["transcript"], "--suspect", family).output

    transcript = Path(found[1]["transcript"])
    as_control = forgery.signed_again(
        forgery.members_of(transcript)[forgery.AUDIT],
        nwaas.Home().key,
        lambda a: a["references"][0].update(role="control"),
    )
    assert (
        "was left out"
        in cli("verify", forgery.forged(transcript, Path("f.zip"), {forgery.AUDIT: as_control}), code=1).output
    )


def test_a_verifier_cannot_do_without_a_declared_base(story, family):
    nwaas.disclose("fine-tuned-copy.commitment.json", to=story.keys["verifier"], out="opening")
    result = cli("audit", family, "--model", story.copy, code=2, NWAAS_HOME=str(story.verifier.path))
    assert "A base that the owner declared, owner.safetensors, is not in this folder" in result.output


def test_a_control_on_the_command_line(story):
    safetensors.torch.save_file(disguises.in_int8(story.module()).state_dict(), "tweak.safetensors")
    output = cli("audit", story.copy, "--control", "tweak.safetensors", **story.hand_over()).output
    assert ": related" in output
    assert "Shared ancestor, if this control is older than the commitment: tweak.safetensors" in output


def test_a_model_that_is_its_base_is_refused(story):
    with pytest.raises(nwaas.InputError, match="can't be told from its base"):
        nwaas.commit(story.module().half(), bases=[story.model])


def test_siblings_in_bfloat16_share_only_their_bases_rounding(story):
    def sibling():
        twin = story.module()
        twin.body[0].bias.data += 0.01 * torch.randn(24)
        return twin.bfloat16()

    with committed(owner := sibling(), bases=[story.module()], steps=0) as case:
        own, other = map(case.audit, (owner, sibling()))
    assert (own.verdict, other.verdict) == ("copy", "shared-ancestor")
    assert [reference.rounded for reference in other.audit.references] == [None, "bfloat16"]
