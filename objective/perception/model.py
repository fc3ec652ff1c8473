"""The weights of the distortion model: how visible an error is in each lane, and at each place.

The figures were tuned for the fewest bytes at one SSIMULACRA 2 score, with Butteraugli as a guard.
"""

from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Flags, Mask, Packed, Singles
from vividq.objective.kernels.deflate_limits import WINDOW
from vividq.objective.kernels.perception.distortion import (
    CHANNELS,
    LANES,
    UNIT,
    Band,
    block_statistics,
    blurred,
    count_repeats,
    index_colors,
    pixel_gains,
    points_of,
)
from vividq.objective.kernels.perception.xyb import Y_OFFSET
from vividq.objective.perception.meter import OPAQUE

FULL_GAIN = 800  # A gain of 1, in the whole numbers that are stored.
LEVEL = (UNIT * FULL_GAIN / 255) ** 2  # The distortion of one pixel that is off by 1/255 in Y.

# For each lane: the weight of an error that is even over a wide area, and its decay across and down.
LANE_TABLE = np.array(
    [
        [7.0, 0.28, 0.00],  # Fine: Y over black,
        [2.4, 0.44, 0.00],  # X,
        [2.6, 0.44, 0.00],  # B,
        [8.0, 0.44, 0.45],  # and Y over white.
        [4.0, 0.80, 0.80],  # Coarse, likewise.
        [10.0, 0.87, 0.87],
        [20.0, 0.85, 0.85],
        [1.0, 0.91, 0.91],
    ],
    np.float32,
)
COARSE_POWER = -0.8  # At a high quality the score is mostly about errors of wide areas.
SMALL_BLUE_WEIGHT = 49  # With under six scales, the score deals its heaviest weights to fine errors in B.
CHANNEL_SCALES = np.sqrt(np.array([0.5, 0.75, 0.75, 0.5], np.float32))  # Where one distance must do.

# No pixel is further off than this in Y, X and B at quality 80, if an entry is that near. In Y it is 10 L*.
ERROR_LIMITS = np.array([0.075, 0.044, 0.042, 0.075], np.float32)
LIMIT_POWERS = np.array([0.5, 0.2, 0.2, 0.5], np.float32)  # On the gap.
LIFTED_FROM = 4.0  # From this gap up they also grow in proportion, so that any size can be met.
GRAIN_SLACK = 2.3  # They may fall to this times the root of the grain, which is under a line's contrast.
MIN_WEIGHT = 0.01  # What a mask leaves out is still painted with about the right colours.

# Masking. Each power is on the weight at quality 80, and grows as quality falls.
GRAIN_FLOOR, TYPICAL_GRAIN = 8e-6, 1e-4  # Squared differences of neighbours. The first is 8-bit rounding.
MASKING_GROWTH, MAX_MASKING = 0.7, 1.5  # They go with the gap to this power, up to this gap.
GRAIN_POWER = 0.5
COARSE_GRAIN_SHARE = 0.25  # Of that power. Grain hides less of a wide error.
CONTRAST, CONTRAST_POWER = 3e-3, 0.12  # The variance of Y that starts to hide wide errors.
BRIGHTNESS_POWER, TYPICAL_RESPONSE = 0.22, 0.6  # On the gain, at any quality. Errors show more in the light.
REPEAT_POWER, MAX_REPEATS = 0.35, 16  # A pixel that recurs hands its error on to those that copy it.
# The score hardly minds rings in a shadow, but people do. And nobody sees a little noise in its alpha. From
# this gap up, a shadow weighs so much more at quality 80, and noise of so many levels is dropped.
SHADOWS_FROM, SHADOW_WEIGHT, ALPHA_NOISE = 0.45, 36.0, 1.5
MIN_ROUGHNESS = 0.01  # An alpha that is more even than this is no shadow.
ROUNDING_VARIANCE = 0.15  # A shadow with no more noise is smooth already, and a blur would only bend it.


