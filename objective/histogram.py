"""A picture's distinct colours, and coarser levels of them for the search to work on.

Colours are sorted along a Morton curve, so every cell of an octree is a run of neighbours, and its
exact sums are the difference of two running totals. A *level* is just a choice of those totals: an
integer array whose rows ``i`` and ``i + 1`` enclose cell ``i``. A cell's colours move together, so a
score on any level is a true upper bound.
"""

import numpy as np

from objective.terms import Array, Terms, Weights, corner_costs, least_cap

MORTON_DIMS = 4  # The most bytes that a 32-bit key can interleave.
LEAST_MSE_SHARE = 1e-6  # With no weight on the error, this much of it still breaks ties.
LOOK_UP_CHUNK = 1 << 18  # Pixels looked up at once.
SPLIT_SHARE = 0.5  # The share of cells halved in one sweep; less is more even, but slower.


def morton_table(dims: int) -> Array:
    """Return each byte with its bits spread `dims` apart, ready to be interleaved with the others."""
    bits = np.arange(8)
    spread: Array = ((np.arange(256)[:, None] >> bits & 1) << bits * dims).sum(axis=1).astype(np.uint32)
    return spread


def morton_keys_of(points: Array) -> Array:
    """Return the place on the curve of each uint8 point of up to four dimensions."""
    table, keys = morton_table(points.shape[1]), np.zeros(len(points), np.uint32)
    for axis, values in enumerate(points.T):
        keys |= (table << np.uint32(axis))[values]
    return keys


class Histogram:
    """The distinct colours of a picture in Morton order."""

    def __init__(self, keys: Array, totals: Array, squares: int) -> None:
        self.keys = keys  # Each colour's place on the curve, ascending.
        self.totals = totals  # The finest level: running sums of the coordinates, then of the pixel count.
        self.squares = squares  # The sum of |x|^2 over all pixels.
        self.dims = totals.shape[1] - 1
        self._edges = {1: np.array([0, len(keys)])}

    @classmethod
    def of(cls, keys: Array, points: Array, counts: Array) -> "Histogram":
        """Build a histogram from points in the order of their keys, and the number of pixels at each."""
        totals, squares = np.zeros((len(keys) + 1, points.shape[1] + 1), np.int64), 0
        for axis, values in enumerate(points.T):
            totals[1:, axis] = np.cumsum(values * counts)
            squares += int((values * counts) @ values)
        totals[1:, -1] = np.cumsum(counts)
        return cls(keys, totals, squares)

    def terms(self, weights: Weights, colors: int, fixed: Array | None = None) -> Terms:
        """Restate the objective for these pixels and a palette size, in units of squared distance."""
        pixels, error = int(self.totals[-1, -1]), max(weights[0], LEAST_MSE_SHARE * max(weights)) / self.dims
        pull, cap_mass = weights[2] / (2 * error), pixels * weights[1] / (2 * error)
        fixed = np.zeros((0, self.dims)) if fixed is None else fixed.astype(float, order="C")
        floor = corner_costs(fixed).max(initial=least_cap(colors, self.dims)) if cap_mass else 0
        return Terms(error / pixels, float(self.squares), pull, cap_mass, float(floor), fixed)

    def colors(self) -> Array:
        """Return the distinct colours."""
        cells = np.diff(self.totals, axis=0)
        colors: Array = (cells[:, :-1] // cells[:, -1:]).astype(np.uint8)
        return colors

    def look_up(self, pixels: Array, values: Array) -> Array:
        """Return for each of the picture's pixels the one of `values` that belongs to its colour."""
        chunks = (pixels[at : at + LOOK_UP_CHUNK] for at in range(0, len(pixels), LOOK_UP_CHUNK))
        return np.concatenate([values[self.keys.searchsorted(morton_keys_of(chunk))] for chunk in chunks])

    def level(self, cells: float) -> Array:
        """Return a level of that many cells, or the finest if there are no more colours than that."""
        if cells >= len(self.keys):
            return self.totals
        coarser = max(known for known in self._edges if known <= cells)
        self._edges[int(cells)] = self._split(self._edges[coarser], int(cells))
        return self.totals.take(self._edges[int(cells)], axis=0)

    def _split(self, edges: Array, cells: int) -> Array:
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
            chosen = np.sort(np.argpartition(errors, -wanted)[-wanted:])
            low = (depth[chosen] - 1).astype(keys.dtype)
            edges = np.sort(np.append(edges, keys.searchsorted(last[chosen] >> low << low)), kind="stable")
        return edges
