"""Any multipliers, one a point, give a lower bound at some caps. docs/bound.md has the argument."""

import itertools

import numpy as np

from vividq.objective.arrays import Floats
from vividq.objective.bound.spreading import Grid
from vividq.objective.kernels.branch_and_bound import BLOCK, Query, Triple, search_sector
from vividq.objective.threads import ThreadPool

SECTORS = [((x, y, z), axis) for x, y, z in itertools.product((0.0, 255.0), repeat=3) for axis in range(3)]
MAX_PEAKS = 1 << 16  # Reported from one sector. They are only hints for the next multipliers.
LARGEST_TERM = 2.0**20  # Exceeds the sum of the magnitudes in any point's price; see docs/bound.md.


def in_blocks(grid: Grid, multipliers: Floats, rates: Floats) -> Floats:
    """Lay the points out for `search_sector`. The last block is filled with points of no weight."""
    columns = np.zeros((6, -(-len(multipliers) // BLOCK) * BLOCK))
    for column, values in zip(columns, (*grid.points.T, multipliers, grid.weights, rates), strict=True):
        column[: len(values)] = values
    return np.ascontiguousarray(columns.reshape(6, -1, BLOCK).swapaxes(0, 1))


def largest_gain(
    grid: Grid, multipliers: Floats, rates: Floats, query: Query, threads: ThreadPool
) -> tuple[float, Floats]:
    """Return an upper bound on the gain of every centre that `query` admits, and centres that gain the most.

    `rates` are the points' surcharge rates. Each centre's row ends with an estimate of its gain.
    """
    points = in_blocks(grid, multipliers, rates)

    def search(sector: tuple[Triple, int]) -> tuple[float, Floats]:
        (corner, first_axis), peaks = sector, np.empty((MAX_PEAKS, 4))
        gain, found = search_sector(points, corner, first_axis, query, peaks, threads.halt)
        peaks[:found, :3] = np.abs(np.roll(peaks[:found, :3], first_axis, axis=1) - corner)
        return gain, peaks[:found].copy()

    gains, peaks = zip(*threads.map(search, SECTORS), strict=True)
    return max(gains), np.concatenate(peaks)


def dual_bound(grid: Grid, multipliers: Floats, colors: int, gain: float) -> float:
    """Return a lower bound on the picture's mean price, given that no centre gains more than `gain`."""
    allowance = (
        (colors + 4) * (len(multipliers) + 100) * 2.0**-52 * (np.abs(multipliers).max() + LARGEST_TERM)
    )
    return float((grid.weights * multipliers).sum() - colors * gain - grid.excess - allowance)
