"""The proof at one cap: any multipliers, one a point, give a lower bound. docs/bound.md has the argument."""

import itertools

import numpy as np

from vividq.objective.bound.spreading import CORNERS, Grid
from vividq.objective.kernels.branch_and_bound import search_sector
from vividq.objective.terms import Array
from vividq.objective.threads import ThreadPool

SECTORS = list(itertools.product(255.0 * CORNERS, ([0, 1, 2], [1, 2, 0], [2, 0, 1])))
MOST_PEAKS = 1 << 16  # Reported from one sector. They are only hints for the next multipliers.
LARGEST_TERM = 2.0**20  # Exceeds the sum of the magnitudes in any point's price; see docs/bound.md.


def largest_gain(
    grid: Grid,
    multipliers: Array,
    pull: float,
    cap: float,
    threshold: float,
    tolerance: float,
    threads: ThreadPool,
) -> tuple[float, Array]:
    """Return an upper bound on the gain of every centre within the cap, and centres that gain the most.

    Gains below `threshold` are not looked into, and those near it are bounded to within about `tolerance`.
    Each centre's row ends with an estimate of its gain.
    """

    def search(sector: tuple[Array, list[int]]) -> tuple[float, Array]:
        corner, axes = sector
        rows, peaks = np.empty((len(multipliers), 5)), np.empty((MOST_PEAKS, 4))
        offsets = np.abs(grid.points - corner)
        for column, axis in enumerate(axes):
            rows[:, column] = 2 * grid.weights * offsets[:, axis]
        rows[:, 3] = grid.weights * (multipliers - np.einsum("nd,nd->n", offsets, offsets))
        rows[:, 4] = grid.weights
        gain, found = search_sector(rows, pull, cap, threshold, tolerance, peaks, threads.halt)
        peaks[:found, axes] = np.abs(corner[axes] - peaks[:found, :3])
        return gain, peaks[:found].copy()

    gains, peaks = zip(*threads.map(search, SECTORS), strict=True)
    return max(gains), np.concatenate(peaks)


def dual_bound(grid: Grid, multipliers: Array, colors: int, gain: float) -> float:
    """Return a lower bound on the picture's mean price, given that no centre gains more than `gain`."""
    allowance = (
        (colors + 4) * (len(multipliers) + 100) * 2.0**-52 * (np.abs(multipliers).max() + LARGEST_TERM)
    )
    return float((grid.weights * multipliers).sum() - colors * gain - grid.excess - allowance)
