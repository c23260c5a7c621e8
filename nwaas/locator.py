"""How a user names a model: `WEIGHTS`, or `WEIGHTS@FILE.py:NAME`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nwaas.errors import InputError

PathArgument = str | os.PathLike[str]


@dataclass(frozen=True)
class Locator:
    weights: Path
    factory: tuple[Path, str] | None = None

    @classmethod
    def parse(cls, argument: PathArgument) -> Self:
        """Either path may contain an @ of its own, so the split is where both exist."""
        text = os.fspath(argument)
        match = re.fullmatch(r"(.+@.+\.py):(\w+)", text, re.DOTALL)
        if os.path.exists(text) or not match:
            if "@" in text and not os.path.exists(text) and os.path.exists(text.rpartition("@")[0]):
                raise InputError(f"Can't read {text!r}. A model with its class is written WEIGHTS@FILE.py:NAME.")
            return cls(Path(text))
        paths, name = match.groups()
        splits = [(paths[: at.start()], os.path.expanduser(paths[at.end() :])) for at in re.finditer("@", paths)]
        weights, file = max(splits, key=lambda split: sum(map(os.path.exists, split)))
        return cls(Path(weights), (Path(file), name))
