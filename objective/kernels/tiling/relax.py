"""Descent from a set of palettes: each tile takes its best palette, and each palette takes Lloyd's steps.

Only what a change can reach is worked on. A palette that would gain little stays as it is, and a tile is
not tried again in a palette that was far off.
"""

from typing import Annotated, NamedTuple

import numpy as np

from vividq.objective.arrays import Flags, Floats, Integers, Labels, Singles
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.simd import take_ticket
from vividq.objective.kernels.tiling.palettes import (
    SECOND,
    WIDTH,
    Lattice,
    Room,
    Solution,
    Tiles,
    exchange,
    relabel,
    set_planes,
    snap,
    squared_gap,
    tile_error,
)

PATIENCE = 4.0  # Give up when this many more steps like the last few would not reach the threshold.
OVERSHOOT = 0.8  # Real centres go this share of the way past their means, since Lloyd's steps creep.
REACH = 2.0  # A tile is tried again in a palette that had less than this many times its error.


class Descent(NamedTuple):
    """How far a descent goes."""

    steps: int
    tolerance: float  # The least gain for which a palette changes.
    on_lattice: bool  # If so, a palette that Lloyd's steps leave alone also tries exchanges.
    fixed: Annotated[int, "0 <= fixed <= colors"]  # The entries at the start of each palette that never move.
    everywhere: bool  # Whether to start on every palette, and not only on those that differ from the base.


class Batch(NamedTuple):
    """Candidates, which become what they descend to."""

    centers: Annotated[Singles, "batch, palettes, colors, 3"]
    thresholds: Annotated[Floats, "batch"]
    seeds: Annotated[Integers, "batch"]
    scores: Annotated[Floats, "batch"]
    ticket: Annotated[Integers, "1"]  # Threads that share it share the batch.


@inner
def _try_tiles(
    tiles: Tiles, own: Solution, planes: Singles, moved: Flags, reach: float, least: Singles
) -> None:
    """Find the errors in the palettes that moved, of the tiles within `reach`, or of all if that is 0."""
    errors, count = own.errors, len(own.assignment)
    for t in range(count):
        least[t] = errors[own.assignment[t], t] * reach + 1 if reach else np.inf
    for p in range(len(moved)):
        if moved[p]:
            set_planes(own.centers[p], planes[p])
            for t in range(count):
                if errors[p, t] <= least[t]:
                    errors[p, t] = tile_error(tiles.points[t], tiles.squares[t], planes[p])


@inner
def _assign(
    tiles: Tiles,
    own: Solution,
    planes: Singles,
    moved: Flags,
    touched: Flags,
    reach: float,
    least: Singles,
    before: Labels,
) -> float:
    """Bring a solution up to date with its `moved` palettes, mark those `touched`, and return its error."""
    errors, count, total = own.errors, len(own.assignment), 0.0
    _try_tiles(tiles, own, planes, moved, reach, least)
    for t in range(count):
        least[t] = errors[0, t]
    for p in range(1, len(moved)):
        for t in range(count):
            least[t] = min(least[t], errors[p, t])
    for t in range(count):
        old = new = int(own.assignment[t])
        if errors[old, t] > least[t]:
            new = 0
            while errors[new, t] > least[t]:
                new += 1
        if new != old or moved[new]:
            own.assignment[t], touched[old], touched[new] = new, True, True
            relabel(tiles.points[t], planes[new], new * planes.shape[1], own.labels[t], own.sums, before)
        total += least[t]
    return total


@inner
def _step(own: Solution, p: int, lattice: Lattice, how: Descent, targets: Singles) -> float:
    """Move a palette's centres towards their means, if that gains enough. Return the gain."""
    centers, gain, mean = own.centers[p], 0.0, targets[-1]
    for k in range(how.fixed, len(centers)):
        sums, target = own.sums[p * len(centers) + k], targets[k]
        for axis in range(3):
            mean[axis] = target[axis] = sums[axis] / sums[3] if sums[3] > 1e-6 else centers[k, axis]
        gap = squared_gap(centers[k], mean)
        if how.on_lattice and gap:
            snap(lattice, target)
        gain += sums[3] * (gap - squared_gap(target, mean))
    if gain <= how.tolerance:
        return 0.0
    for k in range(how.fixed, len(centers)):
        for axis in range(3):
            beyond = 0 if how.on_lattice else OVERSHOOT * (targets[k, axis] - centers[k, axis])
            centers[k, axis] = targets[k, axis] + beyond
    return gain


@inner
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for at in range(source.size):
        target.flat[at] = source.flat[at]


@kernel
def assign(tiles: Tiles, own: Solution) -> float:
    """Bring a solution up to date with any new centres, and return its error."""
    palettes, colors, _ = own.centers.shape
    planes, every = np.empty((palettes, colors, 4), np.float32), np.ones(palettes, np.bool_)
    least, before = np.empty(len(own.assignment), np.float32), np.empty(WIDTH, np.uint16)
    return _assign(tiles, own, planes, every, every, 0.0, least, before)


@kernel
def snap_all(lattice: Lattice, points: Annotated[Singles, "count, 3"]) -> None:
    """Move points to the lattice."""
    for at in range(len(points)):
        snap(lattice, points[at])


@kernel
def descend(
    tiles: Tiles, base: Solution, lattice: Lattice, how: Descent, batch: Batch, halt: Annotated[Flags, "1"]
) -> None:
    """Descend from each of a batch, which are changed copies of `base`."""
    palettes, colors, _ = base.centers.shape
    errors, assignment = np.empty_like(base.errors), np.empty_like(base.assignment)
    labels, sums = np.empty_like(base.labels), np.empty_like(base.sums)
    planes, targets = np.empty((palettes, colors, 4), np.float32), np.empty((colors + 1, 3), np.float32)
    moved, touched = np.empty(palettes, np.bool_), np.empty(palettes, np.bool_)
    least, before = np.empty(len(assignment), np.float32), np.empty(WIDTH, np.uint16)
    rows = np.empty((SECOND + 1, labels.size * how.on_lattice + colors * WIDTH), np.float32)
    trial = np.empty((1, 4), np.float32)
    room = Room(rows, np.empty(colors, np.int64), np.empty((2, 3), np.float32), trial, np.empty(1, np.int64))
    while not halt[0]:
        i = take_ticket(batch.ticket)
        if i >= len(batch.scores):
            break
        own, room.random[0] = Solution(batch.centers[i], errors, assignment, labels, sums), batch.seeds[i]
        _copy(base.errors, errors)
        _copy(base.assignment, assignment)
        _copy(base.labels, labels)
        _copy(base.sums, sums)
        for p in range(palettes):
            set_planes(own.centers[p], planes[p])
            moved[p], touched[p] = False, how.everywhere
            for k in range(colors):
                moved[p] |= squared_gap(own.centers[p, k], base.centers[p, k]) > 0
        score, slope = _assign(tiles, own, planes, moved, touched, 0.0, least, before), np.inf
        for _ in range(how.steps):
            if halt[0] or score - PATIENCE * slope > batch.thresholds[i]:
                break
            for p in range(palettes):
                moved[p] = touched[p] and (
                    _step(own, p, lattice, how, targets) > 0
                    or (
                        how.on_lattice
                        and exchange(tiles, own, p, planes[p], lattice, how.fixed, how.tolerance, room)
                    )
                )
                touched[p] = False
            if not moved.any():
                break
            last, score = score, _assign(tiles, own, planes, moved, touched, REACH, least, before)
            slope = abs(last - score) if slope == np.inf else 0.5 * (slope + abs(last - score))
        batch.scores[i] = score
