"""What an opening holds, as arrays: the key, G, D, the mark, and the answers to the fixed probes."""

from dataclasses import dataclass, field
from typing import Self

from nwaas.errors import InvalidRecordError
from nwaas.evidence.decoder import MOST_PIXELS, TAPS_PER_PIXEL, Decoder
from nwaas.evidence.encoder import Encoder
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds.base import Kind
from nwaas.records.archive import Tensors, load_tensors, save_tensors
from nwaas.records.opening import Opening

KEY_BYTES = 32
_FILES: dict[str, dict[str, tuple[str, int | None]]] = {
    "encoder.safetensors": {"correction": ("int16", None)},
    "decoder.safetensors": {"seed": ("uint8", 1), "weights": ("int8", 4), "reads": ("int64", 1)},
    "mark.safetensors": {"mark": ("uint8", 3)},
    "fixed.safetensors": {"fixed": ("uint16", 1)},
}


@dataclass(frozen=True)
class Kit:
    key: bytes = field(repr=False)
    encoder: Encoder
    decoder: Decoder
    mark: Array
    fixed: Array

    def opening(self) -> Opening:
        arrays = {"correction": self.encoder.correction, "mark": self.mark, "fixed": self.fixed}
        arrays |= self.decoder.tensors()
        saved = {file: save_tensors({name: arrays[name] for name in names}) for file, names in _FILES.items()}
        return Opening.salted({"key": self.key, **saved})

    @classmethod
    def unpack(cls, opening: Opening, kind: Kind) -> Self:
        """The hashes only show that the owner meant these bytes. The owner may be the opponent."""
        if opening.secrets.keys() != {"key", *_FILES} or len(opening.secrets["key"]) != KEY_BYTES:
            raise InvalidRecordError("The opening doesn't hold a key, G, D, a mark and fixed answers.")
        arrays: Tensors = {}
        for file, expected in _FILES.items():
            arrays |= load_tensors(opening.secrets[file], f"The opening's {file}", expected)
        mark, correction, decoder = arrays["mark"], arrays["correction"], Decoder.from_tensors(arrays)
        if len(mark) not in (1, 3) or mark[0].size > MOST_PIXELS:
            raise InvalidRecordError(f"The opening's mark is not a grey or RGB image of up to {MOST_PIXELS} pixels.")
        if decoder.weights.shape != (*mark.shape, TAPS_PER_PIXEL // len(mark)) or not kind.compares_in(decoder.reads):
            raise InvalidRecordError("The opening's decoder has the wrong shape.")
        if correction.shape != (kind.counts(decoder.reads)[1], *kind.draw(b"", 1).shape[1:]):
            raise InvalidRecordError("The opening's encoder has the wrong shape.")
        return cls(opening.secrets["key"], Encoder(correction), decoder, mark, arrays["fixed"])
