"""Dithering with any palette. Each pixel depends on others or on many tries, so it is always compiled."""

from collections.abc import Callable

import numpy as np

from vividq.objective.backends.cpu.jit import inner, kernel
from vividq.objective.backends.cpu.simd import if_less, least_lane, less_bits, load, lowest_bit, splat
from vividq.objective.backends.cpu.tiles import GROUP, whole_groups
from vividq.objective.terms import ORIGIN, Array, assignment_planes

BAYER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
# Error that a palette cannot make good would pile up without end, and come out as specks. So what a
# pixel owes is bounded, on each axis, by this share of the spacing of the entries.
MOST_DEBT = 0.6


@inner
def _nearest(planes: Array, point: Array) -> int:
    dims, least, groups = len(point), splat(np.inf, GROUP), splat(0, GROUP)
    for group in range(0, planes.shape[1], GROUP):
        value = load(planes, (dims, group), GROUP)
        for axis in range(dims):
            value += load(planes, (axis, group), GROUP) * point[axis]
        groups = if_less(value, least, group, groups)
        least = if_less(value, least, value, least)
    lowest = least_lane(least)
    first = least_lane(if_less(lowest, least, np.inf, groups))
    return int(first) + int(lowest_bit(~less_bits(lowest, least) & ~less_bits(first, groups)))


@inner
def _choose(point: Array, debt: Array, planes: Array, entries: Array, bound: float, wanted: Array) -> int:
    """Return the entry nearest to a point plus its debt, and leave in `debt` what is still owed."""
    for axis in range(len(point)):
        wanted[axis] = point[axis] + min(max(debt[axis], -bound), bound)
    label = _nearest(planes, wanted)
    for axis in range(len(point)):
        debt[axis] = wanted[axis] - entries[label, axis]
    return label


@kernel
def diffuse(
    points: Array,
    rules: Array,
    planes: Array,
    entries: Array,
    bound: float,
    top: int,
    debts: Array,
    labels: Array,
) -> None:
    """Floyd and Steinberg's error diffusion, along rows in alternate directions. `debts` carries it on."""
    height, width, dims = points.shape
    wanted = np.empty(dims, np.float32)
    for y in range(height):
        here, below, ahead = debts[(top + y) % 2], debts[(top + y + 1) % 2], 1 - (top + y) % 2 * 2
        below[:] = 0
        for step in range(width):
            x = step if ahead > 0 else width - 1 - step
            if rules[y, x] < 0:
                continue
            labels[y, x] = _choose(points[y, x], here[x + 1], planes[rules[y, x]], entries, bound, wanted)
            for axis in range(dims):
                share = here[x + 1, axis] / 16
                here[x + 1 + ahead, axis] += 7 * share
                below[x + 1 - ahead, axis] += 3 * share
                below[x + 1, axis] += 5 * share
                below[x + 1 + ahead, axis] += share


@kernel
def pattern(
    points: Array,
    rules: Array,
    planes: Array,
    entries: Array,
    bound: float,
    top: int,
    ranks: Array,
    labels: Array,
) -> None:
    """Find for each pixel 16 entries that average to it, and let its place in Bayer's matrix pick by rank."""
    height, width, dims = points.shape
    wanted, debt, mix = np.empty(dims, np.float32), np.empty(dims, np.float32), np.empty(BAYER.size, np.int64)
    for y in range(height):
        for x in range(width):
            if rules[y, x] < 0:
                continue
            debt[:] = 0
            for count in range(BAYER.size):
                label, place = _choose(points[y, x], debt, planes[rules[y, x]], entries, bound, wanted), count
                while place and ranks[mix[place - 1]] > ranks[label]:
                    mix[place] = mix[place - 1]
                    place -= 1
                mix[place] = label
            labels[y, x] = mix[BAYER[(top + y) % 4, x % 4]]


def _spacing(entries: Array) -> float:
    """Return the root mean square of the distances from each distinct entry to its nearest neighbour."""
    distinct = np.unique(entries, axis=0)
    squares = (distinct**2).sum(axis=1)
    gaps = squares[:, None] - 2 * distinct @ distinct.T + squares
    np.fill_diagonal(gaps, gaps.max())
    return float(np.sqrt(gaps.min(axis=1).clip(0).mean()))


class Ditherer:
    """Dithers one picture, some whole rows at a time from the top."""

    def __init__(self, entries: Array, opaque: Array, lightness: Array, width: int, method: str) -> None:
        """`entries` are the palette's points, and `opaque` lists those that an opaque pixel may take."""
        self.planes = np.array([whole_groups(assignment_planes(entries, 0))] * 2)
        if len(opaque):
            self.planes[1, -1, np.setdiff1d(np.arange(len(entries)), opaque)] = np.inf
        self.entries, self.width, self.top = entries.astype(np.float32, order="C") - ORIGIN, width, 0
        self.bound = MOST_DEBT * _spacing(self.entries)
        self.kernel: Callable[..., None]
        self.kernel, self.state = pattern, lightness.argsort(kind="stable").argsort()
        if method == "floyd-steinberg":
            self.kernel, self.state = diffuse, np.zeros((2, width + 2, entries.shape[1]), np.float32)

    def mix(self, points: Array, settled: Array, opaque: Array, labels: Array) -> None:
        """Change the flat `labels` of the next rows, except where they are `settled`."""
        rows = points.reshape(-1, self.width, points.shape[1]).astype(np.float32, order="C") - ORIGIN
        rules = np.where(settled, -1, opaque).astype(np.int8).reshape(-1, self.width)  # Which planes, if any.
        self.kernel(
            rows,
            rules,
            self.planes,
            self.entries,
            self.bound,
            self.top,
            self.state,
            labels.reshape(rules.shape),
        )
        self.top += len(rows)
