"""The kinds of model, one to a file."""

from nwaas.errors import InputError
from nwaas.evidence.kinds.base import Kind
from nwaas.evidence.kinds.image import ImageKind

_KINDS: tuple[type[Kind], ...] = (ImageKind,)


def parse_kind(spec: str) -> Kind:
    for candidate in _KINDS:
        if kind := candidate.parse(spec):
            return kind
    raise InputError(f"Unknown input {spec!r}. Use rgb or grey.")
