"""Hearing a suspect that is behind an API. All the probes share one sheet, which is sent in its eight views."""

import math
import secrets
import shutil
from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np
from msgspec import structs

from nwaas.description import ImageConvention, Loader, ModelIdentity
from nwaas.endpoints import PROTOCOLS, connect, open_endpoint
from nwaas.endpoints.base import Endpoint, Wanted
from nwaas.endpoints.connection import Access
from nwaas.errors import InputError, InvalidRecordError, NoAnswerError
from nwaas.evidence.challenge import Challenge
from nwaas.evidence.exact import WHITE, Array, resample
from nwaas.evidence.leaves import SIDE
from nwaas.evidence.verdict import judge
from nwaas.hashing import tagged_hash
from nwaas.jobs.claim import Claim
from nwaas.jobs.evaluation import REPLIES, SUSPECT
from nwaas.jobs.hearing import Hearing
from nwaas.jobs.questioning import Questioning, clearly_better
from nwaas.jobs.subject import Subject
from nwaas.progress import progress
from nwaas.records import files
from nwaas.records.archive import Tensors, save_tensors
from nwaas.records.home import Home
from nwaas.records.transcript import Examined

_LARGEST_CANVAS = 4096
_LARGEST_SCALE = 16


class Journal:
    """The nonce and the replies of an audit that isn't finished, so that nothing is paid for twice."""

    def __init__(self, home: Home, claim: Claim, url: str, access: Access) -> None:
        name = tagged_hash("journal", *(text.encode() for text in (claim.commitment.id, url, access.upscaler or "")))
        self._folder = home.path / "unfinished" / name.hex()
        self.unfinished = False

    def kept(self, name: str, make: Callable[[], bytes]) -> bytes:
        path = self._folder / name
        if not path.exists():
            files.create(path, make(), 0o600)
        return path.read_bytes()

    def close(self) -> None:
        """To be called once the transcript is safe."""
        if not self.unfinished:
            shutil.rmtree(self._folder, ignore_errors=True)


