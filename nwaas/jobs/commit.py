"""The owner's job: train a mark around a model, keep its secrets, and sign a commitment to publish."""

from dataclasses import dataclass
from pathlib import Path

from nwaas.description import Range
from nwaas.errors import InputError, NoAnswerError
from nwaas.evidence.decoder import MOST_PIXELS
from nwaas.evidence.encoder import STEPS
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.leaves import SIDE
from nwaas.jobs.marking import SelfTest, make_kit
from nwaas.jobs.subject import Model, Subject, load, locate
from nwaas.locator import PathArgument
from nwaas.models.fitting import fit_geometry, varied
from nwaas.models.runner import RANGES
from nwaas.pictures.image import read_mark
from nwaas.pictures.text import draw_mark
from nwaas.records import bundle, files
from nwaas.records.commitment import Commitment
from nwaas.records.home import Home

DEFAULT_TEXT = "COPYRIGHT"


@dataclass(frozen=True)
class Committed:
    path: Path
    """The file to publish."""
    id: str
    owner: str
    """The fingerprint of the key that signed."""
    home: Path
    """The folder to back up."""
    test: SelfTest


def commit(
    model: Model,
    *,
    text: str | None = None,
    mark: PathArgument | None = None,
    out: PathArgument | None = None,
    value_range: Range | None = None,
    steps: int = STEPS,
    device: str | None = None,
    home: Home | None = None,
) -> Committed:
    """Commit to a model, which stays untouched. `steps=0` leaves G untrained."""
    if text is not None and mark is not None:
        raise InputError("Give a text or a picture as the mark, not both.")
    if value_range not in (None, *RANGES):
        raise InputError(f"Unknown range {value_range!r}. Use one of {', '.join(RANGES)}.")
    home, locator = home or Home(), locate(model)
    name = locator.weights.absolute().stem if locator else type(model).__name__
    path = Path(f"{name}.commitment.json" if out is None else out)
    files.check_writable(path)
    words = DEFAULT_TEXT if text is None else text
    picture = draw_mark(words, MOST_PIXELS) if mark is None else read_mark(Path(mark), MOST_PIXELS)
    network = load(locator or model, device)
    home.ensure_identity()
    key = home.key

    try:
        runner = fit_geometry(network, SIDE)
        kind = parse_kind("rgb" if runner.convention.channels == 3 else "grey")
        subject = Subject(kind, varied(runner, range=value_range or "unit"), "model")
        subject = subject if value_range else subject.with_natural_range()
        kit, test = make_kit(subject, picture, steps)
    except NoAnswerError as error:
        raise InputError(f"Can't commit to this model: {error}") from error

    opening = kit.opening()
    content = Commitment(
        home.signer(), network.identity, kind.spec, subject.runner.convention, "twins", opening.hashes(key.public)
    )
    commitment = bundle.sign(content, key)
    kept = home.keep(commitment, opening, locator.weights if locator else None)
    try:
        files.create(path, commitment.encoded)
    except InputError as error:
        raise InputError(f"{error} Nothing is lost: the commitment is also in {kept}.") from error
    return Committed(path, commitment.id, key.public.fingerprint, home.path, test)
