"""The visible error of a picture, as a quadratic form that a parse can update pixel by pixel.

A colour is a point with four channels: Y over black, X, B, and Y over white. Its eight lanes hold these
twice, once for fine errors and once for coarse ones. In each lane, errors that lie near each other add up or
cancel, which is why dithering appears where it pays:

    distortion = Σ over lanes, and over pairs of pixels p and q, of  v[p] · v[q] · across^|Δx| · down^|Δy|

Here v is a pixel's error times its gain. An exponential decay is a running sum, so all that earlier pixels
add to the cost of the next is one vector, the *carried error*.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy import float32, uint16, uint32, uint64
from numpy.typing import NDArray

from vividq.objective.arrays import Bytes, Labels, Packed, ReadOnly, Singles
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.perception.xyb import Y_OFFSET, cone_light, xyb
from vividq.objective.kernels.simd import Vector, if_less, load, splat, store

Lanes: TypeAlias = NDArray[uint16]  # Points or gains in fixed point. The last axis has `LANES`.

CHANNELS, LANES = 4, 8
UNIT = 50_000  # A channel's range, in the whole numbers that are stored.
TINY = float32(1e-9)  # Keeps decaying sums from becoming denormal, which is slow.
CACHE_BITS = 16
GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, for multiplicative hashing.


class Band(NamedTuple):
    """Some rows of a picture, as the distortion model sees them."""

    colors: Annotated[Packed, "colors"]  # Those of its pixels. A few may be listed twice.
    points: Annotated[Lanes, f"colors, {LANES}"]  # Of each colour.
    indices: Annotated[NDArray[uint32], "height, width"]  # Each pixel's place among the colours.
    gains: Annotated[Lanes, f"height, width, {LANES}"]  # Of each pixel.
    slack: Annotated[Singles, "height, width"]  # A factor on each pixel's error limit.
    decays: Annotated[Singles, f"2, {LANES}"]  # Of each lane, across and then down.


@inner
def hashed(key: uint64, bits: int) -> uint64:
    """Return a number of so many bits."""
    return uint64(key) * uint64(GOLDEN) >> uint64(64 - bits)


@kernel
def index_colors(
    pixels: ReadOnly[Annotated[Packed, "height, width", "height > 0 and width > 0"]],
) -> tuple[Annotated[Packed, "colors"], Annotated[NDArray[uint32], "height, width"]]:
    """List the colours, and give each pixel's place in the list. One that left the cache is listed again."""
    colors, indices = np.empty(pixels.size + 1, uint32), np.empty(pixels.shape, uint32)
    cache, count = np.zeros(1 << CACHE_BITS, uint32), 1
    colors[0] = pixels[0, 0]
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            slot = hashed(pixels[y, x], CACHE_BITS)
            if colors[cache[slot]] != pixels[y, x]:
                colors[count], cache[slot] = pixels[y, x], count
                count += 1
            indices[y, x] = cache[slot]
    return colors[:count], indices


@kernel
def points_of(colors: ReadOnly[Annotated[Packed, "colors"]]) -> Annotated[Lanes, f"colors, {LANES}"]:
    """Return each colour's point. X and B are halfway between their values over black and over white."""
    points = np.empty((len(colors), LANES), uint16)
    for n, color in enumerate(colors):
        dark = light = xyb(*cone_light(color, float32(0)))
        if color >> 24 < 255:
            light = xyb(*cone_light(color, float32(255)))
        channels = dark[1], float32(0.5) * (dark[0] + light[0]), float32(0.5) * (dark[2] + light[2]), light[1]
        for lane in range(LANES):
            points[n, lane] = np.int32(channels[lane % CHANNELS] * float32(UNIT))
    return points


