"""From an audit's recorded answers to its findings. `audit` signs the result, and `verify` compares with it."""

from collections.abc import Sequence

from nwaas.errors import InvalidRecordError
from nwaas.evidence.challenge import Challenge, same_function
from nwaas.evidence.exact import Array
from nwaas.evidence.findings import Answers, Findings, find
from nwaas.evidence.kinds.base import Kind
from nwaas.jobs.recipes.kit import Kit
from nwaas.records.archive import Tensors, load_tensors
from nwaas.records.transcript import Reference

MODEL = "model.safetensors"
SUSPECT = "suspect.safetensors"
REPLIES = "replies/"
_ANSWERS = ("uint16", 5)
_FIXED = ("uint16", 1)
_SMALL, _LARGEST = 64, 1024
_KEYED = ("right_key", "wrong_key")


def reference_file(number: int) -> str:
    return f"reference-{number}.safetensors"


def _shaped(name: str, answers: Array, kind: Kind, count: int, largest: int) -> Array:
    probes, views, channels, height, width = answers.shape
    if (probes, views) != (count, kind.views) or channels not in kind.answer_channels or max(height, width) > largest:
        raise InvalidRecordError(f"The answers called {name} have the wrong shape, {answers.shape}.")
    return answers


def evaluate(
    challenge: Challenge, kit: Kit, files: dict[str, bytes], failed: bool, references: Sequence[Reference] = ()
) -> tuple[Findings, Array | None]:
    kind, count = kit.kind, kit.kind.counts(kit.reads)[0]
    largest = min(max(2 * max(kit.reads[1:]), _SMALL), _LARGEST)
    wanted = {MODEL, *[SUSPECT] * (not failed), *map(reference_file, range(len(references)))}
    if {name for name in files if not name.startswith(REPLIES)} != wanted:
        raise InvalidRecordError(f"The transcript has the wrong files of answers: {sorted(files)}.", "answers")

    def read(name: str, others: dict[str, tuple[str, int]], optional: Sequence[str] = ()) -> Tensors:
        found = load_tensors(files[name], name, {"challenge": _ANSWERS, **others}, optional)
        _shaped(f"challenge in {name}", found["challenge"], kind, count, largest)
        return found

    model = read(MODEL, {"fixed": _FIXED, "fixed_again": _FIXED})
    if kind.common_shape([model["challenge"].shape[2:]]) != kit.reads:
        raise InvalidRecordError("The model's answers don't have the committed shape.")
    if not same_function(kit.fixed, model["fixed"], model["fixed_again"]):
        raise InvalidRecordError("The model's answers to the fixed probes are not the committed ones.", "model")
    suspect = {} if failed else read(SUSPECT, dict.fromkeys(_KEYED, _ANSWERS), _KEYED)
    for name in suspect.keys() & _KEYED:
        _shaped(f"{name} in {SUSPECT}", suspect[name], kit.asked_as, kit.trigger_count, largest)
    bases, controls = (
        {n: read(reference_file(n), {})["challenge"] for n, each in enumerate(references) if each.role == role}
        for role in ("base", "control")
    )
    return find(kind, challenge.seed, Answers(model["challenge"], suspect, bases, controls), kit.mark, kit.decode)
