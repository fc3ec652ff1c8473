"""Assignment, a tile of neighbouring points at a time.

A point's distance to a centre is linear once |x|^2 is dropped, so the least difference between two
centres over a tile's bounding box is exact and cheap. Every centre that loses to one *pivot* on the
whole box is skipped, and only the few *rivals* left are tried on the points.

`planes` is what `assignment_planes` returns, padded to whole groups with columns that never win.
Indices are cast to unsigned where they are hot, which spares Numba's test for negative ones.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy import uint64

from vividq.objective.arrays import Floats, Integers, Labels, Singles, Sums
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.simd import (
    Vector,
    if_less,
    least_lane,
    less_bits,
    load,
    lowest_bit,
    magnitude,
    splat,
    store,
)
from vividq.objective.terms import ORIGIN

TILE = 32  # Points assigned together: their running minima and labels fill half of AVX2's registers.
GROUP = 16  # Centres tested together against a box.
SLACK = 0.5  # A centre must lose by more than float32's rounding to be skipped, so ties stay exact.

Axes = Annotated[tuple[int, int, int], "dims"] | Annotated[Integers, "dims", "dims > 0"]


def axes_of(dims: int) -> Axes:
    """Return something of length `dims`. A tuple's length is part of its type, so RGB's loops unroll."""
    return (0, 1, 2) if dims == 3 else np.arange(dims, dtype=np.int64)


class Tiles(NamedTuple):
    """Points in groups of `TILE`."""

    points: Annotated[Singles, f"tiles, dims, {TILE}", "tiles > 0"]  # Coordinates less `ORIGIN`.
    boxes: Annotated[Singles, "tiles, 2, dims"]  # Each tile's middle and half-width.
    axes: Axes


def whole_groups(planes: Singles | Floats) -> Singles:
    """Pad planes with columns that never win."""
    rows, colors = planes.shape
    padded = np.zeros((rows, -(-colors // GROUP) * GROUP), np.float32)
    padded[-1], padded[:, :colors] = np.inf, planes
    return padded


@inner
def enclose(tiles: Tiles, tile: int) -> None:
    """Fit a tile's box to its points."""
    for axis in range(len(tiles.axes)):
        values = load(tiles.points, (tile, axis, 0), TILE)
        low, high = least_lane(values), -least_lane(values * -1)
        tiles.boxes[tile, 0, axis], tiles.boxes[tile, 1, axis] = (high + low) / 2, (high - low) / 2


@inner
def contenders(tiles: Tiles, tile: int, planes: Singles, pivot: int, others: Singles, group: int) -> int:
    """Return a bit for each column in a group of `others` that may beat the pivot somewhere in a tile."""
    dims = len(tiles.axes)
    margin = load(others, (dims, group), GROUP) - planes[dims, pivot]
    for axis in range(dims):
        slope = load(others, (axis, group), GROUP) - planes[axis, pivot]
        margin += slope * tiles.boxes[tile, 0, axis]
        margin -= magnitude(slope) * tiles.boxes[tile, 1, axis]
    return less_bits(margin, SLACK)


@inner
def assign_tile(tiles: Tiles, tile: int, planes: Singles, pivot: int) -> Vector:
    """Return the lanes of a tile's labels."""
    dims, columns = len(tiles.axes), planes.shape[1]
    least, labels = splat(np.inf, TILE), splat(0, TILE)
    for word in range(0, columns, 64):
        rivals = 0
        for group in range(word, min(word + 64, columns), GROUP):
            rivals |= contenders(tiles, tile, planes, pivot, planes, group) << (group - word)
        while rivals:
            center = word + lowest_bit(rivals)
            rivals &= rivals - 1
            value = splat(planes[dims, uint64(center)], TILE)
            for axis in range(dims):
                value += load(tiles.points, (tile, axis, 0), TILE) * planes[axis, uint64(center)]
            labels = if_less(value, least, center, labels)
            least = if_less(value, least, value, least)
    return labels


@inner
def _credit(totals: Sums, start: int, stop: int, sums: Sums, cluster: int, sign: int, axes: Axes) -> None:
    """Add a run of cells to a cluster's sums, or take it away."""
    for column in range(len(axes) + 1):
        sums[uint64(cluster), column] += sign * (totals[uint64(stop), column] - totals[uint64(start), column])


@inner
def _disturbed(tiles: Tiles, tile: int, planes: Singles, pivot: int, moved: Singles) -> bool:
    """Tell whether any centre that moved could have held, or could now take, a point of this tile."""
    bits = 0
    for group in range(len(moved)):
        bits |= contenders(tiles, tile, planes, pivot, moved[group], 0)
    return bits != 0


@inner
def reassign(totals: Sums, tiles: Tiles, planes: Singles, moved: Singles, labels: Labels, sums: Sums) -> None:
    """Bring labels and sums up to date, given groups of the old and new planes of the centres that moved."""
    spare, local = len(labels) - 1, len(moved) * GROUP < planes.shape[1]
    for tile in range(spare):
        pivot = labels[tile, TILE // 2]
        if local and not _disturbed(tiles, tile, planes, pivot, moved):
            continue
        old, new = load(labels, (tile, 0), TILE), assign_tile(tiles, tile, planes, pivot)
        store(labels, (spare, 0), old)
        store(labels, (tile, 0), new)
        changed = less_bits(0, magnitude(new - old))
        while changed:
            lane = lowest_bit(changed)
            changed &= changed - 1
            cell = tile * TILE + lane
            if cell < len(totals) - 1:
                _credit(totals, cell, cell + 1, sums, labels[uint64(spare), uint64(lane)], -1, tiles.axes)
                _credit(totals, cell, cell + 1, sums, labels[tile, uint64(lane)], 1, tiles.axes)


@kernel
def load_level(
    totals: Annotated[Sums, "rows, dims + 1", f"tiles == (rows + {TILE} - 2) // {TILE}"],
    tiles: Tiles,
    planes: Annotated[Singles, "dims + 1, columns", f"0 < colors <= columns and columns % {GROUP} == 0"],
    labels: Annotated[Labels, f"tiles + 1, {TILE}"],
    sums: Annotated[Sums, "colors, dims + 1"],
) -> None:
    """Lay a level's cell means out in `tiles` and assign them. `labels` has a spare row at the end."""
    cells, dims = len(totals) - 1, len(tiles.axes)
    run, cluster = 0, 0
    for tile in range(len(tiles.points)):
        first = tile * TILE
        for lane in range(TILE):
            cell = min(first + lane, cells - 1)  # The last cell fills the last tile.
            below, above = uint64(cell), uint64(cell + 1)
            share = 1 / (totals[above, dims] - totals[below, dims])
            for axis in range(dims):
                tiles.points[tile, axis, lane] = (totals[above, axis] - totals[below, axis]) * share - ORIGIN
        enclose(tiles, tile)
        store(labels, (tile, 0), assign_tile(tiles, tile, planes, cluster))
        for lane in range(min(TILE, cells - first)):
            if labels[tile, lane] != cluster:
                _credit(totals, run, first + lane, sums, cluster, 1, tiles.axes)
                run, cluster = first + lane, int(labels[tile, lane])
    _credit(totals, run, cells, sums, cluster, 1, tiles.axes)
