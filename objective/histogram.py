"""A picture's distinct colours, and coarser levels of them for the search to work on.

Colours are sorted along a Morton curve, so every cell of an octree is a run of neighbours, and its
exact sums are the difference of two running totals. A *level* is just a choice of those totals.
A cell's colours move together, so a score on any level is a true upper bound.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from vividq.objective.arrays import Colors, Coordinates, Indices, Integers, Sums
from vividq.objective.terms import Terms, Weights, least_cap

Keys = NDArray[np.integer]  # Positions on the Morton curve.

MORTON_DIMS = 4  # The most bytes that a 32-bit key can interleave.
MIN_MSE_SHARE = 1e-6  # With no weight on the error, this much of it still breaks ties.
SPLIT_SHARE = 0.5  # The share of cells halved in one sweep; less is more even, but slower.


@cache
def morton_table(dims: int) -> NDArray[np.uint32]:
    """Return each byte with its bits spread `dims` apart, ready to be interleaved with the others."""
    bits = np.arange(8)
    return np.asarray(((np.arange(256)[:, None] >> bits & 1) << bits * dims).sum(axis=1), np.uint32)


def morton_keys_of(points: Coordinates) -> Keys:
    """Return the place on the curve of each uint8 point of up to four dimensions."""
    table, keys = morton_table(points.shape[1]), np.zeros(len(points), np.uint32)
    for axis, values in enumerate(points.T):
        keys |= (table << np.uint32(axis))[values]
    return keys


class Level:
    """A division of a picture's colours into cells."""

    def __init__(self, totals: Sums) -> None:
        self.totals = totals  # Rows i and i + 1 enclose cell i.

    def __len__(self) -> int:
        return len(self.totals) - 1

    def sums(self, stride: int = 1) -> Sums:
        """Return the sums of every cell, or of one in every `stride`."""
        return np.asarray(self.totals[1::stride] - self.totals[:-1:stride])


class Histogram:
    """The distinct colours of a picture in Morton order."""

    def __init__(self, keys: Keys, totals: Sums, squares: int) -> None:
        self.keys = keys  # Each colour's place on the curve, ascending.
        self.totals = totals  # Running sums of the coordinates, then of the pixel count.
        self.squares = squares  # The sum of |x|^2 over all pixels.
        self.finest = Level(totals)  # A cell for each colour.
        self.dims = totals.shape[1] - 1
        self._edges = {1: np.array([0, len(keys)])}
        self._levels: dict[float, Level] = {}  # Each is made once, so that a back end can keep it loaded.

    @classmethod
    def of(cls, keys: Keys, points: Coordinates, counts: Integers) -> "Histogram":
        """Build a histogram from points in the order of their keys, and the number of pixels at each."""
        totals, squares = np.zeros((len(keys) + 1, points.shape[1] + 1), np.int64), 0
        for axis, values in enumerate(points.T):
            totals[1:, axis] = np.cumsum(values * counts)
            squares += int((values * counts) @ values)
        totals[1:, -1] = np.cumsum(counts)
        return cls(keys, totals, squares)

    def terms(self, weights: Weights, colors: int) -> Terms:
        """Restate the objective for these pixels and a palette size, in units of squared distance."""
        pixels, error = int(self.totals[-1, -1]), max(weights[0], MIN_MSE_SHARE * max(weights)) / self.dims
        pull, cap_mass = weights[2] / (2 * error), pixels * weights[1] / (2 * error)
        floor = least_cap(colors, self.dims) if cap_mass else 0.0
        return Terms(error / pixels, float(self.squares), pull, cap_mass, floor)

    def counts(self) -> Integers:
        """Return the number of pixels of each distinct colour."""
        return np.diff(self.totals[:, -1])

    def colors(self) -> Colors:
        """Return the distinct colours."""
        counts = self.counts()
        return np.stack([(np.diff(sums) // counts).astype(np.uint8) for sums in self.totals.T[:-1]], axis=1)

    def level(self, cells: float) -> Level:
        """Return a level of that many cells, or the finest if there are no more colours than that."""
        if cells >= len(self.keys):
            return self.finest
        if cells not in self._levels:
            coarser = max(known for known in self._edges if known <= cells)
            self._edges[int(cells)] = self._split(self._edges[coarser], int(cells))
            self._levels[cells] = Level(self.totals.take(self._edges[int(cells)], axis=0))
        return self._levels[cells]

    def _split(self, edges: Indices, cells: int) -> Indices:
        """Add to the `edges` between cells until there are `cells`, or nothing is left to split.

        The cells of most pixels times squared width go first. That evens out their errors, as a good
        palette does, so each cluster ends up with a similar number of cells.
        """
        keys, counts = self.keys, self.totals[:, -1]
        squared_widths = np.append(0, 4 ** (np.arange(64) / min(self.dims, MORTON_DIMS)))
        while len(edges) <= cells:
            last = keys[edges[1:] - 1]
            depth = np.frexp(keys[edges[:-1]] ^ last)[1]  # The number of low bits in which a cell varies.
            enclosed = counts[edges]
            errors = (enclosed[1:] - enclosed[:-1]) * squared_widths[depth]
            wanted = min(int(len(edges) * SPLIT_SHARE), cells + 1 - len(edges), int(np.count_nonzero(depth)))
            if not wanted:
                break
            chosen = errors.argpartition(-wanted)[-wanted:]
            chosen.sort()
            low = (depth[chosen] - 1).astype(keys.dtype)
            edges = np.concatenate([edges, keys.searchsorted(last[chosen] >> low << low)])
            edges.sort(kind="stable")
        return edges
