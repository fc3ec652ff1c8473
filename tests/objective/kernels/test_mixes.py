import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vividq.heuristics.labeling.dithering import Ditherer
from vividq.heuristics.labeling.labeler import Labeler
from vividq.objective.backends.numpy_backend import NumpyBackend
from vividq.objective.kernels import dither, mixes
from vividq.objective.spaces import RGB


def objective(offsets, shares, penalty):
    weights = [1, mixes.HUE_WEIGHT, mixes.HUE_WEIGHT]
    return (shares @ offsets) ** 2 @ weights + penalty * shares @ (offsets**2).sum(axis=1)


def best_of_every_subset(offsets, penalty):
    """Solve the conditions for a stationary point on every simplex, and take the best that is inside one."""
    gram, best = offsets * [1, mixes.HUE_WEIGHT, mixes.HUE_WEIGHT] @ offsets.T, np.inf
    for size in range(1, 5):
        for subset in map(list, itertools.combinations(range(len(offsets)), size)):
            system = np.pad(2 * gram[subset][:, subset], (0, 1), constant_values=1)
            system[-1, -1] = 0
            shares = np.linalg.lstsq(system, [*-penalty * (offsets[subset] ** 2).sum(axis=1), 1], 1e-14)[0][
                :-1
            ]
            if shares.min() >= 0 and shares.sum() == pytest.approx(1):
                best = min(best, objective(offsets[subset], shares, penalty))
    return best


@given(st.integers(0, 2**32), st.sampled_from([1, 51]))
def test_a_mix_is_the_best_of_all_subsets(seed, step):
    random = np.random.default_rng(seed)
    palette = (random.integers(256, size=(7, 3)) // step * step).astype(np.uint8)  # 51 makes many ties.
    shades = np.rint(random.dirichlet(np.ones(7) / 2) @ palette)[None] + np.arange(3)[:, None]
    shades[:, ::2] -= (shades[:, ::2] - shades[:, 1:2]) % dither.HUE_STEP  # So that no rounding moves them.
    image = shades.clip(0, 255).astype(np.uint8)[None]
    image.setflags(write=False)
    labeler = Labeler(NumpyBackend(), palette, RGB)
    tables = Ditherer(labeler, "ordered", 1, linear=False).tables
    found = np.zeros((1, 3, mixes.PARTS), np.uint32)
    rows = dither.Rows(0, labeler.label(image[0])[None], *np.zeros((2, 1, 3), bool), found)
    dither.find_mixes(tables, mixes.empty_mix(), image, rows)
    for color, parts in zip(image[0], found[0], strict=True):
        offsets = tables.points[:, :3] - tables.basis[:3, :3] @ color
        reached = objective(offsets[parts >> 16], (parts & dither.WHOLE) / dither.WHOLE, tables.penalty)
        assert reached == pytest.approx(best_of_every_subset(offsets, tables.penalty), rel=0.01, abs=0.01)
