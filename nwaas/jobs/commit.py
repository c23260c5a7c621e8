"""The owner's job: train a mark around a model, keep its secrets, and sign a commitment to publish."""

from dataclasses import dataclass
from pathlib import Path

from nwaas.description import Range
from nwaas.errors import InputError, NoAnswerError
from nwaas.evidence.decoder import MOST_PIXELS
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.kinds.base import Kind
from nwaas.jobs.marking import SelfTest, make_kit
from nwaas.jobs.recipes.paper import PaperRecipe
from nwaas.jobs.subject import Model, Subject, load, locate, sample_questions
from nwaas.locator import PathArgument
from nwaas.models import calls
from nwaas.models.calls.runner import RANGES
from nwaas.models.network import Network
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


def _kind_of(network: Network) -> Kind:
    if network.takes_mask:
        return parse_kind("rgb+mask")
    colour = parse_kind("rgb")
    return (
        colour if calls.fit(network, sample_questions(colour), "none").convention.channels == 3 else parse_kind("grey")
    )


def commit(
    model: Model,
    *,
    text: str | None = None,
    mark: PathArgument | None = None,
    out: PathArgument | None = None,
    input: str | None = None,
    value_range: Range | None = None,
    recipe: PaperRecipe | None = None,
    steps: int | None = None,
    device: str | None = None,
    home: Home | None = None,
) -> Committed:
    """Commit to a model, which stays untouched. `steps` overrides the number of G's training steps."""
    if text is not None and mark is not None:
        raise InputError("Give a text or a picture as the mark, not both.")
    if value_range not in (None, *RANGES):
        raise InputError(f"Unknown range {value_range!r}. Use one of {', '.join(RANGES)}.")
    kind = None if input is None else parse_kind(input)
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
        subject = Subject.fit(kind or _kind_of(network), network, "model", value_range=value_range)
    except NoAnswerError as error:
        hint = "Check --input." if kind else "If it takes a latent or a second input, say so with --input."
        raise InputError(f"Can't run this model: {error} {hint}") from error
    try:
        kit, test = make_kit(subject, picture, subject.kind.training_steps if steps is None else steps, recipe)
    except NoAnswerError as error:
        raise InputError(f"Can't commit to this model: {error}") from error

    opening = kit.opening()
    channels, height, width = kit.reads
    content = Commitment(
        signer=home.signer(),
        model=network.identity,
        input=subject.kind.spec,
        convention=subject.runner.convention,
        answer_shape=(channels, height, width),
        recipe=kit.recipe,
        secrets=opening.hashes(key.public),
    )
    commitment = bundle.sign(content, key)
    kept = home.keep(commitment, opening, locator.weights if locator else None)
    try:
        files.create(path, commitment.encoded)
    except InputError as error:
        raise InputError(f"{error} Nothing is lost: the commitment is also in {kept}.") from error
    return Committed(path, commitment.id, key.public.fingerprint, home.path, test)
