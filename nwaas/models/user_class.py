"""The user's own architecture: `FILE.py:NAME`. It runs only because it was named on the command line."""

import hashlib
import importlib.util
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from torch import Tensor, nn

from nwaas.errors import InputError
from nwaas.models.network import first_line, seeded
from nwaas.models.state import bare_name


@dataclass(frozen=True)
class UserClass:
    path: Path
    name: str
    source: str

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        try:
            return cls(path.absolute(), name, importlib.util.decode_source(path.read_bytes()))
        except (OSError, SyntaxError, UnicodeError) as error:
            raise InputError(f"Can't read the class file {path}: {getattr(error, 'strerror', error)}.") from error

    @property
    def code(self) -> str:
        """The hash of the text that runs, whatever its line endings."""
        return hashlib.sha256(self.source.encode()).hexdigest()

    @contextmanager
    def _neighbours(self) -> Iterator[None]:
        """Let the file import what lies beside it. The next class file may have other neighbours of the same names."""
        folder, before = self.path.parent, set(sys.modules)
        sys.path.insert(0, str(folder))
        try:
            yield
        finally:
            sys.path.remove(str(folder))
            added = set(sys.modules) - before
            files = {name: Path(getattr(sys.modules[name], "__file__", None) or "/") for name in added}
            for name, file in files.items():
                top = folder / name.partition(".")[0]
                if file == top.with_suffix(".py") or file.is_relative_to(top):
                    del sys.modules[name]

    def build(self) -> nn.Module:
        namespace = types.ModuleType(f"nwaas_class_{self.code[:16]}")
        namespace.__file__ = str(self.path)
        sys.modules[namespace.__name__] = namespace
        with self._neighbours(), seeded(0):
            try:
                exec(compile(self.source, self.path, "exec"), vars(namespace))
                module = getattr(namespace, self.name)()
            except (Exception, SystemExit) as error:  # The user's code can raise anything.
                cause = f"{type(error).__name__}: {first_line(error)}"
                raise InputError(f"Calling {self.name}() from {self.path} failed with {cause}") from error
        if not isinstance(module, nn.Module):
            raise InputError(f"{self.name}() in {self.path} returns {type(module).__name__}, and not an nn.Module.")
        return module


def fill(module: nn.Module, tensors: dict[str, Tensor], name: str) -> None:
    """Load every weight. A tied one may be left out of the file, but none may stay at its random start."""
    state = module.state_dict(keep_vars=True)
    own = {bare_name(key): key for key in state}
    # A training script's wrapper, such as `model.` or `net_g.`, puts one more prefix on every name.
    while tensors and not tensors.keys() & own.keys() and len({key.partition(".")[0] for key in tensors}) == 1:
        if not all("." in key for key in tensors):
            break
        tensors = {key.partition(".")[2]: tensor for key, tensor in tensors.items()}
    given = {own.get(key, key): tensor for key, tensor in tensors.items()}
    filled = {id(state[key]) for key in given if key in state}
    problems = {
        "has no place for": [key for key in given if key not in state],
        "also needs": [k for k in state if id(state[k]) not in filled and not k.endswith("num_batches_tracked")],
    }
    for problem, keys in problems.items():
        if keys:
            more = f" and {len(keys) - 1} more" if keys[1:] else ""
            raise InputError(f"The weights don't fit {name}(): it {problem} {keys[0]!r}{more}.")
    try:
        module.load_state_dict(given, strict=False)
    except RuntimeError as error:
        raise InputError(f"The weights don't fit {name}(): {str(error).splitlines()[1].strip()}") from error
