"""How a user names a model: `WEIGHTS`, then `@FILE.py:NAME` or `@CONFIGS`, then any number of `+LORA[:SCALE]`."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nwaas.errors import InputError

PathArgument = str | os.PathLike[str]
WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".pkl", ".onnx")


def is_url(argument: object) -> bool:
    return isinstance(argument, str) and bool(re.match(r"https?://", argument, re.IGNORECASE))


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", url, flags=re.DOTALL)


def is_hub_name(path: Path) -> bool:
    """`publisher/model`, where that can't be a slip of the hand in a local path."""
    shaped = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path.as_posix()) and path.suffix.lower() not in WEIGHT_SUFFIXES
    return bool(shaped) and not path.parent.exists()


def _split(text: str, sign: str) -> tuple[str, str]:
    """Either side may contain the sign too, so the split is where most exists."""
    splits = [(text[: at.start()], os.path.expanduser(text[at.end() :])) for at in re.finditer(re.escape(sign), text)]
    return max(splits, key=lambda split: sum(map(os.path.exists, split)))


@dataclass(frozen=True)
class Locator:
    weights: Path
    factory: tuple[Path, str] | None = None
    configs: Path | None = None
    """A diffusers folder that says how the weights are wired."""
    loras: tuple[tuple[Path, float], ...] = ()

    @classmethod
    def parse(cls, argument: PathArgument) -> Self:
        text = os.fspath(argument)
        if is_url(text):
            raise InputError("nwaas fetches no model from a link. Download it, and name the file.")
        if os.path.exists(text):
            return cls(Path(text))
        if match := re.fullmatch(r"(.+@.+\.py):(\w+)", text, re.DOTALL):
            weights, file = _split(match[1], "@")
            return cls(Path(weights), (Path(file), match[2]))
        if match := re.fullmatch(r"(.+\+.+?)(?::(-?[0-9]*\.?[0-9]+))?", text, re.DOTALL):
            rest, lora = _split(match[1], "+")
            if os.path.exists(lora) or os.path.exists(rest):
                model = cls.parse(rest)
                return replace(model, loras=(*model.loras, (Path(lora), float(match[2] or 1))))
        if "@" in text:
            checkpoint, configs = map(Path, _split(text, "@"))
            if checkpoint.exists() and (configs.is_dir() or is_hub_name(configs)):
                return cls(checkpoint, configs=configs)
            if checkpoint.exists():
                raise InputError(
                    f"Can't read {text!r}. A model with its class is written WEIGHTS@FILE.py:NAME, and a diffusion "
                    "checkpoint with its configs WEIGHTS@FOLDER."
                )
        return cls(Path(text))

    def __str__(self) -> str:
        wiring = f"@{self.factory[0]}:{self.factory[1]}" if self.factory else f"@{self.configs}" if self.configs else ""
        return f"{self.weights}{wiring}" + "".join(f"+{path}:{scale:f}" for path, scale in self.loras)

    @property
    def name(self) -> str:
        path = (self.loras[-1][0] if self.loras else self.weights).absolute()
        return path.stem if path.is_file() else path.name

    def absolute(self) -> Self:
        def whole(path: Path) -> Path:
            return path if is_hub_name(path) else path.absolute()

        factory = self.factory and (self.factory[0].absolute(), self.factory[1])
        loras = tuple((whole(path), scale) for path, scale in self.loras)
        return type(self)(whole(self.weights), factory, self.configs and whole(self.configs), loras)

    def wired_as(self, other: Self) -> Self:
        """These weights, in the other model's architecture."""
        return replace(self, factory=other.factory, configs=None if other.factory else other.configs or other.weights)
