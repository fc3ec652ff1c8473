"""K-means on real-valued points: the palette search on an 8-bit grid, then Lloyd's steps without the grid."""

import numpy as np
from numpy.typing import NDArray

from vividq.heuristics.counting import count_colors
from vividq.heuristics.palette.center_problem import run_kmeans
from vividq.heuristics.palette.efforts import Effort, plan_for
from vividq.heuristics.palette.search import find_palette
from vividq.heuristics.request import Engine, Request
from vividq.objective.arrays import Centers, Floats
from vividq.objective.terms import MSE_WEIGHTS

MAX_STEPS = 300  # Of Lloyd's. One or two are usual, unless outliers leave the grid too coarse for the rest.
TOLERANCE = 1e-4  # The steps end when one gains less than this share of the error.
ROUNDING = 1e-12  # A point this close to its centre, as a share of the largest coordinate, is on it.
PRODUCT_SIZE = 1 << 16  # Point-centre pairs multiplied at once, few enough to stay in the cache.


def fit_centers(
    points: Floats, weights: Floats, size: int, effort: Effort, engine: Engine
) -> tuple[Centers, NDArray[np.int32], float, int]:
    """Return `size` centres, each point's nearest, the weighted squared error and the number of steps."""
    centers = _search_on_grid(points, weights, size, effort, engine)
    labels, errors = nearest_centers(points, centers)
    floor, steps, improving = (ROUNDING * np.abs(centers).max()) ** 2, 0, True
    while improving and steps < MAX_STEPS:
        masses, losses = np.bincount(labels, weights, size), errors * weights
        sums = np.column_stack([np.bincount(labels, weights * values, size) for values in points.T])
        np.divide(sums, masses[:, None], out=centers, where=masses[:, None] > 0)
        if len(empty := np.flatnonzero(masses == 0)):  # These go to the points of most error.
            worst = np.argsort(-losses, kind="stable")[: len(empty)]
            centers[empty] = points[worst]
        labels, errors = nearest_centers(points, centers)
        refilled = len(empty) and errors[weights > 0].max() > floor
        steps, improving = steps + 1, bool(refilled or errors @ weights < (1 - TOLERANCE) * losses.sum())
    return centers, labels, float(errors @ weights), steps


def nearest_centers(points: Floats, centers: Centers) -> tuple[NDArray[np.int32], Floats]:
    """Return the index of each point's nearest centre, and the squared distance to it."""
    origin, labels = centers.mean(axis=0), np.empty(len(points), np.int32)
    planes = np.vstack([-2 * (centers - origin).T, ((centers - origin) ** 2).sum(axis=1)])
    rows, chunk = np.column_stack([points - origin, np.ones(len(points))]), PRODUCT_SIZE // len(centers)
    for start in range(0, len(rows), chunk):
        labels[start : start + chunk] = (rows[start : start + chunk] @ planes).argmin(axis=1)
    offsets = points - centers.take(labels, axis=0)
    return labels, np.einsum("nd,nd->n", offsets, offsets)


def _search_on_grid(points: Floats, weights: Floats, size: int, effort: Effort, engine: Engine) -> Centers:
    """Stretch the points to 0 to 255 along their widest axis, round them, and search their histogram."""
    shares = (weights / weights.max()).astype(np.float32)
    axes, shares = points.T.compress(shares > 0, axis=1), shares[shares > 0]
    low, spacing = axes.min(axis=1), np.ptp(axes, axis=1).max() / 255 or 1.0
    pixels = np.rint((axes - low[:, None]) / spacing).T.astype(np.uint8, order="C")
    histogram = count_colors(pixels, engine.backend, shares if shares.min() < 1 else None)
    request = Request(size, MSE_WEIGHTS, plan_for(effort, size, plain=True, pixels=len(pixels)))
    centers, terms = (
        find_palette(histogram, request, engine).astype(float),
        histogram.terms(MSE_WEIGHTS, size),
    )
    partition = engine.backend.partition(histogram.finest, terms, centers)
    centers = run_kmeans(partition, terms, centers[None], MAX_STEPS, engine.budget.halt)
    return np.asarray(low + spacing * np.pad(centers, [(0, size - len(centers)), (0, 0)], "edge"))
