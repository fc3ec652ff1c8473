"""Integer colours for given clusters.

Most centres lie on the cap's sphere, so plain rounding would push some outside it, and each step of
the cap is dear. Instead every cluster lists the lattice points around its centre, and the cap is chosen
together with them. Caps are squared here, which makes them whole numbers.
"""

from functools import cache

import numpy as np

from vividq.objective.terms import Array, Terms, best_cap, cluster_means, pulled_centers

SLIDE = 3  # Steps along the sphere that a centre may go to find a lattice point close under it.
CAP_REACH = 1.5  # Caps further than this from the real-valued one lose more than the lattice can give.


@cache
def cube_offsets(radius: int, dims: int) -> Array:
    """Return every integer vector with no coordinate beyond `radius`."""
    return np.indices((2 * radius + 1,) * dims).reshape(dims, -1).T - radius


class LatticeOptions:
    """The lattice points near each cluster's best centre, and what each would cost."""

    def __init__(self, terms: Terms, sums: Array) -> None:
        means, dims = cluster_means(sums), sums.shape[1] - 1
        self.terms, self.counts, self.floor = terms, sums[:, -1], round(terms.least_cap**2)
        self.cap = best_cap(terms, sums)
        unit_steps = np.vstack([np.zeros(dims), np.eye(dims), -np.eye(dims)])
        steps = cube_offsets(SLIDE, dims) if terms.cap_mass else unit_steps
        centers = np.rint(means if terms.plain else pulled_centers(means, terms.pull, self.cap))
        self.means, self.points = means, centers[:, :, None] + steps.T  # (clusters, dims, options)
        self.points[: len(terms.fixed)] = terms.fixed[:, :, None]
        if not terms.plain:  # Plain k-means has no cause to leave the cube, and may work in a larger one.
            self.points.clip(0, 255, out=self.points)
        self.squares, self.costs = self._price(self.points)

    def _price(self, points: Array) -> tuple[Array, Array]:
        """Return points' squared distances to their corners, and their costs for one pixel of the cluster."""
        folded, offsets = np.minimum(points, 255 - points), points - self.means[:, :, None]
        squares = np.einsum("kdn,kdn->kn", folded, folded)
        return squares, np.einsum("kdn,kdn->kn", offsets, offsets) + 2 * self.terms.pull * np.sqrt(squares)

    def ranked_caps(self) -> Array:
        """Return the squared caps worth trying, the best for these clusters first."""
        if not self.terms.cap_mass:
            return np.array([np.inf])
        low = max(int(max(self.cap - CAP_REACH, 0) ** 2), self.floor)
        caps = np.arange(low, int((self.cap + CAP_REACH) ** 2) + 1)
        least = np.full((len(self.counts), len(caps) + 1), np.inf)  # The last column is for all beyond.
        places = np.clip(self.squares - low, 0, len(caps)).astype(np.intp)
        places += least.shape[1] * np.arange(len(least))[:, None]
        np.minimum.at(least.ravel(), places.ravel(), self.costs.ravel())
        used = self.counts > 0
        within = np.minimum.accumulate(least[used, :-1], axis=1)
        totals = (self.counts[used, None] * within).sum(axis=0) + 2 * self.terms.cap_mass * np.sqrt(caps)
        # A cap that admits nothing new is only a dearer copy of the one below.
        distinct = np.isfinite(totals) & np.append(True, (within[:, 1:] < within[:, :-1]).any(axis=0))
        ranked: Array = caps[distinct][np.argsort(totals[distinct], kind="stable")]
        return ranked

    def palette(self, squared_cap: float) -> Array:
        """Return each cluster's best lattice point within the cap."""
        best = np.where(self.squares <= squared_cap, self.costs, np.inf).argmin(axis=1)
        palette: Array = self.points[np.arange(len(best)), :, best]
        return palette

    def nudges(self, palette: Array) -> tuple[Array, Array]:
        """Return the clusters and colours of the likeliest single changes to `palette`, the best first.

        Re-assigning pixels wins back a share of a step's squared length, so that is what a cost is
        measured against.
        """
        squares, costs = self._price(palette[:, :, None])
        cap = max(squares[self.counts > 0].max(), self.floor) if self.terms.cap_mass else np.inf
        steps = self.points - palette[:, :, None]
        strides = np.einsum("kdn,kdn->kn", steps, steps)
        allowed = np.flatnonzero((strides > 0) & (self.squares <= cap))
        ratios = (self.costs - costs).ravel()[allowed] / strides.ravel()[allowed]
        clusters, options = np.divmod(allowed[np.argsort(ratios)], strides.shape[1])
        return clusters, self.points[clusters, :, options]
