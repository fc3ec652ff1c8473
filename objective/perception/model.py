"""The visible error of a picture, as a quadratic form that a sweep can update pixel by pixel.

A colour is eight lanes. Four are Y, X, B and alpha, judged pixel by pixel. The others repeat Y, X and B, and
let errors that lie near each other add up or cancel, which is why dithering appears where it pays:

    error = Σ over lanes and pairs of pixels p, q of  v[p] · v[q] · decay ^ (|Δx| + |Δy|)

Here v is a pixel's error times its gain, which is lower where texture hides it. An exponential falls off as
a running sum does, so all that the pixels before one add to its cost is a single vector.
"""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.cpu.jit import kernel
from vividq.objective.backends.cpu.simd import load, splat, store
from vividq.objective.perception.planes import F, blurred, cones, halved, opponents
from vividq.objective.terms import Array

LANES = 8
CHANNELS = np.array([0, 1, 2, 3, 0, 1, 2, 0])  # Of each lane.
# Tuned for the fewest bytes at one SSIMULACRA 2 score, with Butteraugli as a guard. The first lanes' decays
# across and their smoothness were set by eye: they cost some bytes, and stop streaks in skies and skin.
DECAYS = np.array(
    [[0.4, 0.5, 0.5, 0, 0.46, 0.87, 0.85, 0.76], [0, 0, 0, 0, 0.48, 0.87, 0.85, 0.76]], F
)  # Across, and down.
WEIGHTS = np.array([3.2, 1.3, 1.2, 2, 5, 8.7, 12, 2.5])  # Of an error that is even over a wide area.
SMOOTH = np.array([2.7, 6.7, 7.3, 2.7, 0, 0, 0, 0], F)  # That many times more where there is no grain at all,
SMOOTH_GRAIN = F(1.5e-5)  # and half of that at this grain.
MASK_SCALES = (0, 0, 0, 0, 1, 1, 1, 2)  # The halvings, after the first, at which a lane feels contrast.
CONTRASTS = (
    np.array([13, 20, 20, 13, 0.7, 2.8, 2.8, 0.6], F) / 1000
)  # The variance that starts to hide error,
GRAINS = np.array([1.4, 3.2, 3.2, 1.4, 10, 2.6, 2.6, 10], F) / 10_000  # and the fine texture that does.
BRIGHTNESS = np.array([0.5, 0, 0, 0.5, 0.5, 0, 0, 0.5], F)
POWERS = np.full(8, 0.5, F)
UNIT, FULL_GAIN = 20_000, 800  # A channel's range and a gain of 1, in the whole numbers that are stored.
LEVEL = (UNIT * FULL_GAIN / 255) ** 2  # The error of one pixel that is off by 1/255 in Y.
OPAQUE_GAIN = 65_535  # On the alpha of an opaque pixel, so that no translucent entry tempts it.
NEIGHBORS = 32  # The entries around a pixel's guide that may be its literal.
NEARNESS = np.array([1, 0.5, 0.4, 1], F)  # The channels' weights where one distance must do.
TINY = F(1e-9)  # Keeps fading sums from becoming denormal, which is slow.


class Band(NamedTuple):
    """Some rows of a picture as the eye takes them, in two H×W×8 arrays of uint16."""

    points: Array
    gains: Array

    @classmethod
    def of(cls, pixels: Array, importance: Array | None = None) -> "Band":
        """Model H×W pixels, whose errors count in proportion to `importance`."""
        gains = _gains(opponents(cones(pixels, 128), 1))
        gains = (
            gains.view("V16")
            .repeat(2, 0)
            .repeat(2, 1)[: len(pixels), : pixels.shape[1]]
            .copy()
            .view(np.uint16)
        )
        if importance is not None:
            np.multiply(gains, np.sqrt(importance)[..., None], out=gains, casting="unsafe")
        if pixels.shape[2] == 4:
            gains[pixels[..., 3] == 255, 3] = OPAQUE_GAIN
        return cls(points_of(pixels), gains)


class Inks(NamedTuple):
    """A palette, laid out for a sweep."""

    points: Array  # 257×8. Those of no entry are far off.
    neighbors: Array  # Each entry's nearest, itself first.
    steps: Array  # K×5×neighbours: the way to each in four channels, and its price as a literal.
    decays: Array

    @classmethod
    def of(cls, palette: Array, literal_prices: Array, count: int = NEIGHBORS) -> "Inks":
        """Lay out a K×3 or K×4 palette, with `count` neighbours for each entry: a multiple of 8."""
        size, points = len(palette), np.full((257, LANES), 1e7, F)
        points[:size] = points_of(palette[None])[0]
        ways = points[None, :size, :4] - points[:size, None, :4]
        places = np.arange(min(count, size + -size % 8)) % size
        near = np.argsort(ways**2 @ NEARNESS, kind="stable")[:, places]
        steps = np.dstack([ways[np.arange(size)[:, None], near], literal_prices[near]]).swapaxes(1, 2)
        return cls(points, np.ascontiguousarray(near, np.uint8), np.ascontiguousarray(steps, F), DECAYS)