def _sheets(questioning: Questioning, convention: ImageConvention) -> Array:
    probes = np.concatenate(list(questioning.everything.values()))
    (sheets,) = questioning.kit.kind.questions(probes, b"", convention.grid)
    spare = (size - convention.grid * SIDE for size in convention.canvas)
    sheets = np.pad(sheets, [(0, 0), (0, 0), *((n // 2, n - n // 2) for n in spare)], "edge")
    return sheets[:, ::-1] if convention.order == "bgr" else sheets


def _cells(picture: Array, convention: ImageConvention) -> Array:
    """The part of a reply that answers the probes, in whole cells."""
    if len(picture) not in (1, 3) or not np.isfinite(picture).all():
        raise NoAnswerError("its reply is no grey or RGB image of finite values.")
    scales = [size / asked for size, asked in zip(picture.shape[1:], convention.canvas, strict=True)]
    if not math.isclose(*scales, rel_tol=0.02) or not 1 / SIDE <= scales[0] <= _LARGEST_SCALE:
        raise NoAnswerError(f"it answers {convention.canvas} with {picture.shape[1:]}, which is not to scale.")
    top, left = (round((size - convention.grid * SIDE * scales[0]) / 2) for size in picture.shape[1:])
    inner = picture[:, max(top, 0) : picture.shape[1] - top, max(left, 0) : picture.shape[2] - left].clip(0, 1)
    side = convention.grid * round(SIDE * scales[0])
    cells = resample(np.rint(inner * WHITE), (len(inner), side, side)).astype(np.uint16)
    return cells[::-1] if convention.order == "bgr" else cells


def _check_unfiltered(probes: Array, own: Array, theirs: Array) -> None:
    """A content filter blanks, blurs or swaps a picture. That would drown the residual, and clear a thief."""

    def likeness(answers: Array) -> Array:
        small = resample(answers, (1, SIDE, SIDE)).swapaxes(0, 1).reshape(answers.shape[1], -1)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nan_to_num(np.corrcoef(probes.mean(1).ravel(), small)[0, 1:]))

    found = likeness(theirs)
    if found.min() < 0.5 * likeness(own).min() or found.min() < found.max() - 0.1:
        raise NoAnswerError("it answered with a blank or filtered picture.")


def _layout(owner: Subject, endpoint: Endpoint, questioning: Questioning) -> ImageConvention:
    """The smallest sheet that holds every probe and that the owner's model takes too."""
    least = math.ceil(math.sqrt(sum(map(len, questioning.everything.values()))))
    canvases = [endpoint.canvas] if endpoint.canvas else [(SIDE * n, SIDE * n) for n in range(least, least + 8)]
    canvas = next(filter(owner.runner.network.accepts, canvases), canvases[0])
    if min(canvas) < SIDE or max(canvas) > _LARGEST_CANVAS:
        raise NoAnswerError(f"it takes only {canvas}, and nwaas needs sides of {SIDE} to {_LARGEST_CANVAS}.")
    channels = owner.runner.convention.channels
    return ImageConvention(endpoint.range, endpoint.order, channels, canvas, min(canvas) // SIDE, SIDE)


def _in_suspects_order(owner: Subject, answers: Tensors, questioning: Questioning) -> Subject:
    """BGR is tried around the owner's model, where it costs no request."""

    def trial(subject: Subject) -> tuple[Array, Array]:
        own = questioning.all_at_once(lambda probes: subject.ask(probes, questioning.challenge.seed, "Pilot probes"))
        return own["challenge"], own["pilot"]

    own, pilot = trial(owner)
    _check_unfiltered(questioning.probes, own, answers["challenge"])
    plain = judge(owner.kind, questioning.pilot, pilot, answers["pilot"])
    if plain.verdict.accuses or questioning.kit.reads[0] != 3:
        return owner
    swapped = owner.varied(order="bgr")
    other = judge(owner.kind, questioning.pilot, trial(swapped)[1], answers["pilot"])
    return swapped if clearly_better(other, plain.score) else owner


def _ask(endpoint: Endpoint, sheet: Array, convention: ImageConvention) -> bytes:
    """A reply that is of no use ends the audit at once, before more is paid."""
    reply = endpoint.connection.redacted(endpoint.ask(sheet))
    _cells(endpoint.picture(reply, convention.range), convention)
    return reply


def _questioning(claim: Claim, suspect: ModelIdentity, nonce: str) -> Questioning:
    return Questioning(claim.kit, Challenge.derive(claim.commitment.id, suspect.tensors, nonce), packed=True)


def hear_replies(claim: Claim, nonce: str, suspect: Examined, recorded: dict[str, bytes]) -> Hearing:
    """From raw replies, fresh or out of a transcript."""
    questioning, convention = _questioning(claim, suspect.identity, nonce), suspect.convention
    replies = {name: recorded[name] for name in sorted(recorded) if name.startswith(REPLIES)}
    if suspect.failure is not None:
        return Hearing(nonce, questioning, claim.model, suspect, replies)
    protocol, count = PROTOCOLS.get(suspect.identity.loader.name), sum(map(len, questioning.everything.values()))
    if not (
        protocol
        and isinstance(convention, ImageConvention)
        and convention.grid == min(convention.canvas) // SIDE
        and len(replies) == claim.kit.kind.views * math.ceil(count / convention.grid**2)
    ):
        raise InvalidRecordError("The endpoint's raw replies don't suit the way in which it was asked.", "replay")
    try:
        sheets = [_cells(protocol.picture(reply, convention.range), convention) for reply in replies.values()]
        if len({sheet.shape for sheet in sheets}) > 1:
            raise NoAnswerError("its replies differ in size, so some are not its model's.")
        answers = questioning.all_at_once(lambda _: claim.kit.kind.gather(np.stack(sheets), count, convention.grid))
        owner = _in_suspects_order(claim.model.matched_to(convention), answers, questioning)
    except NoAnswerError as error:
        return Hearing(nonce, questioning, claim.model, _failed(suspect, error), replies)
    del answers["pilot"]
    return Hearing(nonce, questioning, owner, suspect, {SUSPECT: save_tensors(answers), **replies})


def _failed(suspect: Examined, error: NoAnswerError) -> Examined:
    return structs.replace(suspect, convention=None, failure=str(error))


def hear_endpoint(claim: Claim, url: str, access: Access, journal: Journal) -> Hearing:
    with closing(connect(url, access)) as connection:
        if claim.kit.kind.spec not in ("rgb", "grey"):
            raise InputError("Only an image-to-image model can be audited through an API. Ask for the weights.")
        nonce, replies = journal.kept("nonce", lambda: secrets.token_hex(32).encode()).decode(), {}
        named = tagged_hash("endpoint", connection.address.encode(), (access.upscaler or "").encode()).hex()
        identity = ModelIdentity(named, (), Loader("endpoint", "unknown"))
        suspect = Examined("endpoint", identity, address=connection.address[:1000])
        questioning, own = _questioning(claim, identity, nonce), claim.model.runner.convention
        try:
            endpoint = open_endpoint(connection, Wanted(claim.kit.reads[-1] // SIDE, own.range))
            identity = ModelIdentity(named, (), Loader("endpoint", endpoint.name), endpoint.notes)
            convention = _layout(claim.model, endpoint, questioning)
            suspect = structs.replace(suspect, identity=identity, convention=convention)
            for number, sheet in enumerate(progress(list(_sheets(questioning, convention)), "Asking the endpoint")):
                ask = partial(_ask, endpoint, sheet, convention)
                replies[f"{REPLIES}{number:03}"] = journal.kept(f"{number:03}", ask)
        except NoAnswerError as error:
            suspect, journal.unfinished = _failed(suspect, error), True
    return hear_replies(claim, nonce, suspect, replies)
