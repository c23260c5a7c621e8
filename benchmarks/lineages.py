"""Train independent small models, hard innocents among them, and index them as the zoo is indexed.

The `calibration` split sets the thresholds. The `held-out` split has other seeds and only counts errors.
"""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks import networks, stand_ins
from benchmarks.training import Pairs, crops, photos, train

CACHE = Path(__file__).parent.parent / ".cache" / "lineages"
SPLITS = ("calibration", "held-out")
STEPS = 1200
RERUN = "trained again from the same seed on the same photos"


def _halve(clean: Tensor) -> Tensor:
    return F.interpolate(clean, scale_factor=0.5, mode="bicubic", antialias=True)


def _smear(clean: Tensor) -> Tensor:
    """A blur with no symmetry at all. Every model that undoes it must be lopsided in the same way."""
    kernel = torch.tensor([[0.0, 0.05, 0.2], [0.1, 0.45, 0.0], [0.15, 0.05, 0.0]]).expand(3, 1, 3, 3)
    return F.conv2d(F.pad(clean, (1, 1, 1, 1), "reflect"), kernel, groups=3) + 0.01 * torch.randn_like(clean)


def _haze(clean: Tensor) -> Tensor:
    clear = F.interpolate(0.35 + 0.55 * torch.rand(len(clean), 1, 2, 2), clean.shape[-2:], mode="bilinear")
    return clean * clear + (0.75 + 0.25 * torch.rand(len(clean), 1, 1, 1)) * (1 - clear)


DEGRADATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "x2": _halve,
    "x2-few-patches": _halve,
    "x2-shifted": lambda clean: F.avg_pool2d(clean, 3, 2, 1, count_include_pad=False),
    "denoise": lambda clean: clean + 0.1 * torch.randn_like(clean),
    "deblur-lopsided": _smear,
    "dehaze": _haze,
}


@dataclass(frozen=True)
class Run:
    """One training run. Runs with the same `start` begin from the same random weights."""

    factory: str
    album: str = "a"
    flips: bool = True
    start: str | None = None
    patches: int | None = None
    """Train on this many fixed patches only, the same for every run, so that all memorise the same accidents."""


def _hard_innocents(factory: str) -> list[Run]:
    same_data = [Run(factory, flips=False)] * 2
    return [*same_data, Run(factory, "a", start="shared"), Run(factory, "b", start="shared")]


FAMILIES = {
    "x2": [*_hard_innocents("stack2"), *[Run("hourglass2")] * 2, *[Run("shallow2")] * 3],
    "x2-few-patches": [Run("stack2", flips=False, patches=64)] * 3,
    "x2-shifted": [Run("stack2", flips=False)] * 3,
    "denoise": [*_hard_innocents("stack1"), *[Run("hourglass1", flips=False)] * 3],
    "deblur-lopsided": [*[Run("stack1", flips=False)] * 2, Run("hourglass1", "b", flips=False)],
    "dehaze": [*_hard_innocents("gain"), *[Run("gain", flips=False)] * 4, *[Run("gain", "b")] * 4],
    **{name: _hard_innocents(factory) for name, (_, factory, _) in stand_ins.FAMILIES.items()},
}


def _restoration_pairs(family: str, run: Run) -> Pairs:
    pictures, size = photos(run.album), 48 if family.startswith("x2") else 24
    with torch.random.fork_rng():
        torch.manual_seed(0)
        fixed = crops(pictures, run.patches, size, flips=False) if run.patches else None

    def pairs() -> tuple[tuple[Tensor, ...], Tensor]:
        clean = crops(pictures, 8, size, run.flips) if fixed is None else fixed[torch.randint(len(fixed), (8,))]
        return (DEGRADATIONS[family](clean),), clean

    return pairs


def _fit(model: nn.Module, family: str, run: Run, share: float) -> None:
    """Train for a share of the usual steps, at that share of the usual rate."""
    if family in stand_ins.FAMILIES:
        stand_ins.FAMILIES[family][2](model, run.album, run.flips, share)
    else:
        train(model, _restoration_pairs(family, run), int(STEPS * share), 2e-3 * share)


def _train_family(folder: Path, family: str) -> dict[str, object]:
    entries = []

    def seed(name: str) -> None:
        torch.manual_seed(zlib.crc32(f"{folder.name}/{family}/{name}".encode()))

    def keep(model: nn.Module, name: str, **facts: str) -> None:
        save_file(model.state_dict(), folder / f"{family}-{name}.safetensors")
        entries.append({"file": f"{family}-{name}.safetensors", **facts})

    for number, run in enumerate(FAMILIES[family]):
        seed(run.start or f"start {number}")
        model = getattr(networks, run.factory)()
        seed(f"batches {number}")
        _fit(model, family, run, 1)
        keep(model, str(number), factory=run.factory, lineage=str(number), relation="original")
        if number == 0:
            _fit(model, family, Run(run.factory, "b", run.flips), 0.2)
            keep(model, "0-tuned", factory=run.factory, lineage="0", relation="fine-tuned on other photos")
        if run.start and run.album == "a":
            seed(run.start)
            model = getattr(networks, run.factory)()
            seed("other batches")
            _fit(model, family, run, 1)
            keep(model, f"{number}-rerun", factory=run.factory, lineage=str(number), relation=RERUN)
    return {"input": stand_ins.FAMILIES[family][0] if family in stand_ins.FAMILIES else "rgb", "models": entries}


def index(split: str) -> Path:
    """The split's index file. Families that aren't cached are trained first."""
    path = CACHE / split / "zoo.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    families = json.loads(path.read_text()) if path.exists() else {}
    for name in FAMILIES:
        if name not in families:
            families[name] = _train_family(path.parent, name)
            path.write_text(json.dumps(families, indent=1))
    return path


@click.command(help=__doc__)
@click.argument("split", type=click.Choice(SPLITS))
def main(split: str) -> None:
    click.echo(index(split))


if __name__ == "__main__":
    main()
