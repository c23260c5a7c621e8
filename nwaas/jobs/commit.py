"""The owner's job: train a mark around a model, keep its secrets, and sign a commitment to publish."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from msgspec import structs

from nwaas.description import RANGES, Range, Twins
from nwaas.errors import InputError, NoAnswerError
from nwaas.evidence.challenge import Challenge
from nwaas.evidence.decoder import MOST_PIXELS
from nwaas.evidence.findings import Answers, find
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.verdict import Verdict
from nwaas.jobs import dating, references
from nwaas.jobs.claim import named_classes
from nwaas.jobs.discovery import Search
from nwaas.jobs.marking import SelfTest, make_kit
from nwaas.jobs.questioning import Questioning
from nwaas.jobs.recipes.kit import Kit
from nwaas.jobs.recipes.paper import PaperRecipe
from nwaas.jobs.references import Witness
from nwaas.jobs.stamp import stamp_new
from nwaas.jobs.subject import Loading, Model, Subject, kind_of, locate
from nwaas.locator import PathArgument
from nwaas.pictures.image import read_mark
from nwaas.pictures.text import draw_mark
from nwaas.records import bundle, files, timestamps
from nwaas.records.bundle import Bundle, Signed
from nwaas.records.commitment import Commitment, read_commitment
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
    content: Commitment = field(repr=False)


def _check_own_part(model: Subject, kit: Kit, bases: Sequence[Witness]) -> None:
    """Audit the model against itself with its bases taken out, as a verifier will do to a copy."""
    questioning = Questioning(kit, Challenge(secrets.token_bytes(32)))
    own = questioning.challenged(model)
    asked = dict(enumerate(answers for _, answers in references.ask_all(bases, model, questioning)))
    findings, _ = find(
        kit.kind, questioning.challenge.seed, Answers(own, {"challenge": own}, asked, {}), kit.mark, kit.decode
    )
    if findings.challenge.verdict == Verdict.SHARED_ANCESTOR:
        raise InputError(
            "This model can't be told from its base, so a copy of it couldn't be either. Nothing was signed. "
            "A change to a pipeline's text encoder or VAE alone leaves its denoiser as it was."
        )


def _oldest(earlier: Signed[Commitment], content: Commitment) -> Bundle:
    """The generation to hold. Those without a timestamp add nothing to the date, so they are skipped."""
    if departure := content.departure_from(earlier.content):
        raise InputError(f"This can't supersede the earlier commitment, and keep its date: {departure}.")
    generations = list(dating.generations(earlier))
    stamped = [each for each in generations if each.timestamps]
    return (stamped[0] if stamped else generations[-1]).bundle


def commit(
    model: Model,
    *,
    text: str | None = None,
    mark: PathArgument | None = None,
    out: PathArgument | None = None,
    input: str | None = None,
    value_range: Range | None = None,
    bases: Sequence[Model] = (),
    supersedes: PathArgument | None = None,
    released: str | date | None = None,
    source: str | None = None,
    tsa: str | None = None,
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
    if tsa is not None:
        timestamps.check_url(tsa)
    home, locator, release = home or Home(), locate(model), dating.dated(released, source, "--released")
    earlier = None if supersedes is None else read_commitment(Path(supersedes))
    if earlier:
        input, release = input or earlier.content.input, release or earlier.content.released
        value_range = value_range or getattr(earlier.content.convention, "range", None)
    kind = None if input is None else parse_kind(input)
    name = (locator.name if locator else type(model).__name__) + (f"-{secrets.token_hex(4)}" if earlier else "")
    path = Path(f"{name}.commitment.json" if out is None else out)
    files.check_writable(path)
    words = DEFAULT_TEXT if text is None else text
    picture = draw_mark(words, MOST_PIXELS) if mark is None else read_mark(Path(mark), MOST_PIXELS)

    loading = Loading(device, base=locate(bases[0]) if bases else None)
    network, locator = loading.completed(model)
    if locator and locator.loras and not bases:  # Every other LoRA on that model would be a relative.
        bases = [replace(locator, loras=())]
    search = Search(
        Path(supersedes or ".").parent, home.last_seen(earlier.id) if earlier else (), named_classes([model])
    )
    parents = references.bases(bases, earlier.content.bases if earlier else (), search, replace(loading, model=locator))
    home.ensure_identity()
    key = home.key

    try:
        subject = Subject.fit(kind or kind_of(network), network, "model", value_range=value_range)
    except NoAnswerError as error:
        hint = "Check --input." if kind else "If it takes a latent or a second input, say so with --input."
        raise InputError(f"Can't run this model: {error} {hint}") from error
    declared = tuple(parent.identity for parent in parents)
    draft = Commitment(
        home.signer(), network.identity, subject.kind.spec, subject.runner.convention, (1, 1, 1), Twins(), {}, declared
    )
    inherited = _oldest(earlier, draft) if earlier else None
    try:
        kit, test = make_kit(subject, picture, subject.kind.training_steps if steps is None else steps, recipe)
        if parents:
            _check_own_part(subject, kit, parents)
    except NoAnswerError as error:
        raise InputError(f"Can't commit to this model: {error}") from error

    opening = kit.opening()
    marked = {"answer_shape": kit.reads, "recipe": kit.recipe, "secrets": opening.hashes(key.public)}
    commitment = bundle.sign(structs.replace(draft, **marked, released=release, supersedes=inherited), key)
    kept = home.keep(commitment, opening, list(filter(None, [locator, *(locate(each.source) for each in parents)])))
    try:
        files.create(path, commitment.encoded)
    except InputError as error:
        raise InputError(f"{error} Nothing is lost: the commitment is also in {kept}.") from error
    if tsa:
        stamp_new(path, tsa)
        files.create(kept, path.read_bytes(), replace=True)
    return Committed(path, commitment.id, key.public.fingerprint, home.path, test, commitment.content)
