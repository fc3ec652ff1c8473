"""The visible error of a picture, as a quadratic form that a sweep can update pixel by pixel.

A colour is eight lanes, which repeat the channels Y, X, B and alpha. In each lane, errors that lie near each
other add up or cancel, which is why dithering appears where it pays:

    error = Σ over lanes, and over pairs of pixels p and q, of  v[p] · v[q] · across^|Δx| · down^|Δy|

Here v is a pixel's error times its gain. An exponential falls off as a running sum does, so all that earlier
pixels add to the cost of the next is a single vector, their *echo*.
"""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.cpu.jit import kernel
from vividq.objective.backends.cpu.simd import load, splat, store
from vividq.objective.perception.planes import F, cones, opponents
from vividq.objective.terms import Array


class Lane(NamedTuple):
    """One way in which an error shows."""

    channel: int
    across: float
    down: float
    keen: float  # The weight of an error that is even over a wide area, while bits are cheap,
    weight: float  # and when they are dear.
    smooth: float  # More weight, where there is no grain.
    scale: int  # The halvings, after the first, at which it feels contrast.
    contrast: float  # The variance of Y that starts to hide it,
    grain: float  # and the fine texture that does.


# Tuned for the fewest bytes at one SSIMULACRA 2 score, with Butteraugli as a guard. `across` and `smooth` of
# the first lanes were set by eye: they cost bytes, and stop streaks in skies and skin.
LANE_TABLE = (
    Lane(0, 0.40, 0.00, 4.0, 3.0, 9.0, 0, 17e-3, 1e-4),
    Lane(1, 0.50, 0.00, 0.7, 1.3, 8.7, 0, 20e-3, 3e-4),
    Lane(2, 0.50, 0.00, 0.7, 1.2, 8.8, 0, 20e-3, 3e-4),
    Lane(3, 0.00, 0.00, 4.0, 3.0, 9.0, 0, 17e-3, 1e-4),
    Lane(0, 0.44, 0.45, 8.0, 7.0, 0.0, 1, 40e-3, 2e-3),
    Lane(1, 0.86, 0.86, 10.0, 8.0, 0.0, 1, 2.2e-3, 4e-4),
    Lane(2, 0.84, 0.84, 16.0, 12.0, 0.0, 1, 2.2e-3, 4e-4),
    Lane(0, 0.74, 0.74, 4.0, 2.6, 0.0, 2, 3e-3, 1e-3),
)
LANES = len(LANE_TABLE)
CHANNELS = np.array([lane.channel for lane in LANE_TABLE])
DECAYS = np.array([[lane.across for lane in LANE_TABLE], [lane.down for lane in LANE_TABLE]], F)
UNIT, FULL_GAIN = 20_000, 800  # A channel's range and a gain of 1, in the whole numbers that are stored.
LEVEL = (UNIT * FULL_GAIN / 255) ** 2  # The error of one pixel that is off by 1/255 in Y.
TINY = F(1e-9)  # Keeps fading sums from becoming denormal, which is slow.


class Emphasis(NamedTuple):
    """What counts for more in one picture than in another."""

    lanes: Array  # Factors on their gains.
    nearness: Array  # The channels' weights where one distance must do.


USUAL_EMPHASIS = Emphasis(np.ones(LANES, F), np.array([1, 0.65, 0.55, 1], F))
# With fewer than its six scales, SSIMULACRA 2 deals its heaviest weights to the finest errors in B.
SMALL_EMPHASIS = Emphasis(np.array([1, 1, 7, 1, 1, 1, 1, 1], F), np.array([1, 0.65, 5, 1], F))


class Band(NamedTuple):
    """The colours and the gains of some rows, in two H×W×8 arrays of uint16."""

    points: Array
    gains: Array


class Inks(NamedTuple):
    """A palette, laid out for a sweep."""

    points: Array  # 257×8. Those of no entry are far off.
    neighbors: Array  # Each entry's nearest, itself first.
    steps: Array  # K×5×neighbours: the way to each in four channels, and its price as a literal.

    @classmethod
    def of(cls, palette: Array, literal_prices: Array, count: int, nearness: Array) -> "Inks":
        """Lay out a K×3 or K×4 palette, with `count` neighbours for each entry: a multiple of 8."""
        size, points = len(palette), np.full((257, LANES), 1e7, F)
        points[:size] = points_of(palette[None])[0]
        ways = points[None, :size, :4] - points[:size, None, :4]
        places = np.arange(min(count, size + -size % 8)) % size
        near = np.argsort(ways**2 @ nearness, kind="stable")[:, places]
        steps = np.dstack([ways[np.arange(size)[:, None], near], literal_prices[near]]).swapaxes(1, 2)
        return cls(points, np.ascontiguousarray(near, np.uint8), np.ascontiguousarray(steps, F))


def points_of(pixels: Array) -> Array:
    """Return H×W×8 lanes. With alpha, a colour is halfway between its looks over black and over white."""
    dark = opponents(cones(pixels, 0.0), 3)
    return _interleaved(dark, opponents(cones(pixels, 255.0), 3) if pixels.shape[2] == 4 else dark)


@kernel
def _interleaved(dark: Array, light: Array) -> Array:
    points, half = np.empty((dark.shape[1], dark.shape[2], LANES), np.uint16), F(UNIT / 2)
    for y in range(dark.shape[1]):
        for x in range(dark.shape[2]):
            luma, alpha = light[0, y, x] + dark[0, y, x], light[0, y, x] - dark[0, y, x]
            channels = luma, light[1, y, x] + dark[1, y, x], light[2, y, x] + dark[2, y, x], alpha
            for lane in range(LANES):
                points[y, x, lane] = np.int32(channels[CHANNELS[lane]] * half)
    return points


@kernel
def slopes(band: Band, labels: Array, entries: Array, aim: float) -> Array:
    """Return, for each entry's lanes, half the error's gradient and then the summed squares of the gains.

    With an `aim` of 0 and not 1 the picture counts as zero, which gives the Hessian times `entries`.
    """
    (height, width), (points, gains) = labels.shape, band
    across, down = load(DECAYS, (0, 0), LANES), load(DECAYS, (1, 0), LANES)
    sums, felt = np.zeros((2, len(entries), LANES), F), np.empty((height, width, LANES), F)
    left = np.empty((width, LANES), F)
    for upwards in range(2):
        columns = np.zeros((width, LANES), F)
        for step in range(height):
            y, echo = height - 1 - step if upwards else step, splat(0, LANES)
            for x in range(width):
                error = load(entries, (labels[y, x], 0), LANES) - load(points, (y, x, 0), LANES) * aim
                column = load(columns, (x, 0), LANES)
                total = error * load(gains, (y, x, 0), LANES) + column + TINY
                store(columns, (x, 0), total * down)
                if upwards:
                    column = total + load(felt, (y, x, 0), LANES)
                    store(left, (x, 0), echo)
                    echo = echo * across + column * across
                store(felt, (y, x, 0), column)
            echo = splat(0, LANES)
            for x in range(width - 1 if upwards else -1, -1, -1):
                echo = echo * across + load(felt, (y, x, 0), LANES)
                gain, slope, mass = load(gains, (y, x, 0), LANES), (0, labels[y, x], 0), (1, labels[y, x], 0)
                store(sums, slope, load(sums, slope, LANES) + (echo + load(left, (x, 0), LANES)) * gain)
                store(sums, mass, load(sums, mass, LANES) + gain * gain)
    return sums
