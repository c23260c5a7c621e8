"""Train independent small models, hard innocents among them, and index them as the zoo is indexed.

The `calibration` split sets the thresholds. The `held-out` split has other seeds and only counts errors.
The photos are those that ship with scikit-image.
"""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click
import skimage.data
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks import networks

CACHE = Path(__file__).parent.parent / ".cache" / "lineages"
SPLITS = ("calibration", "held-out")
STEPS = 1200
ALBUMS = {
    "a": ("astronaut", "coffee", "rocket"),
    "b": ("chelsea", "immunohistochemistry", "stereo_motorcycle"),
}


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
}


def photos(album: str) -> list[Tensor]:
    loaded = [getattr(skimage.data, name)() for name in ALBUMS[album]]
    return [torch.tensor(p[0] if isinstance(p, tuple) else p).permute(2, 0, 1) / 255 for p in loaded]


def crops(album: list[Tensor], count: int, size: int, flips: bool) -> Tensor:
    batch = []
    for choice, y, x in torch.rand(count, 3).tolist():
        photo = album[int(choice * len(album))]
        top, left = int(y * (photo.shape[1] - size)), int(x * (photo.shape[2] - size))
        batch.append(photo[:, top : top + size, left : left + size])
    stacked = torch.stack(batch)
    if flips:
        stacked = stacked.rot90(int(torch.randint(4, ())), (2, 3))
        stacked = stacked.flip(3) if torch.rand(()) < 0.5 else stacked
    return stacked


def train(model: nn.Module, pairs: Callable[[], tuple[Tensor, Tensor]], steps: int, rate: float) -> None:
    model.to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(model.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        question, wanted = pairs()
        optimiser.zero_grad()
        F.l1_loss(model(question.contiguous(memory_format=torch.channels_last)), wanted).backward()
        optimiser.step()
        schedule.step()
    model.to(memory_format=torch.contiguous_format)


def _restoration_pairs(family: str, run: Run) -> Callable[[], tuple[Tensor, Tensor]]:
    pictures, size = photos(run.album), 48 if family.startswith("x2") else 24
    with torch.random.fork_rng():
        torch.manual_seed(0)
        fixed = crops(pictures, run.patches, size, flips=False) if run.patches else None

    def pairs() -> tuple[Tensor, Tensor]:
        clean = crops(pictures, 8, size, run.flips) if fixed is None else fixed[torch.randint(len(fixed), (8,))]
        return DEGRADATIONS[family](clean), clean

    return pairs


def _train_family(folder: Path, family: str) -> list[dict[str, str]]:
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
        train(model, _restoration_pairs(family, run), STEPS, 2e-3)
        keep(model, str(number), factory=run.factory, lineage=str(number), relation="original")
        if number == 0:
            train(model, _restoration_pairs(family, Run(run.factory, "b", run.flips)), STEPS // 4, 3e-4)
            keep(model, "0-tuned", factory=run.factory, lineage="0", relation="fine-tuned on other photos")
    return entries


def index(split: str) -> Path:
    """The split's index file. Its models are trained first, unless they are cached."""
    path = CACHE / split / "zoo.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        families = {name: {"input": "rgb", "models": _train_family(path.parent, name)} for name in FAMILIES}
        path.write_text(json.dumps(families, indent=1))
    return path


@click.command(help=__doc__)
@click.argument("split", type=click.Choice(SPLITS))
def main(split: str) -> None:
    click.echo(index(split))


if __name__ == "__main__":
    main()
