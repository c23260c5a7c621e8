"""Which models a folder holds."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nwaas.locator import WEIGHT_SUFFIXES

_SHARD = re.compile(r".*-\d+-of-\d+\.safetensors")


@dataclass(frozen=True)
class Item:
    """One model: a file, an index with its shards, or a diffusers folder."""

    path: Path
    files: tuple[Path, ...]


def _visible(root: Path, links: bool) -> Iterator[tuple[Path, list[str], list[str]]]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield Path(folder), folders, sorted(name for name in names if not name.startswith("."))
        for name in folders if links else ():  # A component may be a link to one that several pipelines share.
            yield from _visible(Path(folder, name), links=False) if Path(folder, name).is_symlink() else ()


def _is_diffusers(names: list[str]) -> bool:
    return "model_index.json" in names or (
        "config.json" in names and any(n.startswith("diffusion_pytorch") for n in names)
    )


def models_in(root: Path) -> Iterator[Item]:
    """Hidden files, and files that aren't named as weights are, don't count."""
    if not root.is_dir():
        yield Item(root, (root,))
    for folder, folders, names in _visible(root, links=False):
        if _is_diffusers(names):
            folders.clear()
            yield Item(
                folder, tuple(inner / name for inner, _, inside in _visible(folder, links=True) for name in inside)
            )
            continue
        indexes = [name for name in names if name.endswith(".safetensors.index.json")]
        shards = tuple(folder / name for name in names if indexes and _SHARD.fullmatch(name))
        yield from (Item(folder / name, (folder / name, *shards)) for name in indexes)
        for path in (folder / name for name in names if name.lower().endswith(WEIGHT_SUFFIXES)):
            data = (folder / name for name in names if name in (f"{path.name}.data", f"{path.name}_data"))
            yield from [Item(path, (path, *data))] * (path not in shards)
