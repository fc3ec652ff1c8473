"""The *mix* of a colour: the few palette entries, and their shares, that average to it or as near as can be.

A mix is a convex combination that minimises ``|bias|² + penalty * noise``. The bias leads from the colour to
the mix's average, and the noise is the mean squared distance from the colour to the entries. At a low
penalty, a colour within the palette's convex hull gets the corners of its Delaunay simplex, and any other
gets a near point of the hull: one of its own hue if the palette has that, and else of its own brightness.

Wolfe's method finds it: add the entry that helps most, solve for the best shares, drop any that run out.
"""

from typing import Annotated, NamedTuple

import numpy as np

from vividq.objective.arrays import Floats, Integers, Singles
from vividq.objective.kernels.library import inner
from vividq.objective.kernels.simd import if_less, least_lane, less_bits, load, lowest_bit, splat
from vividq.objective.kernels.tiles import GROUP

AXES = 4  # Brightness, two of hue, and alpha.
LANES = 8  # Those, and then an entry's random coordinates, which only error diffusion uses.
PARTS = AXES + 1  # The most entries in a mix.

HUE_WEIGHT = 1.6  # In the bias, against brightness. It keeps CIELAB's error below that of plain diffusion.
HUE_REACH = 30.0  # Where the bias in hue is larger, saturation loses its weight in favour of brightness.
TURN_REACH = 20.0  # Where it is larger, a turn of the hue gains weight, if the palette has that hue.
MAX_TURN_WEIGHT = 24.0
TOLERANCE = 0.7  # A bias this small cannot be seen, and is worth no more noise.
MIN_GAIN = 0.01  # The fall in noise for which an entry joins. Less could be rounding.
RIDGE = 1e-7  # Keeps the equations solvable when an entry is itself a mix of the others.
MAX_STEPS = 64  # Only rounding errors could use them up.


class Gamut(NamedTuple):
    """The hues that a palette can mix: those whose dot product with both edges is not negative."""

    edges: Annotated[Floats, "2, 2"]
    least_weight: float  # Of saturation in the bias. It is 0 if the hues are too few to be worth keeping.


class Mix(NamedTuple):
    """A mix while it is being found. Only the first few of its entries count."""

    point: Annotated[Floats, f"{AXES}"]  # The colour.
    hue: Annotated[Floats, "2"]  # Its direction from grey. Offsets have their hue along this, and across.
    entries: Annotated[Integers, f"{PARTS + 1}"]
    shares: Annotated[Floats, f"{PARTS + 1}"]
    # From the colour to each entry, and then that offset's squared length.
    offsets: Annotated[Floats, f"{PARTS + 1}, {AXES + 1}"]
    bias: Annotated[Floats, f"{AXES}"]  # From the colour to the average.
    weights: Annotated[Floats, f"{AXES}"]  # Of each axis in the bias.
    probe: Annotated[Singles, f"{AXES}"]
    system: Annotated[Floats, f"{PARTS + 1}, {PARTS + 1}"]
    best: Annotated[Floats, f"{PARTS + 1}"]


def empty_mix() -> Mix:
    """Return room for a mix, and for one entry more that is being tried."""
    room = PARTS + 1
    return Mix(
        point=np.zeros(AXES),
        hue=np.zeros(2),
        entries=np.zeros(room, np.int64),
        shares=np.zeros(room),
        offsets=np.zeros((room, AXES + 1)),
        bias=np.zeros(AXES),
        weights=np.ones(AXES),
        probe=np.zeros(AXES, np.float32),
        system=np.zeros((room, room)),
        best=np.zeros(room),
    )


@inner
def nearest(planes: Singles, point: Singles, by_color: bool) -> int:
    """Return the entry nearest to a point: `by_color` alone, which is quicker, or by alpha too."""
    least, groups = splat(np.inf, GROUP), splat(0, GROUP)
    for group in range(0, planes.shape[1], GROUP):
        value = load(planes, (AXES, group), GROUP)
        for axis in range(3):
            value += load(planes, (axis, group), GROUP) * point[axis]
        if not by_color:
            value += load(planes, (3, group), GROUP) * point[3]
        groups = if_less(value, least, group, groups)
        least = if_less(value, least, value, least)
    lowest = least_lane(least)
    first = least_lane(if_less(lowest, least, np.inf, groups))
    return int(first) + int(lowest_bit(~less_bits(lowest, least) & ~less_bits(first, groups)))


@inner
def aim(mix: Mix) -> None:
    """Find the hue of a mix's point."""
    chroma = np.sqrt(mix.point[1] ** 2 + mix.point[2] ** 2)
    mix.hue[0], mix.hue[1] = (mix.point[1] / chroma, mix.point[2] / chroma) if chroma > 1 else (1.0, 0.0)


