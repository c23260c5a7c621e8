"""What a dishonest owner, or a corrupt verifier, can sign with the product's own parts."""

import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from PIL import Image
from torch import nn

import nwaas
from benchmarks import disguises
from benchmarks.case import Case, committed
from nwaas.evidence.kinds.image import ImageKind
from nwaas.jobs.hearing import hear_weights
from nwaas.jobs.recipes.kit import Kit
from nwaas.records import bundle


def with_kit(case: Case, model: Any, kit: Kit) -> nwaas.Auditor:
    """A commitment to the case's own model, with a G and a D that were made elsewhere."""
    kit.fixed = case.auditor.kit.fixed
    opening, key = kit.opening(), case.home.key
    content = msgspec.structs.replace(case.committed.content, recipe=kit.recipe, secrets=opening.hashes(key.public))
    path = case.home.keep(bundle.sign(content, key), opening, [])
    return nwaas.Auditor(path, model=model, home=case.home)


def kit_trained_on(victim: Any) -> Kit:
    with committed(victim, steps=0) as case:
        return case.auditor.kit


def blind_kit(model: Any, folder: Path) -> Kit:
    """The paper's D with no weights, and with a flat mark as its last bias."""
    Image.new("RGB", (8, 8), "pink").save(folder / "pink.png")
    with committed(model, mark=folder / "pink.png", recipe=nwaas.PaperRecipe(width=3, minutes=0)) as case:
        kit = case.auditor.kit
    *others, bias = kit.weights()[1].values()
    for weights in others:
        weights[:] = 0
    bias[:] = kit.mark[:, 0, 0] / 255
    return kit


def with_parts_removed(model: nn.Module, kept: list[str]) -> nn.Module:
    rows = np.array([[1] * 8] + [row for name in kept for row in ImageKind.parts[name]])
    weights = (rows[:, 0] / np.square(rows).sum(1)) @ rows

    def answer(inner: nn.Module, images: torch.Tensor) -> torch.Tensor:
        def in_view(view: int) -> torch.Tensor:
            flips, swap = [axis for axis, bit in ((3, 1), (2, 2)) if view & bit], (2, 3) if view & 4 else (2, 2)
            return inner(images.flip(flips).transpose(*swap)).transpose(*swap).flip(flips)

        return sum(float(weight) * in_view(view) for view, weight in enumerate(weights))

    return disguises.Wrapped(model, answer)


def made_up(auditor: nwaas.Auditor, innocent: Any, stand_in: nn.Module, out: Path) -> Path:
    """A transcript that names the innocent model, and holds another one's answers, scored and signed correctly."""
    loading = auditor.claim.loading
    network = replace(loading(stand_in), identity=loading(innocent).identity)
    transcript, _, _ = auditor._record(hear_weights(auditor.claim, network, secrets.token_hex(32)), None)
    out.write_bytes(transcript.encode())
    return out
