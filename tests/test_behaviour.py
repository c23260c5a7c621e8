"""Verdicts on models that behave in awkward ways, by accident or by design."""

import pytest
import torch
from torch.nn import functional as F

import nwaas
from benchmarks.case import committed
from benchmarks.disguises import Wrapped, behind_jpeg, in_int8, plain_filters, with_shuffled_channels


def needing(multiple):
    def around(model, x):
        assert len(x) == 1
        assert x.shape[-1] % multiple == x.shape[-2] % multiple == 0
        return model(x)

    return around


SAME = {
    "flipped": lambda m, x: m(x.flip(3)).flip(3),
    "turned": lambda m, x: m(x.rot90(1, (2, 3))).rot90(-1, (2, 3)),
    "transposed": lambda m, x: m(x.mT).mT,
    "BGR": lambda m, x: m(x.flip(1)).flip(1),
    "in [0, 255]": lambda m, x: m(x / 255) * 255,
    "in [-1, 1]": lambda m, x: m((x + 1) / 2) * 2 - 1,
    "BGR, turned and in [0, 255]": lambda m, x: m(x.flip(1, 2, 3) / 255).flip(1, 2, 3) * 255,
    "in a tuple": lambda m, x: (m(x), None),
    "one image of 128 pixels at a time": needing(128),
    "trimmed": lambda m, x: m(x)[..., 16:-16, 16:-16],
}
ALTERED = {
    "half size": lambda m, x: F.avg_pool2d(m(x), 2),
    "double size": lambda m, x: F.interpolate(m(x), scale_factor=2, mode="bicubic"),
    "at a scale of 3": lambda m, x: F.interpolate(m(x), scale_factor=1.5, mode="bicubic"),
    "grey out": lambda m, x: m(x).mean(1, keepdim=True),
    "noisy": lambda m, x: m(x) + torch.randn_like(m(x)) * 3 / 255,
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_function_in_disguise_is_a_copy(story, name):
    done = story.auditor.audit(Wrapped(story.module(), SAME[name]))
    assert done.verdict == "copy"
    assert done.ncc > 0.9
    assert nwaas.verify(done.transcript).findings == done.findings


@pytest.mark.parametrize("name", ALTERED)
def test_altered_answers_are_related(story, name):
    assert story.auditor.audit(Wrapped(story.module(), ALTERED[name])).verdict.accuses


@pytest.mark.parametrize("name", SAME | ALTERED)
def test_no_disguise_incriminates_a_stranger(story, name):
    assert not story.auditor.audit(Wrapped(story.module("innocent"), (SAME | ALTERED)[name])).verdict.accuses


def test_altered_weights(story):
    assert story.auditor.audit(with_shuffled_channels(story.module(), ("body.0",), "body.2")).verdict == "copy"
    assert story.auditor.audit(in_int8(story.module())).verdict.accuses
    assert story.auditor.audit(behind_jpeg(story.module())).verdict.accuses


@pytest.mark.parametrize("name", plain_filters(2))
def test_plain_filters_are_never_accused(story, name):
    assert story.auditor.audit(plain_filters(2)[name]).findings.challenge.reason == "suspect-too-plain"


@pytest.mark.parametrize(
    ("around", "reason"),
    [
        (lambda m, x: m(x) * torch.nan, "no-answer"),
        (lambda m, x: m(x).view(7, 7), "no-answer"),
        (lambda m, x: m(x).mean((2, 3)), "no-answer"),
        (lambda m, x: m(x) + 1000, "clipped"),
    ],
)
def test_a_test_that_cannot_be_run_is_inconclusive(story, around, reason):
    done = story.auditor.audit(Wrapped(story.module(), around))
    assert (done.verdict, done.findings.challenge.reason) == ("inconclusive", reason)
    assert nwaas.verify(done.transcript, **story.keys).verdict == "inconclusive"


OVERLAY = torch.randn(3, 128, 128, generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize(
    "shared",
    [
        lambda m, x: m(x) + torch.randn_like(m(x)) * 0.01,
        lambda m, x: m(x) + OVERLAY[:, : 2 * x.shape[2], : 2 * x.shape[3]] * 0.05,
        lambda m, x: m(x).roll((1, 2), (2, 3)),
        lambda m, x: m(0.7 * x + 0.2 * x.roll((1, 0), (2, 3)) + 0.1 * x.roll((-1, 2), (2, 3))),
        lambda m, x: behind_jpeg(m)(x),
    ],
    ids=["noise", "overlay", "shift", "smear", "jpeg"],
)
def test_strangers_behind_the_same_wrapper_stay_strangers(story, shared):
    with committed(Wrapped(story.module(), shared)) as case:
        assert not case.audit(Wrapped(story.module("innocent"), shared)).verdict.accuses
        assert case.audit(Wrapped(story.module(), shared)).verdict.accuses


@pytest.mark.parametrize(("name", "found"), [("in [0, 255]", "byte"), ("one image of 128 pixels at a time", "unit")])
def test_the_owners_convention_is_in_the_commitment(story, name, found):
    with committed(Wrapped(story.module(), SAME[name])) as case:
        done = case.audit(story.module())
    assert (done.commitment.convention.range, done.verdict, done.ncc >= 0.99) == (found, "copy", True)


def test_grey_and_colour_versions_of_one_model(story):
    grey = Wrapped(story.module(), lambda m, x: m(torch.cat([x, x, x], 1)).mean(1, keepdim=True))
    with committed(grey) as case:
        assert case.audit(story.module()).verdict == "copy"
    assert not story.auditor.audit(Wrapped(story.module("innocent"), grey.around)).verdict.accuses


def test_wrong_keys_give_noise(story):
    with committed(story.model) as case:
        assert max(case.wrong_key() for _ in range(10)) < 0.2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_commitment_made_on_cuda_holds_on_the_cpu(story):
    assert nwaas.commit(story.model, device="cuda").test.encoder_trained
    for device in ("cpu", "cuda"):
        done = nwaas.audit(story.model, device=device)
        assert (done.verdict, done.ncc >= 0.99) == ("copy", True)
