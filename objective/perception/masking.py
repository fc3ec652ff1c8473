"""How plainly an error shows at each place: texture and contrast hide it, and smoothness gives it away."""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.cpu.jit import kernel
from vividq.objective.backends.cpu.simd import if_less, load, store
from vividq.objective.perception.model import DECAYS, FULL_GAIN, LANE_TABLE, LANES, UNIT, Band, points_of
from vividq.objective.perception.planes import F, blurred, cones, halved, opponents
from vividq.objective.terms import Array

MASKING_POWERS = (0.15, 0.48)  # On a lane's weight, when keen and when thrifty.
BRIGHTNESS_POWER = 0.4  # Likewise for Y and alpha, when thrifty.
SMOOTH_GRAIN = 1.5e-5  # That of skin, at which half of a lane's weight for smoothness is left.
SILK_GRAIN = 1.5e-6  # Under this lie shadows and gradients that a program drew, which show any band.
SILK_BEND = 0.02  # Five levels: more than rounding gives, and less than an edge.
SILK_SPREAD = 6  # A block counts as silky if one in this many around it is.
RESTING = 0.146  # Added to Y, it gives the cones' response: the cube root of their light.
MIXING = (DECAYS[1] > 0.5).astype(F)  # Wide lanes mix light, in which a bright pixel counts for more.
LINE_ROWS, LINE_GAIN = 5, 2.5  # A pixel that repeats this far down hands its error on to rows that copy it.
MOST_GAIN = 20_000  # Well under that of an opaque pixel.
OPAQUE_GAIN = 65_535  # On the alpha of an opaque pixel, so that no translucent entry tempts it.


class Care(NamedTuple):
    """What to look out for, which depends on how dear bits are.

    Cheap bits leave faint errors, and the *keen* gains make the most of the palette. Dear bits draw streaks
    and bands, which the *thrifty* gains drive out of smooth areas and into texture.
    """

    thrift: float  # From 0 for keen to 1 for thrifty.
    smooth: float  # The weight of a smooth area, such as skin or sky,
    silk: float  # and of a silky one.


class Sight(NamedTuple):
    """Some rows of a picture as the eye takes them. The last four are for blocks of 2×2 pixels."""

    pixels: Array
    points: Array
    gains: Array
    smooth: Array  # From 0 to 1,
    silk: Array  # and so is this.
    glow: Array  # The squared response to the mean light nearby.

    @classmethod
    def of(cls, pixels: Array) -> "Sight":
        """Look at H×W pixels."""
        luma = opponents(cones(pixels, 128.0), 1)
        # Roots keep a lone edge from passing for texture.
        grain = np.square(np.square(_mean(halved(np.sqrt(np.abs(luma - _mean(luma[0]))))[0])))
        smoothness, response = 1 / (1 + grain / SMOOTH_GRAIN), luma + RESTING
        glow = _mean(_mean(halved(response * response * response)[0])) ** (2 / 3)
        gains = _gains(halved(luma), grain, smoothness)
        return cls(pixels, points_of(pixels), gains, smoothness, _silk(luma[0], grain), glow)

    def band(self, importance: Array, care: Care, lanes: Array) -> Band:
        """Weigh each pixel's error by its `importance`, as `care` says, and by factors for the `lanes`."""
        boosts = np.sqrt(1 + np.maximum(F(care.smooth - 1) * self.smooth, F(care.silk - 1) * self.silk))
        return Band(self.points, _spread(self, lanes, float(care.thrift), boosts, importance.astype(F)))


def _mean(plane: Array) -> Array:
    return np.asarray(blurred(plane) / blurred(np.ones_like(plane)))


def _silk(luma: Array, grain: Array) -> Array:
    """Find silky areas by their grain, and follow them up to edges, whose grain spills over a few pixels."""
    silk = 1 / (1 + (grain / SILK_GRAIN) ** 2)
    near = np.maximum(silk, np.minimum(SILK_SPREAD * _mean(_mean(silk**4)), 1))
    wide = np.pad(luma, 1, "edge")
    bends = np.abs(wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:] - 4 * luma)
    return np.asarray(near * (halved(bends[None])[0] < SILK_BEND))


def _gains(luma: Array, grain: Array, smoothness: Array) -> Array:
    brightness, variances = (luma[0] + RESTING) / 0.6, []  # The cones' own response, over a typical one.
    for scale in range(max(lane.scale for lane in LANE_TABLE) + 1):
        variance = np.abs(_mean(luma[0] ** 2) - _mean(luma[0]) ** 2)
        variances.append(variance.repeat(2**scale, 0).repeat(2**scale, 1)[: len(grain), : grain.shape[1]])
        luma = halved(luma)
    gains = np.empty((2, *grain.shape, LANES), np.uint16)
    lit, spreads = _mean(brightness) ** BRIGHTNESS_POWER, ((1 + DECAYS) / (1 - DECAYS)).prod(axis=0)
    for n, lane in enumerate(LANE_TABLE):
        masking = np.log(1 + variances[lane.scale] / lane.contrast + grain / lane.grain)
        thrifty = (lane.weight + lane.smooth * smoothness) * (1 if lane.channel in (1, 2) else lit)
        for end, weight in enumerate([lane.keen, thrifty]):
            unmasked = FULL_GAIN * np.sqrt(weight / spreads[n])
            gains[end, ..., n] = unmasked * np.exp(-MASKING_POWERS[end] / 2 * masking)
    return gains


@kernel
def _spread(sight: Sight, lanes: Array, thrift: float, boosts: Array, shares: Array) -> Array:
    (height, width, channels), points, gains = sight.pixels.shape, sight.points, sight.gains
    spread = np.empty((height, width, LANES), np.uint16)
    factors, mixing = load(lanes, (0,), LANES), load(MIXING, (0,), LANES)
    for y in range(height):
        row, below, far_below = y >> 1, min(y + 1, height - 1), min(y + LINE_ROWS, height - 1)
        for x in range(width):
            column, luma = x >> 1, points[y, x, 0]
            keen = load(gains, (0, row, column, 0), LANES)
            gain = (keen + (load(gains, (1, row, column, 0), LANES) - keen) * F(thrift)) * factors
            response = luma * F(1 / UNIT) + F(RESTING)
            gain += gain * mixing * (response * response / sight.glow[row, column] - F(1))
            in_line = (luma == points[below, x, 0]) & (luma == points[far_below, x, 0])
            gain = gain * (boosts[row, column] * np.sqrt(shares[y, x]) * F(LINE_GAIN if in_line else 1))
            store(spread, (y, x, 0), if_less(gain, MOST_GAIN, gain, MOST_GAIN))
            if channels == 4 and sight.pixels[y, x, 3] == 255:
                spread[y, x, 3] = OPAQUE_GAIN
    return spread
