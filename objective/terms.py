"""The objective, and its closed forms for clusters known by their integer sums.

A picture scores ``w_mse * MSE + w_max * max cost + w_mean * mean cost``, where a colour's cost is its
distance to the nearest corner of the cube. In units of squared distance that is

    sum over pixels of (|x - c|^2 + 2 * pull * cost(c))  +  2 * cap_mass * max cost

A cluster's *sums* are one integer row: the sum of each coordinate, then the number of pixels.
"""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np

from vividq.objective.arrays import AnyLabels, Centers, Coordinates, Floats, Singles, Sums

Weights = tuple[float, float, float]  # Of the MSE, the largest cost and the mean cost.

CONTEST_WEIGHTS = (2.0, 21.0, 42.0)
MSE_WEIGHTS = (1.0, 0.0, 0.0)
ORIGIN = 128  # Coordinates are centred here before float32 touches them, which keeps products exact.


class Terms(NamedTuple):
    """The objective's constants for one picture."""

    scale: float  # Turns squared distance into score.
    squares: float  # The sum of |x|^2 over all pixels.
    pull: float  # How far the mean cost draws a centre towards its corner.
    cap_mass: float  # The weight of the *cap*, which is the palette's largest cost, in pixels times distance.
    least_cap: float  # Any less leaves no room for the palette's distinct integer colours.
    # The palette's first centres, which never move.
    fixed: Annotated[Centers, "kept, axes", "kept <= colors", "kept == 0 or axes == dims"] = np.zeros((0, 1))

    @property
    def plain(self) -> bool:
        """Whether this is ordinary k-means, in which corners play no part."""
        return self.pull == 0 and self.cap_mass == 0

    def with_fixed(self, centers: Coordinates) -> "Terms":
        """Return the terms of a palette that starts with `centers`."""
        floor = corner_costs(centers).max(initial=self.least_cap) if self.cap_mass else 0
        return self._replace(least_cap=float(floor), fixed=centers.astype(float, order="C"))


@cache
def least_cap(colors: int, dims: int) -> float:
    """Return the smallest cap that holds `colors` integer colours."""
    around_corner = np.indices((int(colors ** (1 / dims)) + 1,) * dims).reshape(dims, -1).T
    return float(np.sort(lengths(around_corner))[(colors - 1) // 2**dims])


def lengths(vectors: Coordinates) -> Floats:
    """Return the Euclidean length along the last axis."""
    result: Floats = np.sqrt(np.einsum("...d,...d", vectors, vectors))
    return result


def nearest_corners(colors: Coordinates) -> Centers:
    """Return the corner of the cube that is nearest to each colour."""
    return np.asarray((colors > 127.5) * 255.0)


def corner_costs(colors: Coordinates) -> Floats:
    """Return each colour's distance to its nearest corner."""
    return lengths(np.minimum(colors, 255.0 - colors))


def tally(labels: AnyLabels, cells: Sums | Floats, colors: int) -> Sums:
    """Add up the cells' sums by label. They are far below 2**53, so doubles hold them exactly."""
    return np.array([np.bincount(labels, column, colors) for column in cells.T]).T.astype(np.int64, order="C")


def cluster_means(sums: Sums) -> Centers:
    """Return each cluster's mean, or black for an empty one."""
    means: Centers = sums[..., :-1] / np.maximum(sums[..., -1:], 1)
    return means


def pulled_centers(means: Centers, pull: float, cap: float) -> Centers:
    """Return the best centre for each mean: drawn towards its corner by `pull`, and then within `cap`."""
    offsets = means - (corners := nearest_corners(means))
    distances = lengths(offsets)
    shrink = np.minimum(np.maximum(distances - pull, 0), cap) / np.maximum(distances, 1e-9)
    centers: Centers = corners + offsets * shrink[..., None]
    return centers


def best_cap(terms: Terms, sums: Sums) -> float:
    """Return the cap that minimises the score: where ``sum(count * max(reach - cap, 0)) = cap_mass``."""
    if not terms.cap_mass:
        return np.inf
    sums = sums[len(terms.fixed) :]
    reach = corner_costs(cluster_means(sums)) - terms.pull
    order = (-reach).argsort()
    counts = sums[order, -1]
    # That sum is convex in the cap, so the root is the largest of the roots of its linear pieces.
    roots = ((counts * reach[order]).cumsum() - terms.cap_mass) / np.maximum(counts.cumsum(), 1)
    return float(roots.max(initial=terms.least_cap))


def best_centers(terms: Terms, sums: Sums) -> Centers:
    """Return the real-valued palette of the least score for these clusters."""
    means = cluster_means(sums)
    centers = means if terms.plain else pulled_centers(means, terms.pull, best_cap(terms, sums))
    centers[: len(terms.fixed)] = terms.fixed
    return centers


def partition_scores(terms: Terms, sums: Sums, centers: Centers) -> Floats:
    """Return the score of painting each cluster with its centre, for one palette or a batch."""
    counts = sums[..., -1]
    excess = counts[..., None] * centers - 2 * sums[..., :-1]
    total = terms.squares + np.einsum("...kd,...kd", centers, excess)
    if not terms.plain:
        costs = corner_costs(centers) * (counts > 0)
        total += 2 * terms.pull * (counts * costs).sum(axis=-1)
        total += 2 * terms.cap_mass * costs.max(axis=-1, initial=terms.least_cap)
    scores: Floats = terms.scale * total
    return scores


def assignment_planes(centers: Coordinates, pull: float) -> Singles:
    """Return a column for each centre: a point ``(x - ORIGIN, 1)`` joins the one of least dot product."""
    shifted = centers - float(ORIGIN)
    offsets = np.einsum("kd,kd->k", shifted, shifted) + 2 * pull * corner_costs(centers)
    return np.vstack([-2 * shifted.T, offsets]).astype(np.float32)
