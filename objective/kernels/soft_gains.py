"""Smoothed gains of many candidate centres, in float32. They steer the multipliers and prove nothing.

A point's *surplus* at a candidate is its multiplier less its price there. With `planes` as in tiles.py
that is its height less a linear function. The kink where the surplus turns positive is rounded off.

`tiles` is (tiles, 6, TILE): the coordinates less `ORIGIN`, the surcharge rate, the height and the weight.
`planes` has a fifth row, of the costs on which that rate is paid. Each tile has a box and a column of
`anchors`: the plane of a centre that suits it, by comparison with which others are skipped.
"""

from typing import Annotated

import numpy as np
from numpy import uint64

from vividq.objective.arrays import Floats, Singles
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
    sum_of_lanes,
)
from vividq.objective.kernels.tiles import GROUP, TILE

RATE, HEIGHT, WEIGHT = 3, 4, 5  # Rows of a tile.
WORD = 64  # Candidates tested together; `planes` is padded to a multiple of it.


@inner
def _rows(tiles: Singles, tile: int) -> tuple[Vector, ...]:
    """Load a tile once, so that it stays in registers."""
    x, y, z = (
        load(tiles, (tile, 0, 0), TILE),
        load(tiles, (tile, 1, 0), TILE),
        load(tiles, (tile, 2, 0), TILE),
    )
    return x, y, z, load(tiles, (tile, RATE, 0), TILE), load(tiles, (tile, HEIGHT, 0), TILE)


@inner
def _surplus(rows: tuple[Vector, ...], planes: Singles, column: int) -> Vector:
    (x, y, z, rate, height), at = rows, uint64(column)
    return (
        height
        - planes[3, at]
        - x * planes[0, at]
        - y * planes[1, at]
        - z * planes[2, at]
        - rate * planes[4, at]
    )


@inner
def _in_reach(boxes: Singles, anchors: Singles, tile: int, best: float, planes: Singles, word: int) -> int:
    """Return a bit for each candidate that may be within `best` of a tile's anchor somewhere in its box."""
    bits = 0
    for group in range(0, WORD, GROUP):
        margin = load(planes, (3, word + group), GROUP) - anchors[3, tile]
        for axis in range(3):
            slope = load(planes, (axis, word + group), GROUP) - anchors[axis, tile]
            margin += slope * boxes[tile, 0, axis]
            margin -= magnitude(slope) * boxes[tile, 1, axis]
        bits |= less_bits(margin, best) << group
    return bits


@inner
def _clamp(value: Vector, most: float) -> Vector:
    value = if_less(0, value, value, 0)
    return if_less(value, most, value, most)


@kernel
def soft_gains(
    tiles: Annotated[Singles, f"count, 6, {TILE}"],
    boxes: Annotated[Singles, "count, 2, 3"],
    anchors: Annotated[Singles, "5, count"],
    widths: Annotated[Singles, "count"],
    planes: Annotated[Singles, "5, columns", f"columns % {WORD} == 0"],
) -> Annotated[Floats, "columns"]:
    """Return each candidate's weighted sum of positive surpluses. A tile's kink is rounded over its width."""
    gains = np.zeros(planes.shape[1])
    for tile in range(len(tiles)):
        rows = _rows(tiles, tile)
        best, width = -least_lane(_surplus(rows, anchors, tile) * -1), widths[tile]
        weights = load(tiles, (tile, WEIGHT, 0), TILE) * (1 / width)
        for word in range(0, len(gains), WORD):
            bits = _in_reach(boxes, anchors, tile, best, planes, word)
            while bits:
                column, bits = word + lowest_bit(bits), bits & bits - 1
                surplus = _surplus(rows, planes, column)
                ramp = _clamp(surplus, width)
                gains[uint64(column)] += sum_of_lanes(weights * ramp * (surplus - ramp * 0.5))
    return gains


@kernel
def soft_cover(
    tiles: Annotated[Singles, f"count, 6, {TILE}"],
    boxes: Annotated[Singles, "count, 2, 3"],
    anchors: Annotated[Singles, "5, count"],
    widths: Annotated[Singles, "count"],
    planes: Annotated[Singles, "5, columns", f"columns % {WORD} == 0"],
    shares: Annotated[Singles, "live", f"live <= columns < live + {WORD}"],
) -> Annotated[Singles, f"count, {TILE}"]:
    """Return, for each point, the sum of the `shares` of the candidates at which it gains."""
    cover = np.empty((len(tiles), TILE), np.float32)
    for tile in range(len(tiles)):
        rows = _rows(tiles, tile)
        best, width = -least_lane(_surplus(rows, anchors, tile) * -1), widths[tile]
        total = splat(0, TILE)
        for word in range(0, planes.shape[1], WORD):
            bits = _in_reach(boxes, anchors, tile, best, planes, word)
            while bits:
                column, bits = word + lowest_bit(bits), bits & bits - 1
                total += _clamp(_surplus(rows, planes, column), width) * shares[uint64(column)]
        store(cover, (tile, 0), total * (1 / width))
    return cover