def points_of(pixels: Array) -> Array:
    """Return H×W×8 lanes. With alpha, a colour is halfway between its looks over black and over white."""
    dark = opponents(cones(pixels, 0), 3)
    return _interleaved(dark, opponents(cones(pixels, 255), 3) if pixels.shape[2] == 4 else dark)


def _gains(luma: Array) -> Array:
    """Return the gains of each block of 2×2 pixels, given a 1×H×W plane of Y."""

    def mean(plane: Array) -> Array:
        return np.asarray(blurred(plane) / blurred(np.ones_like(plane[:1])))

    # Roots keep a lone edge from passing for texture.
    grain = np.square(np.square(mean(halved(np.sqrt(np.abs(luma - mean(luma[0]))))[0])))
    variances = []
    for scale in range(max(MASK_SCALES) + 1):
        luma = halved(luma)
        level = mean(luma[0])
        if not scale:
            bright = (level + F(0.145)) / F(0.6)
        variance = np.abs(mean(luma[0] ** 2) - level**2)
        variances.append(variance.repeat(2**scale, 0).repeat(2**scale, 1)[: len(grain), : grain.shape[1]])
    gains = np.empty((*grain.shape, LANES), np.uint16)
    peaks = (FULL_GAIN * np.sqrt(WEIGHTS * ((1 - DECAYS) / (1 + DECAYS)).prod(axis=0))).astype(F)
    for lane, scale in enumerate(MASK_SCALES):
        masking = 1 + variances[scale] / CONTRASTS[lane] + grain / GRAINS[lane]
        gains[..., lane] = (
            peaks[lane]
            * masking ** (-POWERS[lane] / 2)
            * bright ** (BRIGHTNESS[lane] / 2)
            * np.sqrt(1 + SMOOTH[lane] / (1 + grain / SMOOTH_GRAIN))
        )
    return gains


@kernel
def _interleaved(dark: Array, light: Array) -> Array:
    points, half = np.empty((dark.shape[1], dark.shape[2], LANES), np.uint16), F(UNIT / 2)
    for y in range(dark.shape[1]):
        for x in range(dark.shape[2]):
            luma = np.int32((light[0, y, x] + dark[0, y, x]) * half)
            red, blue = (
                np.int32((light[1, y, x] + dark[1, y, x]) * half),
                np.int32((light[2, y, x] + dark[2, y, x]) * half),
            )
            values = luma, red, blue, np.int32((light[0, y, x] - dark[0, y, x]) * half)
            for lane in range(LANES):
                points[y, x, lane] = values[CHANNELS[lane]]
    return points


@kernel
def slopes(band: Band, labels: Array, entries: Array, aim: float, decays: Array) -> tuple[Array, Array]:
    """Return half the error's gradient for each entry's lanes, and their summed squares of gains.

    With an `aim` of 0 and not 1 the picture counts as zero, which gives the Hessian times `entries`.
    """
    (height, width), (points, gains) = labels.shape, band
    decay, fall, sums = (
        load(decays, (0, 0), LANES),
        load(decays, (1, 0), LANES),
        np.zeros((len(entries), LANES), F),
    )
    masses = np.zeros_like(sums)
    felt, column = np.empty((height, width, LANES), F), np.zeros((width, LANES), F)
    row, left = np.empty((width, LANES), F), np.empty((width, LANES), F)
    for upwards in range(2):
        column[:] = 0
        for step in range(height):
            y = height - 1 - step if upwards else step
            behind = splat(0, LANES)
            for x in range(width):
                error = load(entries, (labels[y, x], 0), LANES) - load(points, (y, x, 0), LANES) * aim
                total = error * load(gains, (y, x, 0), LANES) + load(column, (x, 0), LANES) + TINY
                if upwards:
                    both = total + load(felt, (y, x, 0), LANES)
                    store(row, (x, 0), both)
                    store(left, (x, 0), behind)
                    behind = (behind + both) * decay
                else:
                    store(felt, (y, x, 0), load(column, (x, 0), LANES))
                store(column, (x, 0), total * fall)
            ahead = splat(0, LANES)
            for x in range(width - 1 if upwards else -1, -1, -1):
                ahead = ahead * decay + load(row, (x, 0), LANES)
                gain, at = load(gains, (y, x, 0), LANES), (labels[y, x], 0)
                store(sums, at, load(sums, at, LANES) + (ahead + load(left, (x, 0), LANES)) * gain)
                store(masses, at, load(masses, at, LANES) + gain * gain)
    return sums, masses
