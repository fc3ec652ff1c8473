"""Integer colours for given clusters.

Most centres lie on the cap's sphere, so plain rounding would push some outside it, and a larger cap
costs much. Instead every cluster lists the lattice points around its centre, and the cap is chosen
together with them. Caps are squared here, which makes them whole numbers.
"""

from functools import cache

import numpy as np

from vividq.objective.arrays import Centers, Floats, Indices, Integers, Sums
from vividq.objective.terms import Terms, best_cap, cluster_means, lengths, nearest_corners, pulled_centers

MAX_STEP = 3.9  # How far along the sphere a centre may go to find a lattice point close under it.
CAP_REACH = 1.5  # Caps further than this from the real-valued one lose more than the lattice can give.
NUDGES = 8  # For each cluster, on average. Those further down the ranking would hardly ever be drawn.
FAR = 2.0**32  # Beyond any squared distance.


def cube_offsets(radius: int, dims: int) -> Integers:
    """Return every integer vector with no coordinate beyond `radius`."""
    return np.indices((2 * radius + 1,) * dims).reshape(dims, -1).T - radius


@cache
def ball_steps(dims: int) -> Floats:
    """Return every integer vector that is no longer than `MAX_STEP`."""
    cube = cube_offsets(int(MAX_STEP), dims).astype(float)
    return cube[lengths(cube) <= MAX_STEP]


def unit_steps(dims: int) -> Floats:
    """Return no step at all, and one each way along each axis."""
    return np.vstack([np.zeros(dims), np.eye(dims), -np.eye(dims)])


class LatticeOptions:
    """The lattice points near each cluster's best centre, and what each would cost."""

    def __init__(self, terms: Terms, sums: Sums) -> None:
        means, dims = cluster_means(sums), sums.shape[1] - 1
        means[: len(terms.fixed)] = terms.fixed
        self.terms, self.counts, self.floor = terms, sums[:, -1], round(terms.least_cap**2)
        self.cap, self.means, self.corners = best_cap(terms, sums), means, nearest_corners(means)
        self.centers = np.rint(means if terms.plain else pulled_centers(means, terms.pull, self.cap))
        self.centers[: len(terms.fixed)] = terms.fixed
        self.steps = ball_steps(dims) if terms.cap_mass else unit_steps(dims)
        # Each has a row for each cluster and a column for each step. Costs are for one pixel.
        self.squares = self._squared_distances(self.corners)
        self.costs = self._squared_distances(means) + 2 * terms.pull * np.sqrt(self.squares)
        self.costs[: len(terms.fixed), self.steps.any(axis=1)] = FAR
        self.order = np.argsort(self.costs) + len(self.steps) * np.arange(len(means))[:, None]
        # Down a row, cheapest first: the least cap that admits one of the points so far.
        self.min_caps = np.minimum.accumulate(self.squares.take(self.order), axis=1)

    def _squared_distances(self, targets: Centers) -> Floats:
        gaps, steps = self.centers - targets, self.steps
        return np.asarray(2 * gaps @ steps.T + (gaps**2).sum(axis=1)[:, None] + (steps**2).sum(axis=1))

    def ranked_caps(self) -> Floats:
        """Return the squared caps worth trying, the best for these clusters first."""
        if not self.terms.cap_mass:
            return np.array([FAR])
        tightest = self.min_caps[self.counts > 0, -1].max()
        low = int(max(max(self.cap - CAP_REACH, 0) ** 2, self.floor, tightest))
        caps = np.arange(low, max(int((self.cap + CAP_REACH) ** 2), low) + 1)
        # Each point that a cap admits saves its cluster the step up to the next cheapest.
        places = (self.min_caps[:, :-1] - low).clip(0, len(caps)).astype(np.intp)
        steps_up = self.counts[:, None] * np.diff(self.costs.take(self.order))
        savings = np.bincount(places.ravel(), steps_up.ravel(), len(caps))[: len(caps)]
        savings[0] = 0  # The lowest cap's are common to all.
        totals = 2 * self.terms.cap_mass * np.sqrt(caps) - np.cumsum(savings)
        new = (savings > 0) | (caps == low)  # Any other is the palette of the one below at a higher cost.
        return np.asarray(caps[new][np.argsort(totals[new], kind="stable")])

    def palettes(self, caps: Floats) -> Centers:
        """Return a palette for each squared cap: every cluster's best lattice point within it."""
        rows, options = np.arange(len(self.order))[:, None], len(self.steps)
        places = (rows * FAR - self.min_caps).ravel().searchsorted(rows * FAR - caps)  # All rows at once.
        best = self.order.take(places.clip(rows * options, (rows + 1) * options - 1)) % options
        return np.asarray(self.centers + self.steps.take(best.T, axis=0))

    def nudges(self, palette: Centers) -> tuple[Indices, Centers]:
        """Return the clusters and colours of the likeliest single changes to `palette`, the best first.

        Re-assigning pixels wins back a share of a step's squared length, so that is what a cost is
        measured against.
        """
        squares = ((palette - self.corners) ** 2).sum(axis=1)
        costs = ((palette - self.means) ** 2).sum(axis=1) + 2 * self.terms.pull * np.sqrt(squares)
        cap = max(squares[self.counts > 0].max(), self.floor) if self.terms.cap_mass else np.inf
        strides = self._squared_distances(palette)
        allowed = np.flatnonzero((strides > 0) & (self.squares <= cap) & (self.costs < FAR))
        ratios = (self.costs - costs[:, None]).take(allowed) / strides.take(allowed)
        clusters, steps = np.divmod(allowed[np.argsort(ratios)[: NUDGES * len(palette)]], len(self.steps))
        colors = self.centers[clusters] + self.steps[steps]
        return clusters, colors if self.terms.plain else colors.clip(0, 255)