@inner
def enter(mix: Mix, place: int, points: Singles, entry: int, share: float) -> None:
    """Put an entry at a place in a mix."""
    mix.entries[place], mix.shares[place], square = entry, share, 0.0
    for axis in range(AXES):
        offset = mix.offsets[place, axis] = points[entry, axis] - mix.point[axis]
        square += offset**2
    mix.offsets[place, AXES] = square
    a, b = mix.offsets[place, 1], mix.offsets[place, 2]
    mix.offsets[place, 1] = a * mix.hue[0] + b * mix.hue[1]
    mix.offsets[place, 2] = b * mix.hue[0] - a * mix.hue[1]


@inner
def _solve(mix: Mix, count: int, penalty: float) -> None:
    """Find the `best` shares that sum to 1, negative or not. The last entry takes what the others leave."""
    last, offsets, system, best = count - 1, mix.offsets, mix.system, mix.best
    for i in range(last):
        system[i, last] = penalty * (offsets[last, AXES] - offsets[i, AXES]) / 2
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
def _balance(mix: Mix, count: int, penalty: float) -> int:
    """Move the shares to their best, dropping each entry whose share runs out. Return how many are left."""
    while True:
        _solve(mix, count, penalty)
        step, dropped = 1.0, -1
        for i in range(count):
            if mix.best[i] < 0 and mix.shares[i] < step * (mix.shares[i] - mix.best[i]):
                step, dropped = mix.shares[i] / (mix.shares[i] - mix.best[i]), i
        for i in range(count):
            mix.shares[i] += step * (mix.best[i] - mix.shares[i])
        if dropped < 0:
            return count
        count -= 1
        mix.entries[dropped], mix.shares[dropped] = mix.entries[count], mix.shares[count]
        for axis in range(AXES + 1):
            mix.offsets[dropped, axis] = mix.offsets[count, axis]


@inner
def _improve(mix: Mix, count: int, points: Singles, planes: Singles, penalty: float) -> int:
    """Add entries to a mix of `count`, for as long as they help. Return how many it then has."""
    for _ in range(MAX_STEPS):
        if count:
            count = _balance(mix, count, penalty)
        for axis in range(AXES):
            mix.bias[axis] = 0
            for i in range(count):
                mix.bias[axis] += mix.shares[i] * mix.offsets[i, axis]
            mix.probe[axis] = mix.point[axis] - mix.bias[axis] * mix.weights[axis] / penalty
        along, across = mix.bias[1] * mix.weights[1] / penalty, mix.bias[2] * mix.weights[2] / penalty
        mix.probe[1] = mix.point[1] - along * mix.hue[0] + across * mix.hue[1]
        mix.probe[2] = mix.point[2] - along * mix.hue[1] - across * mix.hue[0]
        # The objective falls most steeply towards the entry that is nearest to the probe.
        enter(mix, count, points, nearest(planes, mix.probe, mix.point[3] == 255), 0.0)
        gain = mix.offsets[0, AXES] - mix.offsets[count, AXES]
        for axis in range(AXES):
            pull = mix.bias[axis] * mix.weights[axis] / penalty
            gain += 2 * pull * (mix.offsets[0, axis] - mix.offsets[count, axis])
        if count == PARTS or (count and gain < MIN_GAIN):
            break
        count += 1
    return count


@inner
def find_mix(
    mix: Mix, count: int, points: Singles, planes: Singles, gamut: Gamut, penalty: float, least_penalty: float
) -> tuple[int, float]:
    """Make a mix of `count` entries, or none, the best. Return the number of entries, and the squared bias.

    A large bias leads to a second try, with a lower penalty and less weight on saturation.
    """
    bias, hue_bias, has_hue = 0.0, 0.0, gamut.least_weight > 0
    for edge in range(2):
        has_hue &= gamut.edges[edge, 0] * mix.hue[0] + gamut.edges[edge, 1] * mix.hue[1] >= 0
    for _ in range(2):
        excess = 1 + (hue_bias / HUE_REACH**2) ** 2
        mix.weights[1] = max(HUE_WEIGHT / excess, gamut.least_weight)
        # The hue of a colour that is nearly grey is worth no specks.
        turn = HUE_WEIGHT * (1 + min(hue_bias, (mix.point[1] ** 2 + mix.point[2] ** 2) / 4) / TURN_REACH**2)
        mix.weights[2] = min(turn, MAX_TURN_WEIGHT) if has_hue else mix.weights[1]
        count = _improve(mix, count, points, planes, penalty)
        hue_bias = mix.bias[1] ** 2 + mix.bias[2] ** 2
        bias = mix.bias[0] ** 2 + hue_bias + mix.bias[3] ** 2
        if bias < TOLERANCE**2 or (penalty <= least_penalty and hue_bias < (HUE_REACH / 3) ** 2):
            break
        penalty = max(penalty * (TOLERANCE**2 / bias) ** 2, least_penalty)
    return count, bias
