"""One palette and its tiles: their errors and labels, and the exchange of an entry for a better colour."""

from typing import Annotated, NamedTuple

import numpy as np

from vividq.objective.arrays import Floats, Integers, Labels, Singles
from vividq.objective.kernels.library import inner
from vividq.objective.kernels.simd import (
    Vector,
    if_less,
    less_bits,
    load,
    lowest_bit,
    splat,
    store,
    sum_of_lanes,
)

WIDTH = 32  # Pixels in a vector.
X, Y, Z, WEIGHT, FIRST, SECOND = range(6)  # The last two are products with the two nearest planes.
TRIALS = 32  # Colours that one exchange considers.


class Tiles(NamedTuple):
    """A picture's distinct tiles. Pixels that are transparent, or only fill a vector, have no weight."""

    points: Annotated[Singles, "tiles, 4, pixels", f"tiles > 0 and pixels % {WIDTH} == 0"]
    squares: Annotated[Singles, "tiles"]  # Σ weight·|point|².


class Lattice(NamedTuple):
    """The points that an entry may take. With no table they are RGB levels, less 128."""

    tops: Annotated[Integers, "3"]  # Each channel's highest level.
    spacing: float  # About the distance between neighbours.
    table: Annotated[Singles, "reds, greens, blues, 3"]


class Solution(NamedTuple):
    """Palettes, and all that follows from them."""

    centers: Annotated[Singles, "palettes, colors, 3", "colors > 0 and palettes > 0"]
    errors: Annotated[Singles, "palettes, tiles"]  # Of each tile in each palette.
    assignment: Annotated[Labels, "tiles"]
    labels: Annotated[Labels, "tiles, pixels"]  # Each pixel's entry, counted through all palettes.
    sums: Annotated[Floats, "palettes * colors, 4"]  # Of each entry's weighted points, and of their weights.


@inner
def random_share(state: Integers) -> float:
    """Return the next of a sequence of numbers from 0 to below 1 (Park and Miller's)."""
    state[0] = state[0] * 48271 % 2147483647
    return float(state[0] / 2147483647)


