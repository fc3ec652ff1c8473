"""Tiles that share *patterns*: grids of entry numbers, each of which may be flipped and take any palette."""

from typing import Annotated, NamedTuple

import numpy as np

from vividq.objective.arrays import Indices, ReadOnly, Singles
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.simd import less_bits, load, lowest_bit, splat, store, sum_of_lanes
from vividq.objective.kernels.tiling.palettes import WIDTH


class Targets(NamedTuple):
    """The tiles to be matched."""

    points: Annotated[Singles, "tiles, flips, axes, pixels", f"axes >= 3 and pixels % {WIDTH} == 0"]
    weights: Annotated[Singles, "tiles, flips, pixels"]
    floors: Annotated[Singles, "tiles, palettes"]  # A tile's error in a palette, with a pattern of its own.
    likeliest: Annotated[Indices, "tiles"]  # Its best palette, by that.
    size: Annotated[int, "0 < size <= pixels"]  # The pixels of a tile. The rest are 0.
    haste: float  # A match is tried if it may cut the error above the floor by this factor. 1 misses none.


class Choices(NamedTuple):
    """What each tile is painted with."""

    patterns: Annotated[Indices, "tiles"]
    flips: Annotated[Indices, "tiles"]
    palettes: Annotated[Indices, "tiles"]
    errors: Annotated[Singles, "tiles"]


@inner
def _summarize(points: Singles, size: int, summary: Singles) -> None:
    """Write four numbers that no flip changes, and that are no further apart than two tiles' points are.

    They are the lengths of the three means, and of all that is left.
    """
    rest = 0.0
    for axis in range(len(points)):
        total = 0.0
        for at in range(0, points.shape[1], WIDTH):
            values = load(points, (axis, at), WIDTH)
            total, rest = total + sum_of_lanes(values), rest + sum_of_lanes(values * values)
        if axis < 3:
            summary[axis], rest = total / np.sqrt(size), rest - total**2 / size
    summary[3] = np.sqrt(max(rest, 0))


@inner
def _distance(points: Singles, others: Singles) -> float:
    total = splat(0, WIDTH)
    for axis in range(len(points)):
        for at in range(0, points.shape[1], WIDTH):
            gap = load(points, (axis, at), WIDTH) - load(others, (axis, at), WIDTH)
            total += gap * gap
    return float(sum_of_lanes(total))


@inner
def _match_in_palette(
    targets: Targets,
    t: int,
    p: int,
    own: Singles,
    painted: Singles,
    summaries: Singles,
    barred: int,
    best: Choices,
) -> None:
    floor = targets.floors[t, p]
    for at in range(0, summaries.shape[1], WIDTH):
        bound = splat(0, WIDTH)
        for axis in range(4):
            gap = load(summaries, (axis, at), WIDTH) - own[axis]
            bound += gap * gap
        hopeful = less_bits(bound, min(floor + (best.errors[t] - floor) / targets.haste, best.errors[t]))
        while hopeful:
            n = at + lowest_bit(hopeful)
            hopeful &= hopeful - 1
            for flip in range(targets.points.shape[1] if n != barred else 0):
                error = _distance(targets.points[t, flip], painted[n])
                if error < best.errors[t]:
                    best.patterns[t], best.flips[t], best.palettes[t], best.errors[t] = n, flip, p, error


@kernel
def match(
    targets: Targets,
    centers: Annotated[Singles, "palettes, colors, axes"],
    patterns: Annotated[Indices, "count, size"],
    barred: ReadOnly[Annotated[Indices, "tiles"]],
    best: Choices,
) -> None:
    """Replace each tile's choice with the best, if that has less error, but never by its barred pattern."""
    tiles, _, axes, pixels = targets.points.shape
    painted, own = np.zeros((len(patterns), axes, pixels), np.float32), np.empty((tiles + 1, 4), np.float32)
    summaries = np.full((4, (len(patterns) + WIDTH - 1) // WIDTH * WIDTH), np.inf, np.float32)
    for t in range(tiles):
        _summarize(targets.points[t, 0], targets.size, own[t])
    for likeliest in (True, False):  # A tile's likeliest palette goes first, and then rules out most others.
        for p in range(len(centers)):
            for n in range(len(patterns)):
                for axis in range(axes):
                    for pixel in range(targets.size):
                        painted[n, axis, pixel] = centers[p, np.uint64(patterns[n, pixel]), axis]
                _summarize(painted[n], targets.size, own[tiles])
                for axis in range(4):
                    summaries[axis, n] = own[tiles, axis]
            for t in range(tiles):
                if (targets.likeliest[t] == p) == likeliest and targets.floors[t, p] < best.errors[t]:
                    _match_in_palette(targets, t, p, own[t], painted, summaries, barred[t], best)


@kernel
def entry_costs(
    targets: Targets,
    centers: Annotated[Singles, "palettes, colors, axes"],
    chosen: Choices,
    costs: Annotated[Singles, "count, colors, pixels"],
) -> None:
    """Add up the weighted error that each entry would give the tiles of each pattern, at each pixel."""
    for t in range(len(chosen.patterns)):
        points, weights = targets.points[t, chosen.flips[t]], targets.weights[t, chosen.flips[t]]
        for k in range(centers.shape[1]):
            for at in range(0, points.shape[1], WIDTH):
                error = splat(0, WIDTH)
                for axis in range(len(points)):
                    gap = load(points, (axis, at), WIDTH) - centers[chosen.palettes[t], k, axis]
                    error += gap * gap
                place = chosen.patterns[t], k, at
                store(costs, place, load(costs, place, WIDTH) + error * load(weights, (at,), WIDTH))
