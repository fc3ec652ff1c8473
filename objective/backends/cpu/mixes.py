"""The *mix* of a colour: the few palette entries, and their shares, that average to it or as near as can be.

A mix minimises ``miss + price * grain``. The miss is the squared distance from its average to the colour, and
the grain is the mean squared distance from its entries to the colour. At a low price, a colour within the
palette's convex hull gets the corners of its Delaunay simplex, and any other gets the hull's nearest point.

Wolfe's method finds it: add the entry that helps most, solve for the best shares, drop any that run out.
"""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.cpu.jit import inner
from vividq.objective.backends.cpu.simd import if_less, least_lane, less_bits, load, lowest_bit, splat
from vividq.objective.backends.cpu.tiles import GROUP
from vividq.objective.terms import Array

AXES = 4  # Brightness, two of hue, and alpha.
LANES = 8  # Those, and then an entry's tag, which only diffusion heeds.
PARTS = AXES + 1  # The most entries in a mix.

HUE_WEIGHT = 1.6  # In the miss, against brightness. It keeps CIELAB's error below that of plain diffusion.
HUE_REACH = 30.0  # A hue that is missed by more than this is given up, in favour of the brightness.
TOLERANCE = 0.7  # A miss this short cannot be seen, and is worth no more grain.
LEAST_GAIN = 0.01  # In grain, for an entry to join. Less could be rounding.
RIDGE = 1e-7  # Keeps the equations solvable when an entry is itself a mix of the others.
MOST_STEPS = 64  # Only rounding errors could use them up.


class Mix(NamedTuple):
    """A mix while it is being found. Only the first few of its entries count."""

    point: Array  # The colour.
    entries: Array
    shares: Array
    offsets: Array  # From the colour to each entry, and then that offset's squared length.
    miss: Array  # From the colour to the average.
    weights: Array  # Of each axis in the miss.
    probe: Array
    system: Array
    best: Array


def blank_mix() -> Mix:
    """Return room for a mix, and for one entry more that is being tried."""
    room = PARTS + 1
    return Mix(
        point=np.zeros(AXES),
        entries=np.zeros(room, np.int64),
        shares=np.zeros(room),
        offsets=np.zeros((room, AXES + 1)),
        miss=np.zeros(AXES),
        weights=np.ones(AXES),
        probe=np.zeros(LANES, np.float32),
        system=np.zeros((room, room)),
        best=np.zeros(room),
    )


@inner
def nearest(planes: Array, point: Array, by_color: bool) -> int:
    """Return the entry nearest to a point: `by_color` alone, which is quicker, or in all its lanes."""
    least, groups = splat(np.inf, GROUP), splat(0, GROUP)
    for group in range(0, planes.shape[1], GROUP):
        value = load(planes, (LANES, group), GROUP)
        for axis in range(3):
            value += load(planes, (axis, group), GROUP) * point[axis]
        if not by_color:
            for axis in range(3, LANES):
                value += load(planes, (axis, group), GROUP) * point[axis]
        groups = if_less(value, least, group, groups)
        least = if_less(value, least, value, least)
    lowest = least_lane(least)
    first = least_lane(if_less(lowest, least, np.inf, groups))
    return int(first) + int(lowest_bit(~less_bits(lowest, least) & ~less_bits(first, groups)))


@inner
def enter(mix: Mix, place: int, points: Array, entry: int, share: float) -> None:
    """Put an entry at a place in a mix."""
    mix.entries[place], mix.shares[place], square = entry, share, 0.0
    for axis in range(AXES):
        offset = mix.offsets[place, axis] = points[entry, axis] - mix.point[axis]
        square += offset**2
    mix.offsets[place, AXES] = square


