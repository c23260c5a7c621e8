"""The kinds of model, one to a file."""

from nwaas.errors import InputError
from nwaas.evidence.kinds.base import Kind
from nwaas.evidence.kinds.image import ImageKind
from nwaas.evidence.kinds.latent import LatentKind
from nwaas.evidence.kinds.noise import NoiseKind
from nwaas.evidence.kinds.two_input import TwoInputKind

_KINDS: tuple[type[Kind], ...] = (ImageKind, TwoInputKind, LatentKind, NoiseKind)


def parse_kind(spec: str) -> Kind:
    for candidate in _KINDS:
        if kind := candidate.parse(spec):
            return kind
    raise InputError(
        f"Unknown input {spec!r}. Use rgb or grey, alone or with +mask, +style or +embedding:N; latent:N, alone or "
        "with +label:C; or noise:C. Numbers go up to 9999, and for noise up to 16."
    )
