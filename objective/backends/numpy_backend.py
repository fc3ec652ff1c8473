"""The back end that needs NumPy alone: assignment is a matrix product and an argmin."""

from collections.abc import Callable, Sequence

import numpy as np

from vividq.objective.arrays import (
    Centers,
    Colors,
    Flags,
    Floats,
    Indices,
    Integers,
    Labels,
    Pixels,
    Points,
    Singles,
    Sums,
)
from vividq.objective.backends.protocol import Outcome, Relaxation, Relaxed, unreached
from vividq.objective.histogram import Histogram, Level, morton_keys_of, morton_table
from vividq.objective.terms import (
    ORIGIN,
    Terms,
    assignment_planes,
    best_centers,
    cluster_means,
    partition_scores,
    tally,
)

PRODUCT_SIZE = 1 << 17  # Point-centre pairs multiplied at once, few enough to stay in the cache.
PIXEL_CHUNK = 1 << 16  # Pixels widened at once, which bounds the memory taken by large pictures.


def homogeneous(points: Points | Centers) -> Singles:
    """Return points as the float32 rows ``(x - ORIGIN, 1)`` that multiply assignment planes."""
    rows = np.ones((len(points), points.shape[1] + 1), np.float32)
    rows[:, :-1] = points - np.float32(ORIGIN)
    return rows


def least_planes(rows: Singles, planes: Singles) -> Indices:
    """Return the index of each row's least product with the columns of `planes`."""
    labels = np.empty(len(rows), np.intp)
    chunk = PRODUCT_SIZE // planes.shape[1] + 1
    for start in range(0, len(rows), chunk):
        (rows[start : start + chunk] @ planes).argmin(axis=1, out=labels[start : start + chunk])
    return labels


class NumpyPartition:
    """A histogram level and its assignment, in host arrays."""

    def __init__(self, level: Level, terms: Terms, centers: Centers) -> None:
        self.terms = terms
        self.cells = level.sums()
        self.rows = homogeneous(cluster_means(self.cells))
        self.base = least_planes(self.rows, assignment_planes(centers, terms.pull))
        self.sums = tally(self.base, self.cells, len(centers))

    def _reassign(self, centers: Centers, labels: Indices, sums: Sums) -> tuple[Indices, Sums]:
        """Return new labels, and the sums adjusted by the cells that changed cluster."""
        new = least_planes(self.rows, assignment_planes(centers, self.terms.pull))
        changed = np.flatnonzero(new != labels)
        cells = self.cells.take(changed, axis=0)
        ends = np.concatenate([new[changed], labels[changed]])
        return new, sums + tally(ends, np.concatenate([cells, -cells]), len(centers))

    def adopt(self, centers: Centers) -> Sums:
        """Make `centers` the base palette and return its clusters' sums."""
        self.base, self.sums = self._reassign(centers, self.base, self.sums)
        return self.sums

    def labels(self) -> Indices:
        """Return each cell's cluster under the base palette."""
        return self.base

    def relax(self, palettes: Centers, thresholds: Floats, relaxation: Relaxation, halt: Flags) -> Relaxed:
        """Run Lloyd's steps from each palette in turn."""
        out = unreached(palettes)
        for i, centers in enumerate(out.centers):
            if not halt[0]:
                out.sums[i], out.scores[i] = self._descend(centers, thresholds[i], relaxation, halt)
        return out

    def _descend(
        self, centers: Centers, threshold: float, how: Relaxation, halt: Flags
    ) -> tuple[Sums, float]:
        """Move `centers` in place until they settle or fall behind, and return the last sums and score."""
        labels, sums, score, targets = self.base, self.sums, np.inf, centers
        for step in range(1, how.steps + 1):
            labels, sums = self._reassign(centers, labels, sums)
            previous, targets = targets, best_centers(self.terms, sums)
            before, score = score, float(partition_scores(self.terms, sums, targets))
            gain = before - score
            pending = self.terms.scale * sums[:, -1] * ((targets - centers) ** 2).sum(axis=1) > how.tolerance
            hopeless = score - how.patience * abs(gain) > threshold
            if step == how.steps or halt[0] or hopeless or not pending.any():
                break
            momentum = how.momentum if step > 1 and gain > 0 else 0.0
            centers[pending] = (targets + momentum * (targets - previous))[pending]
        return sums, score


class NumpyBackend:
    """Every pass over a picture as whole-array operations."""

    name = "numpy"
    capacity = 1

    def run_starts(self, starts: Sequence[Callable[[], Outcome]]) -> list[Outcome]:
        """Call each function in turn."""
        return [start() for start in starts]

    def histogram(self, pixels: Pixels) -> Histogram:
        """Count the distinct colours."""
        keys, counts = np.unique(morton_keys_of(pixels), return_counts=True)
        table, axes = morton_table(pixels.shape[1]), np.arange(pixels.shape[1], dtype=np.uint32)
        return Histogram.of(keys, table.searchsorted(keys >> axes[:, None] & table[-1]).T, counts)

    def partition(self, level: Level, terms: Terms, centers: Centers) -> NumpyPartition:
        """Load a histogram level and assign it to `centers`."""
        return NumpyPartition(level, terms, centers)

    def label(self, pixels: Points, planes: Singles) -> Labels:
        """Return the index of each pixel's best column of `planes`."""
        labels = np.empty(len(pixels), np.uint16)
        for start in range(0, len(pixels), PIXEL_CHUNK):
            chunk = slice(start, start + PIXEL_CHUNK)
            labels[chunk] = least_planes(homogeneous(pixels[chunk]), planes)
        return labels

    def paint(self, pixels: Pixels, palette: Colors, labels: Labels) -> tuple[Pixels, Integers, int]:
        """Return the painted pixels, the count of each label and the summed squared error."""
        painted, counts, error = np.empty_like(pixels), np.zeros(len(palette), np.int64), 0
        for start in range(0, len(pixels), PIXEL_CHUNK):
            chunk = slice(start, start + PIXEL_CHUNK)
            painted[chunk] = palette.take(labels[chunk], axis=0)
            counts += np.bincount(labels[chunk], minlength=len(palette))
            differences = (painted[chunk].astype(np.int64) - pixels[chunk]).ravel()
            error += int(differences @ differences)
        return painted, counts, error