class DistortionModel(NamedTuple):
    """The model at one quality."""

    quality_gap: float  # The points that the quality is short of a perfect score, over the 20 of quality 80.
    is_small: bool = False  # Whether the picture has too few scales for the metric.
    dither: float = 1.0  # From 0 to 1: how far errors cancel between neighbours.

    @property
    def limits(self) -> Singles:
        """The greatest error in each channel, in the units of points."""
        factors = self.quality_gap**LIMIT_POWERS * max(self.quality_gap / LIFTED_FROM, 1)
        return np.asarray(UNIT * ERROR_LIMITS * factors, np.float32)

    @property
    def decays(self) -> Singles:
        """Those of each lane, across and then down."""
        return np.ascontiguousarray(LANE_TABLE[:, 1:].T * self.dither, np.float32)

    def band(
        self, pixels: Packed, importance: Singles | None = None, mask: Mask | None = None
    ) -> tuple[Band, Singles]:
        """Model some rows. Also return how much each of their colours matters."""
        if self.quality_gap > SHADOWS_FROM and pixels.min() < OPAQUE:
            pixels, is_shadow = _smoothed_shadows(pixels)
            boost = 1 + is_shadow * np.float32(SHADOW_WEIGHT * self.quality_gap**2)
            importance = boost if importance is None else importance * boost
        colors, indices = index_colors(pixels)
        points, repeats = points_of(colors), count_repeats(pixels, WINDOW).reshape(pixels.shape)
        by_repeats = np.minimum(np.arange(1, 257, dtype=np.float32), MAX_REPEATS) ** (REPEAT_POWER / 2)
        scales = by_repeats.astype(np.float32).take(repeats)
        if importance is not None:
            scales *= np.sqrt(importance)
        if mask is not None:
            scales *= (shares := np.sqrt(np.maximum(mask, np.float32(MIN_WEIGHT))))
        maps = self._masking_maps(*block_statistics(points, indices))
        gains, slack, color_weights = pixel_gains(points, indices, maps, self._lane_gains(), scales)
        if mask is not None:
            slack /= shares
            color_weights *= np.bincount(indices.ravel(), mask.ravel()) > 0
        return Band(colors, points, indices, gains, slack, self.decays), color_weights

    def _masking_maps(self, luma: Singles, grain: Singles) -> Singles:
        """Return the maps of `pixel_gains`. Grain and contrast hide errors, and smooth areas show them."""
        strength, response = min(self.quality_gap, MAX_MASKING) ** MASKING_GROWTH / 2, luma + Y_OFFSET
        # A mean of negative powers is led by the smoothest blocks, so a lone edge does not pass for grain.
        smoothness = np.log(blurred(np.exp(np.log((grain + GRAIN_FLOOR) / TYPICAL_GRAIN) * -GRAIN_POWER)))
        mean = blurred(blurred(response))
        contrast = np.log1p(np.abs(blurred(blurred(response * response)) - mean * mean) / CONTRAST)
        brightness = BRIGHTNESS_POWER * np.log(mean / TYPICAL_RESPONSE)
        fine = brightness + strength * smoothness
        coarse = brightness + strength * (COARSE_GRAIN_SHARE * smoothness - CONTRAST_POWER * contrast)
        light = blurred(blurred(response * response * response))
        slack = (GRAIN_SLACK * np.sqrt(grain) / ERROR_LIMITS[0]).clip(max=1)
        return np.stack([np.exp(fine), np.exp(coarse), np.exp(coarse - np.log(light) * (2 / 3)), slack])

    def _lane_gains(self) -> Singles:
        weights, decays = LANE_TABLE[:, 0].copy(), LANE_TABLE[:, 1:].T
        weights[CHANNELS:] *= min(self.quality_gap, 1) ** COARSE_POWER
        weights[2] *= SMALL_BLUE_WEIGHT if self.is_small else 1
        gains = np.zeros((3, LANES), np.float32)
        areas = ((1 + decays) / (1 - decays)).prod(axis=0)
        gains[[0, 0, 0, 1, 2, 2, 2, 2], range(LANES)] = FULL_GAIN * np.sqrt(weights / areas)
        return gains


def _smoothed_shadows(pixels: Packed) -> tuple[Packed, Flags]:
    """Return the pixels without the noise in their shadows, and tell where those shadows are."""
    alpha = (pixels >> 24).astype(np.float32)
    smooth, is_partial = blurred(alpha), (alpha > 0) & (alpha < 255)
    roughness = blurred(np.square(alpha - smooth))
    is_quiet = is_partial & (roughness < ALPHA_NOISE**2)
    is_noisy = is_quiet & (roughness - np.square(blurred(alpha - smooth)) > ROUNDING_VARIANCE)
    # An edge hides no rings beside it.
    is_near = blurred(blurred((is_quiet & (roughness > MIN_ROUGHNESS)).astype(np.float32))) > 0
    smoothed = pixels & 0xFFFFFF | np.rint(smooth).astype(np.uint32) << 24
    return np.where(is_noisy, smoothed * (smoothed >= 1 << 24), pixels), is_partial & is_near
