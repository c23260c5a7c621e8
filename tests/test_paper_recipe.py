from pathlib import Path

import pytest
import torch
from PIL import Image

import nwaas
from benchmarks import networks
from benchmarks.case import committed
from benchmarks.disguises import Wrapped
from benchmarks.forgery import AUDIT, forged, members_of, signed_again
from nwaas.description import Paper
from nwaas.jobs.wording import explain
from nwaas.models.paper.channel import Channel
from tests.conftest import cli
from tests.test_kinds import KINDS, lively

BRIEF = {"width": 10, "minutes": 0.01}


@pytest.mark.parametrize("encoder", ["unet", "resnet", "cgan", "mlp"])
@pytest.mark.parametrize("decoder", ["ceilnet", "eeenet"])
def test_every_pair_of_networks_at_full_width(encoder, decoder):
    channel = Channel(Paper(encoder, decoder, 100), (3, 32, 32), (1, 27, 30), (3, 27, 30))
    trigger = channel.encode(torch.randn(256).numpy())
    assert trigger.shape == (1, 3, 32, 32)
    assert 0 <= trigger.min() < trigger.max() <= 1
    assert channel.decode(torch.rand(1, 27, 30).numpy()).shape == (3, 27, 30)


def test_the_papers_mark_accuses_an_innocent_model_and_the_challenge_does_not(story):
    owner, innocent = (
        Wrapped(story.module(name), lambda m, x: torch.nn.functional.avg_pool2d(m(x), 2))
        for name in ("owner", "innocent")
    )
    with committed(owner, text="C", recipe=nwaas.PaperRecipe("mlp", width=20)) as case:
        assert case.audit(owner).ncc >= 0.99
        done = case.audit(innocent, keep=True)
        assert done.findings.mark.passes_surrogate_test
        assert not done.verdict.accuses
        assert "The mark and the challenge disagree" in " ".join(explain(done))
        assert nwaas.verify(done.transcript).nccd == done.nccd

        def with_ncc(change):
            def edit(audit):
                mark = audit["findings"]["mark"]
                mark.update(ncc=round(mark["ncc"] + change, 6), nccd=round(mark["nccd"] + change, 6))

            edited = signed_again(members_of(done.transcript)[AUDIT], case.home.key, edit)
            return forged(done.transcript, Path("forged.zip"), {AUDIT: edited})

        assert nwaas.verify(with_ncc(1e-5)).verdict == done.verdict
        with pytest.raises(nwaas.InvalidRecordError, match="ncc is recorded"):
            nwaas.verify(with_ncc(0.01))


@pytest.mark.parametrize("spec", KINDS)
def test_every_kind_takes_the_recipe(spec):
    model = lively(KINDS[spec]())
    with committed(model, input=spec, recipe=nwaas.PaperRecipe(**BRIEF)) as case:
        done = case.audit(model)
        assert (done.verdict, case.committed.test.encoder_trained) == ("copy", True)
        assert done.ncc == pytest.approx(case.committed.test.ncc, abs=1e-3)


def test_a_model_without_gradients(story):
    model = Wrapped(story.module(), lambda m, x: torch.from_numpy(m(x).numpy()))
    assert not nwaas.commit(model, recipe=nwaas.PaperRecipe(**BRIEF)).test.encoder_trained


def test_the_command_line(story):
    Path("photos/more").mkdir(parents=True)
    options = ("--recipe", "paper", "--width", 10, "--minutes", 0.01, "--decoder", "eeenet", "--data", "photos")
    assert "no pictures" in cli("commit", story.model, *options, code=2).stderr
    Image.effect_noise((20, 90), 50).save("photos/more/small.JPG")
    Path("photos/Thumbs.db").touch()
    cli("commit", story.model, *options)
    assert nwaas.audit(story.model).commitment.recipe == Paper("cgan", "eeenet", 10)
    assert "needs --recipe paper" in cli("commit", story.model, "--data", "photos", code=2).stderr


def test_a_generator_needs_the_mlp():
    with pytest.raises(nwaas.InputError, match="its encoder is mlp"):
        nwaas.commit(lively(networks.generator()), input="latent:64", recipe=nwaas.PaperRecipe("unet"))
