"""The layout of a diffusers folder: its components, their configs, and which of their files count."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any, Self

import msgspec

from nwaas.errors import InputError

Config = dict[str, Any]
INDEX, CONFIG = "model_index.json", "config.json"
_LARGEST_CONFIG = 1 << 20
_WEIGHTS = re.compile(r"(\w+)(\.\w+)?(-\d+-of-\d+)?\.(safetensors|bin)(\.index(\.\w+)?\.json)?")


def read_config(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(_LARGEST_CONFIG).decode("utf-8-sig"), type=Config)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is not a JSON object of at most {_LARGEST_CONFIG:,} bytes: {error}.") from error


def _own_library(name: object) -> bool:
    diffusers = find_spec("diffusers")
    pipelines = Path(diffusers.origin or "").with_name("pipelines") if diffusers else Path()
    return name in ("diffusers", "transformers", *(each.name for each in pipelines.iterdir()))


def components(index: Path) -> list[str]:
    config = read_config(index)
    named = {name: entry[0] for name, entry in config.items() if isinstance(entry, list) and entry and entry[0]}
    for name, library in named.items():
        if name == "_class_name" or not _own_library(library):
            raise InputError(
                f"{index} names code of its own, {library!r:.80}, and nwaas runs no code from a model. Only the "
                "classes of diffusers and transformers are accepted. If its unet folder is plain, name that."
            )
    return [name for name in named if name.isidentifier()]


def counted(names: Iterable[str]) -> list[str]:
    """Of one component's files: the weights that diffusers would load, then its configs and vocabularies."""
    files = {name: PurePosixPath(name).name for name in sorted(names)}
    weights = {name: match for name, file in files.items() if (match := _WEIGHTS.fullmatch(file))}

    def rank(match: re.Match[str]) -> tuple[bool, str, bool]:
        return not match[1].endswith("model"), match[2] or match[6] or "", match[4] == "bin"

    best = min(map(rank, weights.values()), default=None)
    chosen = sorted((name for name in weights if rank(weights[name]) == best), key=lambda name: not weights[name][5])
    texts = (name for name, file in files.items() if re.fullmatch(r"[^.].*\.json|merges\.txt|.*\.model", file))
    return [*chosen, *(name for name in texts if name not in weights)]


@dataclass(frozen=True)
class Folder:
    root: Path
    parts: dict[str, Path]
    """Each component's folder. `main` is the one that is asked: the denoiser, or a model saved by itself."""

    @classmethod
    def at(cls, root: Path) -> Self | None:
        if (root / INDEX).is_file():
            parts = {name: root / name if (root / name).is_dir() else root for name in components(root / INDEX)}
            if "unet" not in parts:
                raise InputError(f"{root} has no unet. Pipelines around a transformer are not supported.")
            return cls(root, parts | {"main": parts["unet"]})
        if (root / CONFIG).is_file() and "_class_name" in read_config(root / CONFIG):
            return cls(root, {"main": root})
        return None

    def _counted(self, folder: Path) -> list[Path]:
        return [folder / name for name in counted(path.name for path in folder.iterdir() if not path.is_dir())]

    def config(self, part: str) -> Config:
        return read_config(self.parts[part] / ("scheduler_config.json" if part == "scheduler" else CONFIG))

    def weights(self, part: str) -> Path:
        found = [path for path in self._counted(self.parts[part]) if _WEIGHTS.fullmatch(path.name)]
        if not found:
            raise InputError(f"{self.parts[part]} holds no weights. Download the model again, whole.")
        return found[0]

    def files(self) -> list[Path]:
        """Those of every component. Whatever else lies in the folder is no part of the model."""
        inside = [path for folder in sorted(set(self.parts.values())) for path in self._counted(folder)]
        return list(dict.fromkeys([*inside, *[self.root / INDEX] * ("unet" in self.parts)]))
