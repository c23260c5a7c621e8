import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nwaas.evidence.challenge import Challenge
from nwaas.evidence.decoder import ncc
from nwaas.evidence.exact import resample, solve
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.kinds.image import turn
from nwaas.evidence.verdict import judge
from nwaas.hashing import tagged_hash

KIND = parse_kind("rgb")
PROBES = KIND.draw(b"test", 9)
ROWS = {name: np.array(rows) for name, rows in KIND.parts.items()}


def accident(seed, parts=tuple(ROWS)):
    """A residual that lies in the given parts only."""
    noise = np.random.default_rng(seed).normal(0, 500, (9, 8, 3, 32, 32))
    projector = sum(ROWS[name].T @ ROWS[name] / np.square(ROWS[name][0]).sum() for name in parts)
    return np.einsum("uv,nvchw->nuchw", projector, noise)


def answers(residual, style=0):
    own = np.random.default_rng(style).normal(0, 400, (9, 1, 3, 32, 32))
    return np.rint(PROBES[:, None] * 200 + 5000 + own + residual).astype(np.uint16)


def verdict(owner, suspect, style=1):
    found = judge(KIND, PROBES, answers(owner), answers(suspect, style))
    return found.reason or found.verdict


def test_the_parts_split_the_residual_without_overlap():
    rows = np.vstack([np.ones((1, 8)), *ROWS.values()])
    products = rows @ rows.T
    assert np.array_equal(products, np.diag(products.diagonal()))
    assert len(rows) == 8


@given(count=st.integers(1, 11), grid=st.integers(1, 3))
def test_gather_undoes_spread(count, grid):
    values = np.random.default_rng(count).random((count, 8, 3, 4, 4))
    assert np.array_equal(KIND.gather(KIND.spread(values, grid), count, grid), values)


@given(view=st.integers(0, 7), source=st.integers(1, 20), target=st.integers(1, 20))
def test_resampling_favours_no_direction(view, source, target):
    image = np.random.default_rng(source).integers(0, 65536, (3, source, source))
    shape = (1, target, target)
    assert np.array_equal(resample(turn(image, view), shape), turn(resample(image, shape), view))


def test_solve_agrees_with_lapack():
    design = np.random.default_rng(0).normal(size=(200, 30))
    gram, moments = design.T @ design, design.T[:, :5]
    assert np.allclose(solve(gram, moments), np.linalg.solve(gram, moments))


def test_seeds_depend_on_every_field_and_its_bounds():
    fields = ["aa" * 32, "bb" * 32, "cc" * 32]
    seeds = {Challenge.derive(*fields[:n], "dd" * 32, *fields[n + 1 :]).seed for n in range(3)}
    assert len(seeds | {Challenge.derive(*fields).seed}) == 4
    assert tagged_hash("t", b"ab", b"c") != tagged_hash("t", b"a", b"bc")


@pytest.mark.parametrize(
    ("share", "expected"),
    [(1, "copy"), (0.9, "related"), (0.25, "related"), (0.16, "weak-agreement"), (0.05, "no-evidence")],
)
def test_verdict_by_shared_residual(share, expected):
    assert verdict(accident(1), share * accident(1) + (1 - share**2) ** 0.5 * accident(2)) == expected


@pytest.mark.parametrize(("scale", "expected"), [(1, "inconclusive"), (4, "related")])
def test_a_lopsided_filter_shields_no_copy_of_an_upscaler(scale, expected):
    def enlarged(values):
        return np.rint(values).repeat(scale, -1).repeat(scale, -2).astype(np.uint16)

    filtered = (PROBES * 20)[:, None] * np.arange(8)[:, None, None, None]
    suspect = answers(0.4 * accident(1) + accident(2)) // 2 + filtered
    assert judge(KIND, PROBES, enlarged(answers(accident(1))), enlarged(suspect)).verdict == expected


def test_a_residual_of_another_strength_is_no_copy():
    assert verdict(accident(1), accident(1) / 2) == "related"


def test_agreement_in_four_parts_of_five_accuses_nobody():
    four = tuple(ROWS)[1:]
    assert verdict(accident(1), accident(1, four) + accident(2, tuple(ROWS)[:1])) == "partial-agreement"


def test_an_owner_cannot_remove_the_parts_that_disagree():
    for kept in (1, 4):
        assert verdict(accident(1, tuple(ROWS)[:kept]), accident(1)) in ("model-too-plain", "partial-agreement")


def test_a_score_within_its_sampling_error_does_not_pass():
    suspect = accident(2)
    suspect[:3] = accident(1)[:3]
    found = judge(KIND, PROBES, answers(accident(1)), answers(suspect, 1))
    assert found.score > found.threshold
    assert found.verdict == "inconclusive"


def test_averaging_the_views_under_noise_is_not_cleared():
    assert verdict(accident(1), accident(2) / 3, style=0) == "close-answers"


def test_ncc_ignores_brightness_so_that_blank_is_not_a_match():
    mark = np.full((1, 8, 8), 255)
    mark[0, 0, :4] = 0
    assert (ncc(mark * 3 + 7, mark), ncc(np.full_like(mark, 255), mark), ncc(-mark, mark)) == (1, 0, -1)
