"""From an audit's recorded answers to its findings. `audit` signs the result, and `verify` compares with it."""

from nwaas.errors import InvalidRecordError
from nwaas.evidence.challenge import Challenge, same_function
from nwaas.evidence.exact import Array
from nwaas.evidence.findings import Findings, find
from nwaas.evidence.kinds.base import Kind
from nwaas.jobs.recipes.kit import Kit
from nwaas.records.archive import Tensors, load_tensors

MODEL = "model.safetensors"
SUSPECT = "suspect.safetensors"
_ANSWERS = ("uint16", 5)
_FIXED = ("uint16", 1)


def _check_shape(name: str, answers: Array, kind: Kind, count: int) -> None:
    probes, views, channels, height, width = answers.shape
    if (probes, views) != (count, kind.views) or channels not in (1, 3) or max(height, width) > 1024:
        raise InvalidRecordError(f"The answers called {name} have the wrong shape, {answers.shape}.")


def evaluate(challenge: Challenge, kit: Kit, files: dict[str, bytes], failed: bool) -> tuple[Findings, Array | None]:
    if files.keys() != ({MODEL} if failed else {MODEL, SUSPECT}):
        raise InvalidRecordError(f"The transcript has the wrong files of answers: {sorted(files)}.")
    model = load_tensors(files[MODEL], MODEL, {"challenge": _ANSWERS, "fixed": _FIXED, "fixed_again": _FIXED})
    suspect: Tensors = {}
    if not failed:
        suspect = load_tensors(
            files[SUSPECT], SUSPECT, dict.fromkeys(("challenge", "right_key", "wrong_key"), _ANSWERS)
        )
    kind, reads = kit.kind, kit.reads
    probes, triggers = kind.counts(reads)[0], kit.trigger_count
    _check_shape("the model's challenge", model["challenge"], kind, probes)
    if kind.common_shape([model["challenge"].shape[2:]]) != reads:
        raise InvalidRecordError("The model's answers don't have the committed shape.")
    for name, answers in suspect.items():
        _check_shape(f"the suspect's {name}", answers, kind, probes if name == "challenge" else triggers)
    if not same_function(kit.fixed, model["fixed"], model["fixed_again"]):
        raise InvalidRecordError("The model's answers to the fixed probes are not the committed ones.")
    return find(kind, challenge.seed, kit.mark, kit.decode, model["challenge"], suspect)