@inner
def squared_gap(a: Singles, b: Singles) -> float:
    """Return the squared distance between two points."""
    return float((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@inner
def snap(lattice: Lattice, point: Singles) -> None:
    """Move a point to the lattice's nearest. A table is searched in ever shorter strides."""
    tops, table = lattice.tops, lattice.table
    if len(table) == 0:
        for axis in range(3):
            level = int(min(max(point[axis] + 128.0, 0.0), 255.0) * tops[axis] / 255 + 0.5)
            point[axis] = int(level * 255 / tops[axis] + 0.5) - 128
        return
    red, green, blue, stride, least = tops[0] // 2, tops[1] // 2, tops[2] // 2, tops[1] // 4 + 1, np.inf
    while stride > 0:
        before, middle = least, (red, green, blue)
        for step in range(27):
            r = min(max(middle[0] + stride * (step % 3 - 1), 0), tops[0])
            g = min(max(middle[1] + stride * (step // 3 % 3 - 1), 0), tops[1])
            b = min(max(middle[2] + stride * (step // 9 - 1), 0), tops[2])
            gap = squared_gap(table[r, g, b], point)
            if gap < least:
                least, red, green, blue = gap, r, g, b
        if stride > 1 or least == before:
            stride //= 2
    for axis in range(3):
        point[axis] = table[red, green, blue, axis]


@inner
def set_planes(centers: Singles, planes: Singles) -> None:
    """Write −2c and |c|² for each centre c. Their product with (x, 1) is |x − c|² − |x|²."""
    for k in range(len(centers)):
        planes[k, 3] = centers[k, 0] ** 2 + centers[k, 1] ** 2 + centers[k, 2] ** 2
        for axis in range(3):
            planes[k, axis] = -2 * centers[k, axis]


@inner
def _axes(points: Singles, at: int) -> tuple[Vector, Vector, Vector]:
    return load(points, (X, at), WIDTH), load(points, (Y, at), WIDTH), load(points, (Z, at), WIDTH)


@inner
def _product(axes: tuple[Vector, Vector, Vector], planes: Singles, k: int) -> Vector:
    return axes[0] * planes[k, 0] + planes[k, 3] + axes[1] * planes[k, 1] + axes[2] * planes[k, 2]


@inner
def tile_error(points: Singles, square: float, planes: Singles) -> float:
    """Return a tile's weighted squared error in a palette."""
    total = splat(0, WIDTH)
    for at in range(0, points.shape[1], WIDTH):
        axes, least = _axes(points, at), splat(np.inf, WIDTH)
        for k in range(len(planes)):
            value = _product(axes, planes, k)
            least = if_less(value, least, value, least)
        total += least * load(points, (WEIGHT, at), WIDTH)
    return float(max(sum_of_lanes(total) + square, 0))


@inner
def relabel(
    points: Singles, planes: Singles, first: int, labels: Labels, sums: Floats, before: Labels
) -> None:
    """Give a tile's pixels their nearest entries, numbered from `first`, and bring `sums` up to date."""
    for at in range(0, points.shape[1], WIDTH):
        axes, least, entry = _axes(points, at), splat(np.inf, WIDTH), splat(0, WIDTH)
        for k in range(len(planes)):
            value = _product(axes, planes, k)
            entry = if_less(value, least, np.int32(k), entry)
            least = if_less(value, least, value, least)
        entry, old = entry + first, load(labels, (at,), WIDTH)
        changed = less_bits(entry, old) | less_bits(old, entry)
        store(before, (0,), old)
        store(labels, (at,), entry)
        while changed:
            lane = np.uint64(lowest_bit(changed))
            changed &= changed - 1
            pixel = np.uint64(at) + lane
            weight, left, joined = np.float64(points[WEIGHT, pixel]), before[lane], labels[pixel]
            for axis in range(4):
                part = weight * points[axis, pixel] if axis < 3 else weight
                sums[left, axis] -= part
                sums[joined, axis] += part


@inner
def _sort_pixels(tiles: Tiles, own: Solution, p: int, rows: Singles, ends: Integers) -> None:
    """Copy a palette's pixels to `rows`, entry after entry. Each entry fills whole vectors, up to its end."""
    colors, at = len(ends), 0
    ends[:] = 0
    for t in range(len(own.assignment)):
        for pixel in range(own.labels.shape[1] if own.assignment[t] == p else 0):
            ends[np.uint64(own.labels[t, pixel] - p * colors)] += 1
    for k in range(colors):
        ends[k], at = at, at + (ends[k] + WIDTH - 1) // WIDTH * WIDTH
        for row in range(WEIGHT + 1 if at else 0):
            store(rows, (row, at - WIDTH), splat(0, WIDTH))
    for t in range(len(own.assignment)):
        for pixel in range(own.labels.shape[1] if own.assignment[t] == p else 0):
            entry = np.uint64(own.labels[t, pixel] - p * colors)
            place = np.uint64(ends[entry])
            ends[entry] += 1
            for row in range(WEIGHT + 1):
                rows[row, place] = tiles.points[t, row, pixel]
    for k in range(colors):
        ends[k] = (ends[k] + WIDTH - 1) // WIDTH * WIDTH


@inner
def _two_nearest(rows: Singles, count: int, planes: Singles) -> None:
    for at in range(0, count, WIDTH):
        axes, least, second = _axes(rows, at), splat(1e9, WIDTH), splat(1e9, WIDTH)
        for k in range(len(planes)):
            value = _product(axes, planes, k)
            larger = if_less(least, value, value, least)
            second, least = if_less(larger, second, larger, second), if_less(value, least, value, least)
        store(rows, (FIRST, at), least)
        store(rows, (SECOND, at), second)


@inner
def _best_exchange(rows: Singles, ends: Integers, trial: Singles, fixed: int) -> tuple[float, int]:
    """Return the change in error if a colour, given as planes, takes the place of the best entry for it."""
    gain, least, entry = splat(0, WIDTH), np.inf, 0
    for k in range(len(ends)):
        loss = splat(0, WIDTH)
        for at in range(ends[k - 1] if k else 0, ends[k], WIDTH):
            value, weight = _product(_axes(rows, at), trial, 0), load(rows, (WEIGHT, at), WIDTH)
            first, second = load(rows, (FIRST, at), WIDTH), load(rows, (SECOND, at), WIDTH)
            beside = if_less(value, first, value, first)
            gain += (beside - first) * weight
            loss += (if_less(value, second, value, second) - beside) * weight
        total = sum_of_lanes(loss)
        if k >= fixed and total < least:
            least, entry = total, k
    return sum_of_lanes(gain) + least, entry


class Room(NamedTuple):
    """What an exchange works in."""

    rows: Singles
    ends: Integers
    color: Singles
    trial: Singles
    random: Integers


@inner
def exchange(
    tiles: Tiles,
    own: Solution,
    p: int,
    planes: Singles,
    lattice: Lattice,
    fixed: int,
    least_gain: float,
    room: Room,
) -> bool:
    """Try lattice points near a palette's pixels in place of its entries. Tell whether one was taken.

    As in FastPAM, one pass with each pixel's two nearest entries prices a colour in the place of every entry.
    """
    rows, ends, color, trial, random = room
    _sort_pixels(tiles, own, p, rows, ends)
    _two_nearest(rows, ends[-1], planes)
    best, entry = -least_gain, -1
    for _ in range(TRIALS if ends[-1] else 0):
        worst, pixel = -1.0, 0
        for _ in range(1 + int(4 * random_share(random))):
            other = int(random_share(random) * ends[-1])  # The worst of a few pixels.
            error = rows[FIRST, other] + rows[X, other] ** 2 + rows[Y, other] ** 2 + rows[Z, other] ** 2
            if error * rows[WEIGHT, other] > worst:
                worst, pixel = error * rows[WEIGHT, other], other
        for axis in range(3):
            color[0, axis] = rows[axis, pixel] + 0.5 * lattice.spacing * (random_share(random) - 0.5)
        snap(lattice, color[0])
        set_planes(color[:1], trial)
        change, k = _best_exchange(rows, ends, trial, fixed)
        if change < best:
            best, entry = change, k
            for axis in range(3):
                color[1, axis] = color[0, axis]
    for axis in range(3 if entry >= 0 else 0):
        own.centers[p, entry, axis] = color[1, axis]
    return entry >= 0
