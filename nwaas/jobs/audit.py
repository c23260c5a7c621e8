"""The verifier's job: challenge a suspect and the committed model alike, and sign what they answered."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from nwaas.errors import InputError, InvalidRecordError, NoAnswerError
from nwaas.evidence import SCORING_VERSION
from nwaas.evidence.challenge import Challenge, same_function
from nwaas.jobs import discovery
from nwaas.jobs.evaluation import MODEL, SUSPECT, evaluate
from nwaas.jobs.outcome import Outcome
from nwaas.jobs.questioning import pair_up, question
from nwaas.jobs.recipes import open_kit
from nwaas.jobs.subject import Model, Subject, load, locate
from nwaas.locator import Locator, PathArgument
from nwaas.models.loading import UnknownArchitectureError, check_code
from nwaas.models.network import Network
from nwaas.pictures.comparison import side_by_side
from nwaas.records import bundle, files
from nwaas.records.archive import save_tensors
from nwaas.records.commitment import read_commitment
from nwaas.records.home import Home
from nwaas.records.opening import read_opening
from nwaas.records.transcript import Audit, Examined, Transcript, answer_hashes


@dataclass(frozen=True)
class Audited(Outcome):
    transcript: Path
    picture: Path
    """The owner's mark beside the one extracted from the suspect."""


class Auditor:
    """A commitment, checked against its opening and its model, and ready for any number of suspects.

    What isn't named is looked for in the current folder. A class named for one of `suspects` serves for the model too.
    """

    def __init__(
        self,
        commitment: PathArgument | None = None,
        *,
        opening: PathArgument | None = None,
        model: "Model | None" = None,
        suspects: Sequence[Model] = (),
        device: str | None = None,
        home: Home | None = None,
    ) -> None:
        self._home, self._device = home or Home(), device
        path = discovery.find_commitment() if commitment is None else Path(commitment)
        self._commitment = read_commitment(path)
        committed = self._commitment.content

        self._home.ensure_identity()
        sealed = discovery.find_opening(self._commitment, path.parent, self._home) if opening is None else Path(opening)
        self._opening = read_opening(sealed, self._commitment, self._home.key)
        self.kit = open_kit(self._opening, committed)

        source: Model | Locator
        if model is None:
            named = list(filter(None, map(locate, suspects)))
            source = discovery.find_model(self._commitment, path.parent, self._home, named)
        else:
            source = locate(model) or model
        self._factory = source.factory if isinstance(source, Locator) else None
        if self._factory:
            check_code(self._factory, committed.model.loader)
        network = load(source, device)
        if difference := network.identity.difference(committed.model):
            raise InputError(f"The model doesn't match the commitment: {difference}.")
        try:
            convention = committed.convention
            self.model = Subject.fit(self.kit.kind, network, "model", convention, convention.range)
            if self.model.runner.convention != convention:
                raise InputError("The model doesn't match the commitment: it isn't called in the committed way.")
            self._fixed = {"fixed": self.model.fixed_answers(), "fixed_again": self.model.again().fixed_answers()}
        except NoAnswerError as error:
            raise InputError(f"The committed model can't be run: {error}") from error
        if not same_function(self.kit.fixed, *self._fixed.values()):
            raise InputError("The model doesn't match the commitment: it answers the fixed probes differently.")

    def _load(self, suspect: Model) -> Network:
        try:
            return load(suspect, self._device)
        except UnknownArchitectureError as unknown:
            if not self._factory or not (locator := locate(suspect)):
                raise
            try:  # A stolen copy most often has the owner's architecture.
                return load(Locator(locator.weights, self._factory), self._device)
            except InputError:
                raise unknown from None

    def audit(self, suspect: Model, out: PathArgument = ".") -> Audited:
        """Audit one suspect, and write its transcript and picture into the folder `out`."""
        nonce, locator, kit = secrets.token_hex(32), locate(suspect), self.kit
        name = locator.weights.absolute().stem[:50] if locator else type(suspect).__name__
        path, picture = (Path(out, f"{name}-{nonce[:8]}.{end}") for end in ("transcript.zip", "png"))
        files.check_writable(path)
        network = self._load(suspect)
        challenge = Challenge.derive(self._commitment.id, network.identity.tensors, nonce)
        owner, answers = self.model, {}
        probes = owner.kind.draw(challenge.seed, owner.kind.counts(kit.reads)[0])
        try:
            owner, asked = pair_up(owner, network, kit, challenge)
            answers[SUSPECT] = save_tensors(question(asked, probes, kit, challenge))
            examined = Examined("weights", network.identity, asked.runner.convention)
        except NoAnswerError as error:
            examined = Examined("weights", network.identity, failure=str(error))
        try:
            own = owner.ask(probes, challenge.seed, "Asking the owner's model")
            answers[MODEL] = save_tensors({"challenge": own, **self._fixed})
            findings, extracted = evaluate(challenge, kit, answers, examined.failure is not None)
        except (NoAnswerError, InvalidRecordError) as error:
            raise InputError(f"The committed model can't be audited against: {error}") from error

        content = Audit(
            signer=self._home.signer(),
            scoring=SCORING_VERSION,
            commitment=self._commitment.id,
            nonce=nonce,
            model=Examined("weights", owner.runner.network.identity, owner.runner.convention),
            suspect=examined,
            answers=answer_hashes(answers),
            findings=asdict(findings),
        )
        transcript = Transcript(bundle.sign(content, self._home.key), self._commitment, self._opening, answers)
        files.create(path, transcript.encode())
        caption = f"From the suspect: NCC {findings.mark.ncc:.2f}" if findings.mark else "No answer from the suspect"
        files.create(picture, side_by_side(kit.mark, extracted, f"{caption}, {findings.challenge.verdict}"))
        return Audited(findings, content, self._commitment.content, path, picture)


def audit(
    suspect: Model,
    *,
    commitment: PathArgument | None = None,
    opening: PathArgument | None = None,
    model: "Model | None" = None,
    out: PathArgument = ".",
    device: str | None = None,
    home: Home | None = None,
) -> Audited:
    """Audit one suspect. For several, make one `Auditor`."""
    auditor = Auditor(commitment, opening=opening, model=model, suspects=[suspect], device=device, home=home)
    return auditor.audit(suspect, out)
