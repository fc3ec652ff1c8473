"""The compiled CPU back end. Its kernels release the GIL, so plain threads share a batch."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from vividq.objective.arrays import (
    Centers,
    Colors,
    Flags,
    Floats,
    Integers,
    Labels,
    Pixels,
    Points,
    Singles,
    Sums,
)
from vividq.objective.backends.protocol import EVALUATION, Outcome, Relaxation, Relaxed, unreached
from vividq.objective.histogram import Histogram, Level, morton_table
from vividq.objective.kernels.pixels import accumulate, label_pixels, morton_keys, paint_pixels
from vividq.objective.kernels.relax import Assignment, relax_batch
from vividq.objective.kernels.tiles import TILE, Tiles, axes_of, load_level, whole_groups
from vividq.objective.terms import Terms, assignment_planes


def _blank_tiles(count: int, dims: int) -> Tiles:
    return Tiles(
        np.zeros((count, dims, TILE), np.float32), np.zeros((count, 2, dims), np.float32), axes_of(dims)
    )


@cache
def _decoding(dims: int) -> Integers:
    """Return the table by which `accumulate` turns keys back into colours."""
    place = np.arange(8 * dims).reshape(dims, 8)
    table: Integers = (1 << place % dims * 8 + place // dims) @ (np.arange(256) >> np.arange(8)[:, None] & 1)
    return table


class NumbaPartition:
    """A histogram level in tiles, and its assignment."""

    def __init__(self, backend: "NumbaBackend", level: Level, terms: Terms, centers: Centers) -> None:
        count = -(-len(level) // TILE)
        self.backend, self.totals, self.terms = backend, level.totals, terms
        self.tiles = _blank_tiles(count, centers.shape[1])
        planes = whole_groups(assignment_planes(centers, terms.pull))
        labels = np.zeros((count + 1, TILE), np.uint16)
        sums = np.zeros((len(centers), self.totals.shape[1]), np.int64)
        load_level(self.totals, self.tiles, planes, labels, sums)
        self.base = Assignment(centers.copy(), planes, labels, sums)

    def adopt(self, centers: Centers) -> Sums:
        """Make `centers` the base palette and return its clusters' sums."""
        out = unreached(centers[None])
        job = (EVALUATION, np.zeros(1), out, np.zeros(1, bool), np.zeros(1, np.int64))
        planes, labels = relax_batch(self.totals, self.tiles, self.base, self.terms, *job)
        self.base = Assignment(out.centers[0], planes, labels, out.sums[0])
        return self.base.sums

    def labels(self) -> Labels:
        """Return each cell's cluster under the base palette."""
        return self.base.labels.ravel()[: len(self.totals) - 1]

    def relax(self, palettes: Centers, thresholds: Floats, relaxation: Relaxation, halt: Flags) -> Relaxed:
        """Run Lloyd's steps from each palette, on this thread and its helpers."""
        out, ticket = unreached(palettes), np.zeros(1, np.int64)
        job = (self.totals, self.tiles, self.base, self.terms, relaxation, thresholds, out, halt, ticket)
        helpers = [self.backend.pool.submit(relax_batch, *job) for _ in palettes[1 : self.backend.threads]]
        relax_batch(*job)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return out


class NumbaBackend:
    """Every pass over a picture as a compiled kernel."""

    name = "numba"
    capacity = 1

    def __init__(self, threads: int) -> None:
        self.threads, self.pool = threads, ThreadPoolExecutor(threads)

    def run_starts(self, starts: Sequence[Callable[[], Outcome]]) -> list[Outcome]:
        """Call each function in turn."""
        return [start() for start in starts]

    def histogram(self, pixels: Pixels) -> Histogram:
        """Count the distinct colours."""
        dims = pixels.shape[1]
        keys = np.empty(len(pixels), np.uint32)
        morton_keys(pixels.ravel(), morton_table(dims), keys, axes_of(dims))
        keys.sort()
        distinct = 1 + np.count_nonzero(keys[1:] != keys[:-1])
        totals = np.empty((distinct + 1, dims + 1), np.int64)
        totals[0] = 0
        squares = accumulate(keys, _decoding(dims), totals, axes_of(dims))
        return Histogram(keys[:distinct].copy(), totals, squares)

    def partition(self, level: Level, terms: Terms, centers: Centers) -> NumbaPartition:
        """Load a histogram level and assign it to `centers`."""
        return NumbaPartition(self, level, terms, centers)

    def label(self, pixels: Points, planes: Singles) -> Labels:
        """Return the index of each pixel's best column of `planes`."""
        labels = np.empty(-(-len(pixels) // TILE) * TILE, np.uint16)
        label_pixels(pixels.ravel(), _blank_tiles(1, pixels.shape[1]), whole_groups(planes), labels)
        return labels[: len(pixels)]

    def paint(self, pixels: Pixels, palette: Colors, labels: Labels) -> tuple[Pixels, Integers, int]:
        """Return the painted pixels, the count of each label and the summed squared error."""
        painted, counts = np.empty_like(pixels), np.zeros(len(palette), np.int64)
        error = paint_pixels(
            pixels.ravel(),
            np.ascontiguousarray(palette),
            labels,
            painted.ravel(),
            counts,
            axes_of(pixels.shape[1]),
        )
        return painted, counts, error