@inner
def _solve(mix: Mix, count: int, price: float) -> None:
    """Find the `best` shares that sum to 1, negative or not. The last entry takes what the others leave."""
    last, offsets, system, best = count - 1, mix.offsets, mix.system, mix.best
    for i in range(last):
        system[i, last] = price * (offsets[last, AXES] - offsets[i, AXES]) / 2
        for j in range(i, last):
            system[i, j] = RIDGE * (i == j)
        for axis in range(AXES):
            edge = mix.weights[axis] * (offsets[i, axis] - offsets[last, axis])
            system[i, last] -= edge * offsets[last, axis]
            for j in range(i, last):
                system[i, j] += edge * (offsets[j, axis] - offsets[last, axis])
    for i in range(last):  # Gaussian elimination, in the upper half of a symmetric matrix.
        system[i, i] = 1 / system[i, i]
        for j in range(i + 1, last):
            for k in range(j, count):
                system[j, k] -= system[i, j] * system[i, i] * system[i, k]
    best[last] = 1
    for i in range(last - 1, -1, -1):
        for j in range(i + 1, last):
            system[i, last] -= system[i, j] * best[j]
        best[i] = system[i, last] * system[i, i]
        best[last] -= best[i]


@inner
def _balance(mix: Mix, count: int, price: float) -> int:
    """Move the shares to their best, dropping each entry whose share runs out. Return how many are left."""
    while True:
        _solve(mix, count, price)
        reach, spent = 1.0, -1
        for i in range(count):
            if mix.best[i] < 0 and mix.shares[i] < reach * (mix.shares[i] - mix.best[i]):
                reach, spent = mix.shares[i] / (mix.shares[i] - mix.best[i]), i
        for i in range(count):
            mix.shares[i] += reach * (mix.best[i] - mix.shares[i])
        if spent < 0:
            return count
        count -= 1
        mix.entries[spent], mix.shares[spent] = mix.entries[count], mix.shares[count]
        for axis in range(AXES + 1):
            mix.offsets[spent, axis] = mix.offsets[count, axis]


@inner
def _improve(mix: Mix, count: int, points: Array, planes: Array, price: float) -> int:
    """Add entries to a mix of `count`, for as long as they help. Return how many it then has."""
    for _ in range(MOST_STEPS):
        if count:
            count = _balance(mix, count, price)
        for axis in range(AXES):
            mix.miss[axis] = 0
            for i in range(count):
                mix.miss[axis] += mix.shares[i] * mix.offsets[i, axis]
            mix.probe[axis] = mix.point[axis] - mix.miss[axis] * mix.weights[axis] / price
        # The objective falls most steeply towards the entry that is nearest to the probe.
        enter(mix, count, points, nearest(planes, mix.probe, mix.point[3] == 255), 0.0)
        gain = mix.offsets[0, AXES] - mix.offsets[count, AXES]
        for axis in range(AXES):
            pull = mix.miss[axis] * mix.weights[axis] / price
            gain += 2 * pull * (mix.offsets[0, axis] - mix.offsets[count, axis])
        if count == PARTS or (count and gain < LEAST_GAIN):
            break
        count += 1
    return count


@inner
def find_mix(
    mix: Mix, count: int, points: Array, planes: Array, price: float, least_price: float
) -> tuple[int, float]:
    """Make a mix of `count` entries, or none, the best. Return the number of entries, and the squared miss.

    What a first try misses sets the terms of a second: a lower price, and less weight for a hopeless hue.
    """
    miss, hue_miss = 0.0, 0.0
    for _ in range(2):
        mix.weights[1] = mix.weights[2] = HUE_WEIGHT / (1 + (hue_miss / HUE_REACH**2) ** 2)
        count = _improve(mix, count, points, planes, price)
        hue_miss = mix.miss[1] ** 2 + mix.miss[2] ** 2
        miss = mix.miss[0] ** 2 + hue_miss + mix.miss[3] ** 2
        if miss < TOLERANCE**2 or (price <= least_price and hue_miss < (HUE_REACH / 3) ** 2):
            break
        price = max(price * (TOLERANCE**2 / miss) ** 2, least_price)
    return count, miss
