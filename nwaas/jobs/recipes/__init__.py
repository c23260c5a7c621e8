"""The recipes for a mark, one to a file. Each makes a kit, and reads one back from an opening."""

from typing import TYPE_CHECKING

from nwaas.description import Paper
from nwaas.errors import InputError, InvalidRecordError
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.kinds.base import Kind
from nwaas.jobs.recipes.kit import Kit
from nwaas.jobs.recipes.twins import TwinKit
from nwaas.records.commitment import Commitment
from nwaas.records.opening import Opening

if TYPE_CHECKING:
    from nwaas.jobs.recipes.paper import PaperKit


def paper_kit(kind: Kind) -> "type[PaperKit]":
    """These import torch, which the default recipe's `verify` must not."""
    from nwaas.jobs.recipes.paper import PaperKit
    from nwaas.jobs.recipes.sampled import SampledKit

    return SampledKit if kind.side == "text" else PaperKit


def open_kit(opening: Opening, commitment: Commitment) -> Kit:
    """The opening's hashes show only that the owner meant these bytes, and the owner may be the opponent."""
    try:
        kind = parse_kind(commitment.input)
    except InputError as error:
        raise InvalidRecordError(f"The commitment is to an unknown kind of model, {commitment.input!r}.") from error
    if not kind.compares_in(commitment.answer_shape):
        raise InvalidRecordError(f"The commitment's answer shape, {commitment.answer_shape}, doesn't suit its kind.")
    if isinstance(commitment.recipe, Paper):
        return paper_kit(kind).unpack(opening, kind, commitment.answer_shape, commitment.recipe)
    return TwinKit.unpack(opening, kind, commitment.answer_shape)
