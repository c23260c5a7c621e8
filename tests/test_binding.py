"""An audit runs only against the very model, class and opening that were committed."""

import copy
from pathlib import Path

import pytest
import torch
from torch import nn

import nwaas
from benchmarks.disguises import Wrapped, plain_filters
from benchmarks.forgery import flipped


def auditor(story, **changes):
    return nwaas.Auditor(
        story.commitment, **{"opening": story.opening, "model": story.model} | changes, home=story.verifier
    )


def test_other_weights_are_refused(story):
    with pytest.raises(nwaas.InputError, match="weights are not the committed ones"):
        auditor(story, model=story.copy)


def test_another_class_is_refused_before_it_runs(story):
    Path("net.py").write_text((story.folder / "upscaler.py").read_text() + "\nopen('ran', 'w')\n")
    with pytest.raises(nwaas.InputError, match="class doesn't match"):
        auditor(story, model=f"{story.weights}@net.py:Upscaler")
    assert not Path("ran").exists()


def test_the_class_as_windows_saves_it_and_the_weights_saved_again(story):
    Path("net.py").write_bytes(b"\xef\xbb\xbf" + (story.folder / "upscaler.py").read_bytes().replace(b"\n", b"\r\n"))
    torch.save(story.module().state_dict(), "again.pth")
    assert auditor(story, model="again.pth@net.py:Upscaler").audit(story.copy).verdict == "related"


def test_the_same_weights_and_code_as_another_function(story):
    module = story.module()
    assert auditor(story, model=module)
    module.register_forward_hook(lambda _, __, answer: answer * 0.98)
    with pytest.raises(nwaas.InputError, match="fixed probes"):
        auditor(story, model=module)
    with pytest.raises(nwaas.InputError, match="built by module Wrapped"):
        auditor(story, model=Wrapped(story.module(), lambda model, x: model(x)))


def test_another_opening_is_refused(story):
    other = nwaas.commit(story.model, home=story.owner)
    nwaas.disclose(other.path, to=story.keys["verifier"], out="other", home=story.owner)
    with pytest.raises(nwaas.InputError, match="belongs to commitment"):
        auditor(story, opening="other")
    Path("relabelled").write_bytes(story.opening.read_bytes()[:132] + Path("other").read_bytes()[132:])
    with pytest.raises(nwaas.NwaasError, match="opening doesn't match"):
        auditor(story, opening="relabelled")
    Path("damaged").write_bytes(flipped(story.opening.read_bytes(), 5000))
    with pytest.raises(nwaas.NwaasError, match="doesn't decrypt"):
        auditor(story, opening="damaged")


class Restless(nn.Module):
    """Changes its own state when it is called, and has weight normalisation, which resists copying."""

    def __init__(self, inner):
        super().__init__()
        self.inner, self.norm = inner, nn.BatchNorm2d(3)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        return self.inner(self.norm(x))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_module_and_the_callers_state_are_untouched(story):
    module = Restless(story.module()).double()
    nn.utils.weight_norm(module.inner.body[0])
    before, random_state = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    done = nwaas.commit(module)
    assert nwaas.audit(module, commitment=done.path, model=module).verdict == "copy"
    assert all(torch.equal(tensor, before[name]) for name, tensor in module.state_dict().items())
    assert all(p.requires_grad and p.grad is None and p.dtype == torch.float64 for p in module.parameters())
    assert module.training
    assert torch.equal(random_state, torch.get_rng_state())


FILTERS = plain_filters(2) | {
    "shift": Wrapped(None, lambda _, x: x.roll((1, 2), (2, 3))),
    "black": Wrapped(None, lambda _, x: x * 0),
}


@pytest.mark.parametrize("name", FILTERS)
def test_a_plain_filter_is_refused(name):
    with pytest.raises(nwaas.InputError, match="plain filter"):
        nwaas.commit(FILTERS[name], out="c.json")
    assert not Path("c.json").exists()
    assert not Path("home/commitments").exists()


def test_g_is_trained_only_where_there_are_gradients(story):
    assert nwaas.commit(story.module(), out="a.json").test.encoder_trained
    test = nwaas.commit(Wrapped(story.module(), lambda model, x: model(x).detach()), out="b.json").test
    assert not test.encoder_trained
    assert test.ncc >= 0.99
