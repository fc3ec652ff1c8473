"""Lloyd's steps on a batch of palettes. The closed forms are those of objective/terms.py, as loops."""

from typing import Annotated, NamedTuple

import numpy as np

from vividq.objective.arrays import Centers, Flags, Floats, Integers, Labels, Singles, Sums
from vividq.objective.backends.protocol import Relaxation, Relaxed
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.simd import take_ticket
from vividq.objective.kernels.tiles import GROUP, TILE, Axes, Tiles, reassign
from vividq.objective.terms import ORIGIN, Terms


class Assignment(NamedTuple):
    """A palette and the clusters that it draws on one level."""

    centers: Annotated[Centers, "colors, dims"]
    planes: Annotated[Singles, "dims + 1, columns", f"colors <= columns and columns % {GROUP} == 0"]
    labels: Annotated[Labels, f"tiles + 1, {TILE}"]
    sums: Annotated[Sums, "colors, dims + 1"]


@inner
def _copy(source: Singles | Labels | Sums, target: Singles | Labels | Sums) -> None:
    """Copy a contiguous array. Slice assignment is slow both to compile and to run."""
    for i in range(source.size):
        target.flat[i] = source.flat[i]


@inner
def _corner(value: float) -> float:
    return 255.0 if value > 127.5 else 0.0


@inner
def _cost(centers: Centers, k: int, axes: Axes) -> float:
    squared = 0.0
    for axis in range(len(axes)):
        squared += (centers[k, axis] - _corner(centers[k, axis])) ** 2
    return float(np.sqrt(squared))


@inner
def _squared_gap(a: Centers, b: Centers, k: int, axes: Axes) -> float:
    squared = 0.0
    for axis in range(len(axes)):
        squared += (a[k, axis] - b[k, axis]) ** 2
    return squared


@inner
def _best_cap(terms: Terms, sums: Sums, distances: Floats) -> float:
    """Find the cap by Newton's method, which ends exactly on a piecewise linear function."""
    cap = terms.least_cap
    while True:
        mass, moment = 0.0, -terms.cap_mass
        for k in range(len(terms.fixed), len(sums)):
            count = sums[k, -1] * (distances[k] - terms.pull > cap)
            mass += count
            moment += count * (distances[k] - terms.pull)
        if not moment / mass > cap:
            return cap
        cap = moment / mass


@inner
def _fit(terms: Terms, sums: Sums, targets: Centers, distances: Floats, axes: Axes) -> float:
    """Write the clusters' best centres to `targets` and return their score."""
    total = terms.squares
    for k in range(len(sums)):
        share = 1 / max(sums[k, -1], 1)
        for axis in range(len(axes)):
            targets[k, axis] = sums[k, axis] * share
            total -= targets[k, axis] * sums[k, axis]
    for k in range(len(terms.fixed)):
        total += sums[k, -1] * (
            _squared_gap(targets, terms.fixed, k, axes) + 2 * terms.pull * _cost(terms.fixed, k, axes)
        )
        for axis in range(len(axes)):
            targets[k, axis] = terms.fixed[k, axis]
    if terms.pull or terms.cap_mass:
        for k in range(len(sums)):
            distances[k] = _cost(targets, k, axes)
        cap = _best_cap(terms, sums, distances) if terms.cap_mass else 1e9
        total += 2 * terms.cap_mass * cap
        for k in range(len(terms.fixed), len(sums)):
            cost = min(max(distances[k] - terms.pull, 0.0), cap)
            total += sums[k, -1] * ((distances[k] - cost) ** 2 + 2 * terms.pull * cost)
            shrink = cost / max(distances[k], 1e-9)
            for axis in range(len(axes)):
                corner = _corner(targets[k, axis])
                targets[k, axis] = corner + (targets[k, axis] - corner) * shrink
    return terms.scale * total


@inner
def _move(own: Assignment, k: int, pull: float, moved: Singles, count: int, axes: Axes) -> int:
    """Bring centre `k`'s plane up to date, list the old and the new one in `moved`, and count them."""
    dims, group, column = len(axes), count // GROUP, count % GROUP
    if column == 0:
        for spare in range(GROUP):
            moved[group, dims, spare] = np.inf
    offset = 2 * pull * _cost(own.centers, k, axes) if pull else 0.0
    for axis in range(dims):
        shifted = own.centers[k, axis] - ORIGIN
        offset += shifted**2
        moved[group, axis, column] = own.planes[axis, k]
        moved[group, axis, column + 1] = own.planes[axis, k] = -2 * shifted
    moved[group, dims, column] = own.planes[dims, k]
    moved[group, dims, column + 1] = own.planes[dims, k] = offset
    return count + 2


@inner
def _advance(
    own: Assignment,
    targets: Centers,
    behind: Centers,
    terms: Terms,
    how: Relaxation,
    moved: Singles,
    axes: Axes,
) -> int:
    """Move the centres that have enough to gain to their targets, and on, away from `behind`."""
    count = 0
    for k in range(len(targets)):
        if terms.scale * own.sums[k, -1] * _squared_gap(targets, own.centers, k, axes) > how.tolerance:
            for axis in range(len(axes)):
                own.centers[k, axis] = targets[k, axis] + how.momentum * (targets[k, axis] - behind[k, axis])
            count = _move(own, k, terms.pull, moved, count, axes)
    return count


@kernel
def relax_batch(
    totals: Annotated[Sums, "rows, dims + 1"],
    tiles: Tiles,
    base: Assignment,
    terms: Terms,
    how: Relaxation,
    thresholds: Annotated[Floats, "batch"],
    out: Relaxed,
    halt: Annotated[Flags, "1"],
    ticket: Annotated[Integers, "1"],
) -> tuple[Annotated[Singles, "dims + 1, columns"], Annotated[Labels, f"tiles + 1, {TILE}"]]:
    """Relax `out.centers` in place, and return the last one's planes and labels.

    Threads that share a `ticket` share the batch. Each palette's result is the same whoever takes it.
    """
    (colors, dims), axes = base.centers.shape, tiles.axes
    planes, labels = np.empty(base.planes.shape, np.float32), np.empty(base.labels.shape, np.uint16)
    moved = np.zeros((2 * colors // GROUP + 1, dims + 1, GROUP), np.float32)
    targets, previous, distances = np.empty((colors, dims)), np.empty((colors, dims)), np.empty(colors)
    while not halt[0]:
        i = take_ticket(ticket)
        if i >= len(thresholds):
            break
        own = Assignment(out.centers[i], planes, labels, out.sums[i])
        _copy(base.planes, planes)
        _copy(base.labels, labels)
        _copy(base.sums, own.sums)
        count, score = 0, np.inf
        for k in range(colors):
            if _squared_gap(own.centers, base.centers, k, axes):
                count = _move(own, k, terms.pull, moved, count, axes)
        for step in range(1, how.steps + 1):
            reassign(totals, tiles, planes, moved[: (count + GROUP - 1) // GROUP], labels, own.sums)
            previous, targets = targets, previous
            before, score = score, _fit(terms, own.sums, targets, distances, axes)
            gain = before - score
            if step == how.steps or halt[0] or score - how.patience * abs(gain) > thresholds[i]:
                break
            behind = previous if step > 1 and gain > 0 else targets  # Momentum restarts after a setback.
            count = _advance(own, targets, behind, terms, how, moved, axes)
            if not count:
                break
        out.scores[i] = score
    return planes, labels
