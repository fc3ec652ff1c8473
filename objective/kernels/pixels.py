"""The passes over every pixel: keys for the histogram, labels, and the painted picture.

`values` is the pixels as one flat array, so that the compiler knows the stride between them.
"""

from typing import Annotated

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from vividq.objective.arrays import (
    Colors,
    Integers,
    Labels,
    Packed,
    Pixels,
    ReadOnly,
    Singles,
    Sums,
)
from vividq.objective.kernels.library import kernel
from vividq.objective.kernels.simd import load, load_strided, splat, store, sum_of_lanes
from vividq.objective.kernels.tiles import GROUP, TILE, Axes, Tiles, assign_tile, enclose
from vividq.objective.terms import ORIGIN

RUN = 256  # This many squared differences of bytes add up to under 2**24, which float32 holds exactly.

# Perceptual spaces need 16 bits.
Points = ReadOnly[Annotated[Pixels, "length"]] | ReadOnly[Annotated[NDArray[np.uint16], "length"]]


@kernel
def morton_keys(
    values: ReadOnly[Annotated[Pixels, "count * dims"]],
    table: Annotated[Packed, "256"],
    keys: Annotated[Packed, "count"],
    axes: Axes,
) -> None:
    """Interleave the bits of each pixel's channels."""
    for i in range(len(keys)):
        key = 0
        for axis in range(len(axes)):
            key |= table[values[uint64(i * len(axes) + axis)]] << axis
        keys[i] = key


@kernel
def accumulate(
    keys: Annotated[Packed, "count", "count > 0"],
    decode: Annotated[Integers, "dims, 256", "dims <= 4"],
    totals: Annotated[Sums, "rows, dims + 1"],
    axes: Axes,
) -> int:
    """Move the distinct ones of sorted `keys` to the front, fill `totals` and return the summed squares.

    ``decode[n, b]`` holds, a byte a channel, the bits that a key has when its byte `n` is `b`.
    """
    dims, running = len(axes), (0, 0, 0, 0)  # A key has at most four channels. Their sums stay in registers.
    row, squares, last = 0, 0, ~keys[0]
    for i in range(len(keys)):
        key = keys[i]
        row += key != last  # A repeat overwrites its row: a branch here would be mispredicted half the time.
        keys[uint64(row - 1)] = last = key
        color = 0
        for byte in range(dims):
            color |= decode[byte, np.uint8(key >> 8 * byte)]
        a, b, c, d = color & 255, color >> 8 & 255, color >> 16 & 255, color >> 24 if dims > 3 else 0
        running = running[0] + a, running[1] + b, running[2] + c, running[3] + d
        squares += a * a + b * b + c * c + d * d
        for axis in range(dims):
            totals[uint64(row), axis] = running[axis]
        totals[uint64(row), dims] = i + 1
    return squares


@kernel
def label_pixels(
    values: Points,
    tile: Tiles,
    planes: Annotated[Singles, "dims + 1, columns", f"columns > 0 and columns % {GROUP} == 0"],
    labels: Annotated[Labels, f"(length // dims + {TILE - 1}) // {TILE} * {TILE}"],
) -> None:
    """Assign runs of pixels through one scratch `tile`: neighbours in a picture are mostly near in colour."""
    dims, pivot = len(tile.axes), 0
    for start in range(0, len(labels), TILE):
        if dims == 3 and (start + TILE) * 3 <= len(values):
            for axis in range(3):
                store(tile.points, (0, axis, 0), load_strided(values, (start * 3 + axis,), TILE, 3) - ORIGIN)
        else:
            for lane in range(min(TILE, len(values) // dims - start)):
                for axis in range(dims):
                    value = values[uint64((start + lane) * dims + axis)]
                    tile.points[0, axis, lane] = np.int32(value - ORIGIN)
        enclose(tile, 0)
        store(labels, (start,), assign_tile(tile, 0, planes, pivot))
        pivot = int(labels[start + TILE - 1])


@kernel
def paint_pixels(
    values: ReadOnly[Annotated[Pixels, "count * dims"]],
    palette: ReadOnly[Annotated[Colors, "colors, dims"]],
    labels: Annotated[Labels, "count"],
    painted: Annotated[Pixels, "count * dims"],
    counts: Annotated[Integers, "colors"],
    axes: Axes,
) -> int:
    """Fill `painted` and the count of each label, and return the summed squared error."""
    for i in range(len(labels)):
        label = labels[i]
        counts[label] += 1
        for axis in range(len(axes)):
            painted[uint64(i * len(axes) + axis)] = palette[label, axis]
    error, whole = 0, len(values) - len(values) % RUN
    for start in range(0, whole, RUN):
        squares = splat(0, TILE)
        for at in range(start, start + RUN, TILE):
            difference = load(painted, (at,), TILE) - load(values, (at,), TILE)
            squares += difference * difference
        error += int(sum_of_lanes(squares))
    for i in range(whole, len(values)):
        error += int(np.int32(painted[i]) - np.int32(values[i])) ** 2
    return error
