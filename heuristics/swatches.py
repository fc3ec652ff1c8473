"""From the colours of least error to those a designer would pick: the picture's own, accents included."""

import numpy as np

from vividq.heuristics.labeling.labeler import Labeler
from vividq.objective.arrays import Colors, Floats
from vividq.objective.histogram import Histogram
from vividq.objective.spaces import COLOR_SPACES
from vividq.objective.terms import cluster_means

OKLAB = COLOR_SPACES["oklab"]
# A colour is flat if it has this share of its cluster, or the lesser share and `DOMINANCE` times the next's.
FLAT_SHARE, LESSER_SHARE, DOMINANCE = 0.3, 0.08, 4
# Distances are in Oklab. Light and shade vary a patch more than its hue does, so lightness counts less.
AXES = np.array([0.5, 1, 1]) / OKLAB.scale
PATCH_RADIUS = 0.06
MIN_CHROMA, MIN_DISTANCE = 0.08, 0.06  # Of an accent: from grey, and from the other entries.
MIN_SHARE, FULL_SHARE = 0.0015, 0.004  # Of the picture, for a patch to count at all, and in full.
SIZE_POWER = 0.1  # Beyond that, size adds little.
CELLS = 2000  # Of the histogram. Each is compared with every other.


def with_flat_colors(histogram: Histogram, labeler: Labeler, first: int) -> Colors:
    """Return the palette with each entry from `first` on moved to any flat colour of its cluster."""
    colors, counts, palette = histogram.colors(), histogram.counts(), labeler.palette.copy()
    labels = labeler.label(colors)
    order, totals = np.lexsort((-counts, labels)), np.bincount(labels, counts)
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        entry, (most, second, *_) = labels[members[0]], [*counts[members[:2]], 0]
        if entry >= first and most >= totals[entry] * (
            LESSER_SHARE if most > DOMINANCE * second else FLAT_SHARE
        ):
            palette[entry] = colors[members[0]]
    return palette


def find_accent(histogram: Histogram, palette: Colors) -> Colors | None:
    """Return a pixel's colour from the saturated patch that a palette misses most, if it misses any."""
    cells = OKLAB.histogram(histogram).level(CELLS).sums()
    colors, counts = histogram.colors(), histogram.counts()
    points, shares = (cluster_means(cells) - OKLAB.offsets) * AXES, cells[:, -1] / cells[:, -1].sum()
    near = (_distances(points, points) < PATCH_RADIUS) * shares
    sizes, chroma, gaps = near.sum(axis=1), np.hypot(*points.T[1:]), _gaps(points, _to_points(palette))
    eligible = (chroma > MIN_CHROMA) & (gaps > MIN_DISTANCE) & (sizes > MIN_SHARE)
    if not eligible.any():
        return None
    saliency = eligible * chroma * gaps * np.minimum(sizes / FULL_SHARE, 1) * sizes**SIZE_POWER
    patch = (
        near[saliency.argmax()] * (chroma * gaps) ** 2
    )  # Its edge, which blends with the rest, counts less.
    distances = np.linalg.norm(_to_points(colors) - patch @ points / patch.sum(), axis=1)
    counts = counts * (distances < PATCH_RADIUS)
    return np.asarray(
        colors[counts.argmax() if counts.max() > FLAT_SHARE * counts.sum() else distances.argmin()]
    )


def _gaps(points: Floats, entries: Floats) -> Floats:
    """Return how far each point is from any blend of its nearest entry with another, as edges are."""
    nearest = entries[_distances(points, entries).argmin(axis=1)]
    offsets, gaps = points - nearest, np.full(len(points), np.inf)
    for lines in (entry - nearest for entry in entries):
        along = ((offsets * lines).sum(axis=1) / ((lines**2).sum(axis=1) + 1e-12)).clip(0, 1)
        gaps = np.minimum(gaps, np.linalg.norm(offsets - along[:, None] * lines, axis=1))
    return gaps


def _to_points(colors: Colors) -> Floats:
    return np.asarray((OKLAB.encode(colors) - np.array(OKLAB.offsets)) * AXES)


def _distances(points: Floats, others: Floats) -> Floats:
    squares = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T
    return np.asarray(np.sqrt(squares.clip(0)))
