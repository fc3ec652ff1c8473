"""The search for good multipliers at one cap. It decides how tight the bound is, never whether it holds."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Centers, Floats
from vividq.objective.bound.caps import CAPS
from vividq.objective.bound.dual import dual_bound, largest_gain
from vividq.objective.bound.lbfgs import descent
from vividq.objective.bound.pixel_objective import PixelObjective
from vividq.objective.bound.soft_dual import SoftDual
from vividq.objective.bound.spreading import Grid, interpolate
from vividq.objective.kernels.branch_and_bound import Query
from vividq.objective.terms import corner_costs, nearest_corners, pulled_centers
from vividq.objective.threads import ThreadPool

EVALUATIONS = 40  # Between searches for new candidates, which take about as long as these together.
MAX_ROUNDS = 6  # Of descent and search. A cap that still matters is taken up again on a finer grid.
TOLERANCE = 0.3  # Of the accuracy, for the branch and bound. Its time grows at least as the inverse.
FIRST_CANDIDATES = 16  # For each centre, spread through the picture so that no part is left unwatched.
NEW_CANDIDATES = 32  # For each centre, at most, in one round.
MIN_MASS = 0.02  # Of an average cluster's. It keeps nearly empty clusters from taking huge steps.
STALE = 4.0  # In choosing a start, its accuracy counts this many times its cap's squared distance.


class Solution(NamedTuple):
    """Multipliers in a form that carries over to other caps and finer grids."""

    grid: Grid
    cap: float
    accuracy: float
    premiums: Floats  # Each multiplier less the point's ideal price, which takes up most of a change of cap.
    candidates: Centers


def best_of_each_cube(centers: Centers, gains: Floats, side: float) -> Centers:
    """Thin out centres, leaving them in order of falling gain."""
    centers = centers[np.argsort(-gains)]
    cubes = (centers / max(side, 0.01)).astype(np.int64) @ np.array([1, 1 << 16, 1 << 32])
    return centers[np.sort(np.unique(cubes, return_index=True)[1])]


def _under_cap(centers: Centers, old: float, new: float) -> Centers:
    """Bring centres within a new cap. Those that were on the old one move to it, even outwards."""
    corners = nearest_corners(centers)
    stretch = np.where(corner_costs(centers) > old - 1e-6, new / max(old, CAPS[1]), 1.0)
    return pulled_centers((corners + (centers - corners) * stretch[:, None]).clip(0, 255), 0, new)


class Tuner:
    """Proves bounds at one cap after another, each time starting from the nearest earlier solution."""

    def __init__(self, palette: Centers, colors: int, objective: PixelObjective, threads: ThreadPool) -> None:
        self.palette, self.colors, self.objective, self.threads = palette, colors, objective, threads
        self.solutions: dict[float, Solution] = {}

    def bounds(self, grid: Grid, cap: float, accuracy: float, enough: float) -> Iterator[float]:
        """Yield lower bounds on the mean price at this cap, until they settle or pass `enough`."""
        colors, pull, threads = self.colors, self.objective.pull, self.threads
        masses, rates = self.masses(grid), np.zeros(len(grid.weights))  # One cap needs no surcharge.
        ideal = self.objective.ideal(corner_costs(grid.points), cap)
        premiums, candidates = self.start(grid, cap, ideal, masses)
        dual = SoftDual(grid, masses, rates, pull, (cap, cap), colors, accuracy, threads)
        multipliers, best, side = ideal + premiums, -np.inf, accuracy**0.5
        for _ in range(MAX_ROUNDS):
            loss = partial(dual.loss, dual.planes(candidates))
            multipliers = next(islice(descent(loss, multipliers, dual.scales), EVALUATIONS, None))
            gains = dual.gains(candidates, multipliers)
            threshold, tolerance = float(gains.max()), TOLERANCE * accuracy / colors
            query = Query(pull, cap, cap, integer=False, threshold=threshold, tolerance=tolerance)
            gain, peaks = largest_gain(grid, multipliers, rates, query, threads)
            bound = dual_bound(grid, multipliers, colors, gain)
            yield bound
            fresh = best_of_each_cube(peaks[:, :3], peaks[:, 3], side)[: NEW_CANDIDATES * colors]
            if bound > best:
                kept = np.vstack([best_of_each_cube(candidates, gains, side), fresh])
                self.solutions[cap], best = Solution(grid, cap, accuracy, multipliers - ideal, kept), bound
            if bound > enough or colors * (gain - threshold) < accuracy:
                return
            candidates = np.vstack([candidates, fresh])

    def masses(self, grid: Grid) -> Floats:
        """Return the weight of each point's cluster under the palette."""
        labels = self.objective.labels(grid.points, self.palette)
        return np.asarray(np.maximum(np.bincount(labels, grid.weights), MIN_MASS / self.colors)[labels])

    def start(self, grid: Grid, cap: float, ideal: Floats, masses: Floats) -> tuple[Floats, Centers]:
        """Return the premiums and candidates to begin with."""
        if self.solutions:
            near = min(self.solutions.values(), key=lambda s: (s.cap - cap) ** 2 + STALE * s.accuracy)
            return interpolate(near.grid, near.premiums, grid), _under_cap(near.candidates, near.cap, cap)
        centers = pulled_centers(self.palette, 0, cap)
        premiums = (
            self.objective.paid(grid.points, centers[self.objective.labels(grid.points, centers)]) - ideal
        )
        # In three dimensions, one centre more would save about 2 / 3K of the total. Each cluster gains that.
        premiums += (
            2 / 3 * np.average(premiums, weights=grid.weights) / (self.colors * masses.clip(1 / self.colors))
        )
        sample = grid.points[:: len(ideal) // (FIRST_CANDIDATES * self.colors) + 1]
        return premiums, np.vstack([centers, pulled_centers(sample, self.objective.pull, cap)])
