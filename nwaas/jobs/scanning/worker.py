"""One model's turn in a scan: load it, ask it the operator's probes, and sketch its residual."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from nwaas.errors import InputError, NoAnswerError, NwaasError
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.kinds.base import Kind
from nwaas.evidence.residual import Residual
from nwaas.evidence.sketch import Sketch
from nwaas.evidence.verdict import MOST_CLIPPED
from nwaas.hashing import tensors_digest
from nwaas.jobs.scanning.prints import Print, Settings
from nwaas.jobs.subject import Loading, Subject, kind_of
from nwaas.locator import Locator
from nwaas.models.formats import read_model_file
from nwaas.models.formats.contents import Weights
from nwaas.models.network import Network
from nwaas.models.user_class import UserClass, matrix_shapes


@cache
def _architectures(file: str, name: str, _code: str) -> dict[str, frozenset[tuple[int, ...]]]:
    return UserClass.read(Path(file), name).architectures()


@cache
def _probes(spec: str, seed: bytes, count: int) -> Array:
    return parse_kind(spec).draw(seed, count)


def _networks(path: Path, weights: Weights | None, settings: Settings) -> list[tuple[Network, tuple[str, str] | None]]:
    """In each of the operator's classes that has the right shapes, or else as the file itself says."""
    found: list[tuple[Network, tuple[str, str] | None]] = []
    for file, name, code in settings.classes if weights else ():
        for factory, shapes in _architectures(file, name, code).items():
            with contextlib.suppress(InputError):
                if weights and shapes == matrix_shapes(weights.tensors):
                    found.append((Loading(settings.device)(Locator(path, (Path(file), factory))), (code, factory)))
    return found or [(Loading(settings.device)(Locator(path)), None)]


def _kinds(network: Network, inputs: tuple[str, ...]) -> Iterator[Kind]:
    with contextlib.suppress(NoAnswerError):
        yield kind_of(network)
    yield from map(parse_kind, inputs)


def _residual(network: Network, settings: Settings) -> Residual:
    for kind in _kinds(network, settings.inputs):
        try:
            subject = Subject.fit(kind, network, network.identity.tensors)
        except NoAnswerError:
            continue
        shape = kind.common_shape([subject.ask(_probes(kind.spec, settings.seed, 1), settings.seed, "").shape[2:]])
        probes = _probes(kind.spec, settings.seed, kind.counts(shape)[0])
        residual = Residual(kind, probes, subject.ask(probes, settings.seed, ""), shape)
        if residual.clipped > MOST_CLIPPED or sum(residual.audible(kind.disguises["none"])) < kind.fewest_parts:
            raise InputError("It can't be told from a plain filter.")
        return residual
    raise InputError("It takes no plain image. If it takes a latent or a second input, say so with --input.")


def _likeliest(networks: Sequence[Network], settings: Settings) -> tuple[int, Residual]:
    """Classes of one shape can differ in what they compute. Under the wrong one, more of the answers are clipped."""
    usable, failures = {}, []
    for number, network in enumerate(networks):
        try:
            usable[number] = _residual(network, settings)
        except NwaasError as error:
            failures.append(error)
    if not usable:
        raise failures[0]
    return min(usable.items(), key=lambda each: round(each[1].clipped, 1))


def take_print(path: Path, settings: Settings) -> Print:
    found = Print(attempts=settings.attempts)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            contents = None if path.is_dir() else read_model_file(path)
            weights = contents if isinstance(contents, Weights) else None
            found = replace(found, tensors=tensors_digest(contents.hashes()) if contents else None)
            networks, factories = zip(*_networks(path, weights, settings), strict=True)
            found = replace(found, tensors=networks[0].identity.tensors, factory=factories[0])
            number, residual = _likeliest(networks, settings)
            found = replace(found, factory=factories[number])
    except NwaasError as error:
        # The print serves every file of these bytes, so it names none.
        cause = str(error).replace(f"{path}: ", "").replace(str(path), "It")
        return replace(found, failure=cause[0].upper() + cause[1:])
    return replace(found, sketch=Sketch.of(residual, settings.seed), input=residual.kind.spec, shape=residual.shape)
