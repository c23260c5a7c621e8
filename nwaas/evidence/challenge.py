"""Where the questions come from: the fresh challenge, and the fixed probes that bind a commitment to a function."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nwaas.evidence.exact import Array
from nwaas.hashing import tagged_hash

FIXED_SEED = tagged_hash("fixed-probes")
FIXED_COUNT = 2
_FIXED_VALUES = 8192
TOLERANCE = 64
"""A quarter of a grey level, as a root mean square. Another processor changes far less."""


@dataclass(frozen=True)
class Challenge:
    seed: bytes

    @classmethod
    def derive(cls, commitment_id: str, suspect_id: str, nonce: str) -> Self:
        """The owner has no say in the seed, and an earlier transcript tells a thief nothing about it."""
        return cls(tagged_hash("challenge", *map(bytes.fromhex, (commitment_id, suspect_id, nonce))))

    @property
    def wrong_key(self) -> bytes:
        return tagged_hash("wrong-key", self.seed)

    @property
    def pilot_seed(self) -> bytes:
        """For the probes that choose the suspect's convention, and are never scored."""
        return tagged_hash("pilot", self.seed)


def fixed_sample(answers: Array) -> Array:
    """The values that are kept of the answers to the fixed probes. The odd stride visits every position."""
    return np.ascontiguousarray(answers.ravel()[:: answers.size // _FIXED_VALUES + 1 | 1])


def same_function(committed: Array, first: Array, second: Array) -> bool:
    """Whether two runs on the fixed probes repeat the committed answers, as far as they repeat each other."""
    if not committed.shape == first.shape == second.shape:
        return False
    drift, spread = (int(np.square(first.astype(np.int64) - other).sum()) for other in (committed, second))
    return drift <= TOLERANCE**2 * first.size + 2 * spread
