"""Trying wrong keys against a mark."""

import secrets
import warnings

import numpy as np
import torch

from benchmarks.case import Case, committed
from benchmarks.zoo import Entry
from nwaas.evidence.decoder import scattered_taps

_BATCH = 50


def _fast_readings(case: Case, keys: list[bytes], matrix: torch.Tensor) -> np.ndarray:
    """`Case.reading` for many keys of an unlabelled generator at once, with the linear D as a sparse matrix."""
    kit, runner = case.auditor.kit, case.auditor.model.runner
    odd = []
    with torch.no_grad():
        for key in keys:
            answers = runner.forward(torch.from_numpy(kit.kind.questions(kit.triggers(key), key, 1)[0])).clamp(0, 1)
            difference = answers[0::2] - answers[1::2]
            odd.append((difference - difference.mean(0)).flatten())
    decoded = matrix @ torch.stack(odd, 1)
    mark = torch.tensor(kit.mark.ravel() - kit.mark.mean()).float()
    return torch.cosine_similarity(decoded - decoded.mean(0), mark[:, None], 0).numpy()


def _as_matrix(case: Case) -> torch.Tensor:
    kit = case.auditor.kit
    size, weights = int(np.prod(kit.reads)), kit.decoder.weights
    probe, view, value = np.unravel_index(
        scattered_taps(kit.decoder.seed, weights.shape, kit.trigger_count * 2 * size).ravel(),
        (kit.trigger_count, 2, size),
    )
    places = np.stack([np.arange(weights.size) // weights.shape[-1], probe * size + value])
    signed = torch.tensor(weights.ravel() * (1 - 2 * view)).float()
    with warnings.catch_warnings(action="ignore"):
        return torch.sparse_coo_tensor(places, signed, (kit.mark.size, kit.trigger_count * size)).to_sparse_csr()


def on_a_small_generator(owner: Entry, count: int) -> np.ndarray:
    """The NCC of each of `count` wrong keys."""
    with committed(owner.spec, input=owner.input) as case:
        matrix, kit = _as_matrix(case), case.auditor.kit
        checked = [kit.key, secrets.token_bytes(32)]
        slow = [case.reading(kit.triggers(key), key) for key in checked]
        np.testing.assert_allclose(_fast_readings(case, checked, matrix), slow, atol=1e-3)
        batches = ([secrets.token_bytes(32) for _ in range(_BATCH)] for _ in range(count // _BATCH))
        return np.concatenate([_fast_readings(case, keys, matrix) for keys in batches])
