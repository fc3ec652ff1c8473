"""Cells to spread: fine where a good palette's clusters meet, as only there does spreading lose anything."""

import numpy as np

from vividq.objective.arrays import Centers, Floats
from vividq.objective.bound.pixel_objective import PixelObjective
from vividq.objective.bound.spreading import Grid, spread
from vividq.objective.histogram import Histogram
from vividq.objective.terms import ORIGIN, assignment_planes, cluster_means, lengths

BLUR = 2.0  # How far boundaries may be expected to move, at other caps or for palettes nearly as good.
MAX_PAIRS = 1 << 21  # Of a cell and a centre, in measuring the distances to boundaries.
RESOLUTION = 1000  # The mean importance of a pixel, which is then rounded up to a whole number.


def _exposure(points: Floats, palette: Centers, pull: float) -> Floats:
    """Return how much each point stands to lose: more beside a boundary, and between distant centres."""
    planes = assignment_planes(palette, pull)
    prices = np.einsum("nd,dk->nk", (points - ORIGIN).astype(np.float32), planes[:-1]) + planes[-1]
    apart = lengths(palette[prices.argmin(axis=1), None] - palette) + 1
    distances = (prices - prices.min(axis=1, keepdims=True)) / (2 * apart)
    exposure: Floats = np.where(apart > 1, apart / (distances + BLUR) ** 2, 1e-9).max(axis=1)
    return exposure


class Cells:
    """A picture's distinct colours, with ever finer divisions of them into cells."""

    def __init__(self, histogram: Histogram, palette: Centers, objective: PixelObjective) -> None:
        self.colors, self.counts = histogram.colors(), histogram.counts()

        # A histogram halves the cells of most pixels times squared width, so it is given weighted counts.
        level = histogram.level(MAX_PAIRS // len(palette))
        sums = level.sums()
        exposure = _exposure(cluster_means(sums), palette, objective.pull)
        exposure *= RESOLUTION / np.average(exposure, weights=sums[:, -1])
        sizes = np.diff(histogram.totals[:, -1].searchsorted(level.totals[:, -1]))
        importance = np.ceil(self.counts * exposure.repeat(sizes))
        totals = np.zeros_like(histogram.totals)
        totals[:, 0], totals[1:, -1] = np.arange(len(totals)), np.cumsum(importance)
        self._weighted = Histogram(histogram.keys, totals, 0)

    def grid(self, cells: int) -> Grid:
        """Spread the colours over the corners of that many cells. Ask for coarse grids before fine ones."""
        return spread(self.colors, self.counts, self._weighted.level(cells).totals[:-1, 0])
