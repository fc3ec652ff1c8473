"""One row of a band: the error that reaches it from above, and the best literal for each of its pixels."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from vividq.objective.arrays import Bytes, Integers, Labels, Singles
from vividq.objective.kernels.library import inner
from vividq.objective.kernels.perception.distortion import CHANNELS, LANES, Band, Lanes
from vividq.objective.kernels.perception.match_finder import END, HOLD
from vividq.objective.kernels.simd import Vector, if_less, least_lane, load, magnitude, splat, store

FREE, FLAT, HELD = 0, 1, 2  # A pixel may take any label; it has an exact entry; or it keeps its last colour.
_PLACES = np.arange(HOLD, dtype=float32)


class PaletteTables(NamedTuple):
    """A palette for a parse.

    Points, literal costs and limits have two versions: 0 for translucent pixels, 1 for opaque.
    """

    # Those that may not be taken are far off.
    points: Annotated[Singles, f"2, labels, {LANES}", f"labels > {END}"]
    # Each entry's nearest, itself first.
    neighbors: Annotated[Bytes, "entries, neighbors", "neighbors % 8 == 0"]
    # The neighbours' four channels, and twice their costs as literals.
    planes: Annotated[Singles, "entries, 6, neighbors"]
    limits: Annotated[Singles, f"2, {LANES}"]  # The greatest errors, unless the nearest entry's are greater.


class Row(NamedTuple):
    """What is known of a row's pixels, and room for what is worked out."""

    start: int  # Its place in the history.
    band: Band
    palette: PaletteTables
    indices: NDArray[np.uint32]
    gains: Lanes
    slack: Singles
    previous: Labels  # Each pixel's label in the frame before, or `END` if it may not be held.
    kinds: Bytes
    nearest: Labels  # The nearest entry, or the label that a pixel must take.
    above: Singles  # The error that is carried down to each pixel.
    provisional: Labels  # The labels that literals alone would give, by which matches are looked up.
    tokens: Integers  # For each pixel, the last source and the length of the best token that ends there.
    terms: Singles


class Pixel(NamedTuple):
    """What the cost of a label at one pixel depends on."""

    point: Vector
    gain: Vector
    limit: Vector
    above: Vector
    decay: Vector
    opaque: uint64
    previous: uint64


@inner
def pixel_at(row: Row, x: int) -> Pixel:
    """Load a pixel."""
    index = row.indices[uint64(x)]
    point = load(row.band.points, (index, 0), LANES)
    opaque = uint64(row.band.points[index, 0] == row.band.points[index, 3])
    limit = load(row.palette.limits, (opaque, 0), LANES) * row.slack[uint64(x)]
    least = magnitude(load(row.palette.points, (0, row.nearest[uint64(x)], 0), LANES) - point) + 1
    limit = if_less(limit, least, least, limit)
    return Pixel(
        point,
        load(row.gains, (x, 0), LANES),
        limit,
        load(row.above, (x, 0), LANES),
        load(row.band.decays, (0, 0), LANES),
        opaque,
        uint64(row.previous[uint64(x)]),
    )


@inner
def difference(row: Row, pixel: Pixel, label: int) -> Vector:
    """Return a label's point less the pixel's."""
    shown = pixel.previous if label == HOLD else uint64(label)
    return load(row.palette.points, (pixel.opaque, shown, 0), LANES) - pixel.point


@inner
def best_literal(row: Row, x: int, pixel: Pixel, carried: Vector) -> int:
    """Choose among the nearest entry's neighbours. Up to the limit, a channel's cost is a parabola."""
    nearest, planes, terms = row.nearest[uint64(x)], row.palette.planes, row.terms
    store(terms, (0, 0), pixel.gain * pixel.gain)
    store(terms, (1, 0), pixel.gain * (pixel.above + carried) * 2)
    store(terms, (2, 0), pixel.point)
    store(terms, (3, 0), pixel.limit)
    best, place = splat(np.inf, 8), splat(0, 8)
    for at in range(0, planes.shape[2], 8):
        cost = load(planes, (nearest, uint64(CHANNELS) + pixel.opaque, at), 8)
        for channel in range(CHANNELS):
            error = load(planes, (nearest, channel, at), 8) - terms[2, channel]
            square, linear = (
                terms[0, channel] + terms[0, channel + CHANNELS],
                terms[1, channel] + terms[1, channel + CHANNELS],
            )
            cost = if_less(
                terms[3, channel], magnitude(error), np.inf, cost + error * (error * square + linear)
            )
        place, best = if_less(cost, best, load(_PLACES, (at,), 8), place), if_less(cost, best, cost, best)
    label: int = row.palette.neighbors[
        nearest, np.uint32(least_lane(if_less(least_lane(best), best, END, place)))
    ]
    return label


@inner
def prepare_row(row: Row, columns: Singles) -> None:
    """Spread the error that comes down the `columns` along the row, and pick provisional labels."""
    decay, carried = load(row.band.decays, (0, 0), LANES), splat(0, LANES)
    for x in range(len(columns) - 1, -1, -1):
        store(row.above, (x, 0), carried)
        carried = carried * decay + load(columns, (x, 0), LANES) * decay
    carried = splat(0, LANES)
    for x in range(len(columns)):
        carried = carried * decay + load(columns, (x, 0), LANES)
        store(row.above, (x, 0), load(row.above, (x, 0), LANES) + carried)
        row.provisional[x] = HOLD if row.kinds[x] == HELD else row.nearest[x]
        if row.kinds[x] == FREE:
            row.provisional[x] = best_literal(row, x, pixel_at(row, x), splat(0, LANES))