@kernel
def block_statistics(
    points: Annotated[Lanes, f"colors, {LANES}"], indices: Annotated[NDArray[uint32], "height, width"]
) -> Annotated[Singles, "2, down, across"]:
    """Return the means of blocks of 2×2: of Y, and of its squared difference from its four neighbours."""
    height, width = indices.shape
    luma, blocks = (
        np.empty((height, width + 3), float32),
        np.zeros((2, (height + 1) // 2, (width + 1) // 2), float32),
    )
    for y in range(height):
        for x in range(width):
            luma[y, x + 1] = (
                float32(points[indices[y, x], 0]) + float32(points[indices[y, x], 3])
            ) * float32(0.5 / UNIT)
        luma[y, 0], luma[y, -2], luma[y, -1] = luma[y, 1], luma[y, width], luma[y, width]
    for y in range(2 * blocks.shape[1]):
        above, row, below = luma[max(y - 1, 0)], luma[min(y, height - 1)], luma[min(y + 1, height - 1)]
        means, energies = blocks[0, y >> 1], blocks[1, y >> 1]
        for x in range(len(means)):
            left, right = row[2 * x + 1], row[2 * x + 2]
            first = left - float32(0.25) * (row[2 * x] + right + above[2 * x + 1] + below[2 * x + 1])
            second = right - float32(0.25) * (left + row[2 * x + 3] + above[2 * x + 2] + below[2 * x + 2])
            means[x] += float32(0.25) * (left + right)
            energies[x] += float32(0.25) * (first * first + second * second)
    return blocks


@kernel
def count_repeats(
    pixels: ReadOnly[Annotated[Packed, "height, width"]], window: int
) -> Annotated[Bytes, "height * width"]:
    """Count how often each pixel recurs later with the same neighbours, within `window` of the last time."""
    height, width = pixels.shape
    repeats = np.zeros(height * width, np.uint8)
    keys, places = np.zeros(1 << CACHE_BITS, uint64), np.zeros(1 << CACHE_BITS, uint32)
    for y in range(height - 1, -1, -1):
        row = pixels[y]
        for x in range(width - 1, -1, -1):
            left, right = uint64(row[max(x - 1, 0)]), uint64(row[min(x + 1, width - 1)])
            if left == row[x] == right:
                continue
            key = (
                (left << uint64(32) | row[x]) * uint64(GOLDEN)
                + (right << uint64(29))
                + row[min(x + 2, width - 1)]
            )
            slot = hashed(key, CACHE_BITS)
            if keys[slot] == key and places[slot] < y * width + x + window:
                repeats[y * width + x] = min(repeats[places[slot]] + 1, 255)
            keys[slot], places[slot] = key, y * width + x
    return repeats


@kernel
def pixel_gains(
    points: Annotated[Lanes, f"colors, {LANES}"],
    indices: Annotated[NDArray[uint32], "height, width"],
    blocks: Annotated[Singles, "4, (height + 1) // 2, (width + 1) // 2"],
    lanes: Annotated[Singles, f"3, {LANES}"],
    scales: Annotated[Singles, "height, width"],
    solid: float32,
) -> tuple[
    Annotated[Lanes, f"height, width, {LANES}"],
    Annotated[Singles, "height, width"],
    Annotated[Singles, "colors"],
]:
    """Return each pixel's gains and slack, and how much each colour matters.

    `blocks` has four maps for blocks of 2×2: fine sensitivity; coarse sensitivity; the latter over the local
    slope of light against Y; and the slack. `lanes` has each lane's share of the first
    three. The third is multiplied by the pixel's own slope, since wide areas mix in linear light. A colour
    counts `solid` more where it repeats the pixel beside or above it, since its errors then add up.
    """
    slack, (height, width) = np.empty(indices.shape, float32), indices.shape
    gains, weights = np.empty((*indices.shape, LANES), uint16), np.zeros(len(points), float32)
    for y in range(height):
        fine, coarse, mixed = blocks[0, y >> 1], blocks[1, y >> 1], blocks[2, y >> 1]
        for x in range(width):
            index, block = indices[y, x], x >> 1
            dark, light = points[index, 0], points[index, 3]
            response = (float32(dark) + float32(light)) * float32(0.5 / UNIT) + Y_OFFSET
            gain = load(lanes, (0, 0), LANES) * fine[block] + load(lanes, (1, 0), LANES) * coarse[block]
            gain = (gain + load(lanes, (2, 0), LANES) * (mixed[block] * response * response)) * scales[y, x]
            store(gains, (y, x, 0), if_less(gain, 65_535, gain, 65_535))
            across, down = index == indices[y, max(x - 1, 0)], index == indices[max(y - 1, 0), x]
            weights[index] += (coarse[block] * scales[y, x]) ** 2 * (1 + solid * across) * (1 + solid * down)
            slack[y, x] = blocks[3, y >> 1, block]
    return gains, slack, weights


@kernel
def blurred(plane: Annotated[Singles, "height, width", "width > 0"]) -> Annotated[Singles, "height, width"]:
    """Blur with a binomial filter of seven taps. Edges are repeated."""
    height, width = plane.shape
    result, line = np.empty_like(plane), np.empty(width + 6, float32)
    for y in range(height):
        a, b, c, d = plane[max(y - 3, 0)], plane[max(y - 2, 0)], plane[max(y - 1, 0)], plane[y]
        e, f, g = plane[min(y + 1, height - 1)], plane[min(y + 2, height - 1)], plane[min(y + 3, height - 1)]
        middle, row = line[3:], result[y]
        for x in range(width):
            middle[x] = _binomial(a[x] + g[x], b[x] + f[x], c[x] + e[x], d[x])
        for x in range(3):
            line[x], middle[width + x] = middle[0], middle[width - 1]
        for x in range(width):
            row[x] = _binomial(
                line[x] + line[x + 6], line[x + 1] + line[x + 5], line[x + 2] + line[x + 4], line[x + 3]
            )
    return result


@inner
def _binomial(third: float32, second: float32, first: float32, middle: float32) -> float32:
    return (third + float32(6) * second + float32(15) * first + float32(20) * middle) * float32(1 / 64)


@kernel
def entry_sums(
    band: Band, labels: Annotated[Labels, "height, width"], entries: Annotated[Singles, f"size, {LANES}"]
) -> Annotated[Singles, f"size, 3, {LANES}"]:
    """Return for each entry half the distortion's gradient, its gains' summed squares and its pixel count."""
    height, width = labels.shape
    across, down = load(band.decays, (0, 0), LANES), load(band.decays, (1, 0), LANES)
    sums, vertical = np.zeros((len(entries), 3, LANES), float32), np.empty((height, width, LANES), float32)
    columns, left = np.zeros((2, width, LANES), float32), np.empty((width, LANES), float32)
    for y in range(height):
        for x in range(width):
            column = load(columns, (0, x, 0), LANES)
            store(vertical, (y, x, 0), column)
            store(columns, (0, x, 0), (column + _error(band, labels, entries, y, x)) * down + TINY)
    for y in range(height - 1, -1, -1):
        carried = splat(0, LANES)
        for x in range(width):
            column = load(columns, (1, x, 0), LANES) + _error(band, labels, entries, y, x)
            store(columns, (1, x, 0), column * down + TINY)
            column += load(vertical, (y, x, 0), LANES)
            store(vertical, (y, x, 0), column)
            store(left, (x, 0), carried)
            carried = carried * across + column * across
        carried = splat(0, LANES)
        for x in range(width - 1, -1, -1):
            carried = carried * across + load(vertical, (y, x, 0), LANES)
            label, gain = labels[y, x], load(band.gains, (y, x, 0), LANES)
            slope = (carried + load(left, (x, 0), LANES)) * gain
            store(sums, (label, 0, 0), load(sums, (label, 0, 0), LANES) + slope)
            store(sums, (label, 1, 0), load(sums, (label, 1, 0), LANES) + gain * gain)
            sums[label, 2, 0] += 1
    return sums


@inner
def _error(band: Band, labels: Labels, entries: Singles, y: int, x: int) -> Vector:
    point = load(band.points, (band.indices[y, x], 0), LANES)
    return (load(entries, (labels[y, x], 0), LANES) - point) * load(band.gains, (y, x, 0), LANES)
