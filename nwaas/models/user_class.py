"""The user's own architecture: `FILE.py:NAME`. It runs only because it was named on the command line."""

import hashlib
import importlib.util
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from torch import Tensor, nn

from nwaas.errors import InputError
from nwaas.models.network import first_line, seeded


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

    @contextmanager
    def _names(self) -> Iterator[types.ModuleType]:
        namespace = types.ModuleType(f"nwaas_class_{self.code[:16]}")
        namespace.__file__ = str(self.path)
        sys.modules[namespace.__name__] = namespace
        with self._neighbours(), seeded(0):
            try:
                exec(compile(self.source, self.path, "exec"), vars(namespace))
                yield namespace
            except (Exception, SystemExit) as error:  # The user's code can raise anything.
                what = f"Calling {self.name}() from" if self.name else "Running"
                raise InputError(
                    f"{what} {self.path} failed with {type(error).__name__}: {first_line(error)}"
                ) from error

    def build(self) -> nn.Module:
        with self._names() as namespace:
            module = getattr(namespace, self.name)()
        if not isinstance(module, nn.Module):
            raise InputError(f"{self.name}() in {self.path} returns {type(module).__name__}, and not an nn.Module.")
        return module

    def architectures(self) -> dict[str, frozenset[tuple[int, ...]]]:
        """The shapes of the named one. Without a name, of each that the file defines and that takes no argument."""
        if self.name:
            return {self.name: matrix_shapes(self.build().state_dict())}
        found = {}
        with self._names() as namespace:
            for name, factory in list(vars(namespace).items()):
                if callable(factory) and factory.__module__ == namespace.__name__ and not name.startswith("_"):
                    with suppress(TypeError):
                        found[name] = factory()
        return {name: matrix_shapes(m.state_dict()) for name, m in found.items() if isinstance(m, nn.Module)}


def matrix_shapes(state: dict[str, Tensor]) -> frozenset[tuple[int, ...]]:
    return frozenset(tuple(tensor.shape) for tensor in state.values() if tensor.ndim > 1)
