"""A smooth stand-in for the dual bound over a list of candidate centres, for tuning the multipliers."""

import numpy as np

from vividq.objective.arrays import Centers, Floats, Singles
from vividq.objective.bound.lbfgs import dot
from vividq.objective.bound.spreading import Grid
from vividq.objective.kernels.soft_gains import HEIGHT, RATE, WEIGHT, WORD, soft_cover, soft_gains
from vividq.objective.kernels.tiles import TILE
from vividq.objective.terms import ORIGIN, assignment_planes, corner_costs, pulled_centers
from vividq.objective.threads import ThreadPool

TEMPERATURE = 0.3  # Of the soft maximum, as a share of one centre's part in the accuracy.
ROUNDING = 3.0  # The kink's width, in accuracies. Few points lie that near it, so little is lost.
MIN_SHARE = 1e-4  # A candidate with less of a centre than this is left out of the gradient.
LOW_HEIGHT = 1e6  # The points that fill the last tile lie this far down, where they gain nothing.
TILES_A_JOB = 200  # Fewer take less time than handing them to a thread.


def _whole_words(planes: Singles) -> Singles:
    """Pad planes with columns at which nothing gains."""
    padded = np.zeros((5, -(-planes.shape[1] // WORD) * WORD), np.float32)
    padded[3], padded[:, : planes.shape[1]] = np.inf, planes
    return padded


class SoftDual:
    """The function to minimise for a range of `caps`. Its optimum is within about `accuracy` of the dual's.

    `masses` gives each point the rough weight of its cluster, which sets the scale of its multiplier.
    `rates` gives its surcharge for each unit by which a centre's cost exceeds the least cap.
    """

    def __init__(
        self,
        grid: Grid,
        masses: Floats,
        rates: Floats,
        pull: float,
        caps: tuple[float, float],
        colors: int,
        accuracy: float,
        threads: ThreadPool,
    ) -> None:
        self.weights, self.pull, self.colors, self.threads = grid.weights, pull, colors, threads
        self.caps, self._single_weights = caps, grid.weights.astype(np.float32)
        self.temperature = TEMPERATURE * accuracy / colors
        self.scales = self.temperature / (grid.weights * masses)

        count, points = -(-len(masses) // TILE), grid.points - ORIGIN
        places = np.minimum(np.arange(count * TILE), len(masses) - 1).reshape(count, TILE)
        self._tiles = np.zeros((count, 6, TILE), np.float32)
        self._tiles[:, :3] = points[places].transpose(0, 2, 1)
        self._tiles[:, WEIGHT].flat[: len(masses)] = grid.weights
        self._tiles[:, RATE] = rates[places]
        lows, highs = self._tiles[:, :3].min(axis=2), self._tiles[:, :3].max(axis=2)
        boxes = np.stack([highs + lows, highs - lows], axis=1) / np.float32(2)
        anchors = self.planes(pulled_centers(boxes[:, 0] + float(ORIGIN), pull, caps[0]))
        widths = (ROUNDING * accuracy / (colors * masses[places].mean(axis=1))).astype(np.float32)
        self._heights = np.full((count, TILE), -LOW_HEIGHT, np.float32)
        self._lifts = widths.repeat(TILE)[: len(masses)] / 2 - (points**2).sum(axis=1)

        jobs = max(n for n in (1, 2, 4, 8) if n == 1 or n * TILES_A_JOB <= count)  # Whatever the threads.
        parts = [slice(count * job // jobs, count * (job + 1) // jobs) for job in range(jobs)]
        self._jobs = [(self._tiles[p], boxes[p], anchors[:, p].copy(), widths[p]) for p in parts]

    def planes(self, centers: Centers) -> Singles:
        """Return the centres' assignment planes, and below them the costs that bear a surcharge."""
        beyond = np.maximum(corner_costs(centers) - self.caps[0], 0)
        return np.vstack([assignment_planes(centers, self.pull), beyond.astype(np.float32)])

    def gains(self, candidates: Centers, multipliers: Floats) -> Floats:
        """Return the smoothed gain of each candidate, which is no less than its true gain."""
        return self._gains(_whole_words(self.planes(candidates)), multipliers)[: len(candidates)]

    def _gains(self, planes: Singles, multipliers: Floats) -> Floats:
        np.add(multipliers, self._lifts, out=self._heights.ravel()[: len(multipliers)], casting="same_kind")
        self._tiles[:, HEIGHT] = self._heights
        gains: Floats = np.sum(self.threads.map(lambda job: soft_gains(*job, planes), self._jobs), axis=0)
        return gains

    def loss(self, planes: Singles, multipliers: Floats) -> tuple[float, Singles]:
        """Return the negated smooth bound and its gradient, for candidates with these `planes`."""
        gains = self._gains(_whole_words(planes), multipliers)[: planes.shape[1]]
        odds = np.exp((gains - gains.max()) / self.temperature)
        shares = (self.colors / odds.sum() * odds).astype(np.float32)
        live = np.flatnonzero(shares > MIN_SHARE)
        opened = _whole_words(planes[:, live]), shares[live]
        cover = np.concatenate(self.threads.map(lambda job: soft_cover(*job, *opened), self._jobs))
        softmax = gains.max() + self.temperature * np.log(odds.sum())
        gradient = self._single_weights * (cover.ravel()[: len(multipliers)] - 1)
        return self.colors * softmax - dot(self.weights, multipliers), gradient
