"""The weights of the distortion model: how visible an error is in each lane, and at each place.

Its figures are in `tuning`.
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
from vividq.objective.perception import tuning
from vividq.objective.perception.meter import OPAQUE

FULL_GAIN = 800  # A gain of 1, in the whole numbers that are stored.
LEVEL = (UNIT * FULL_GAIN / 255) ** 2  # The distortion of one pixel that is off by 1/255 in Y.
_UNIT_GRAIN = 1e-4  # The mean squared difference between neighbours at which the lanes have their weights.


class DistortionModel(NamedTuple):
    """The model at one quality."""

    quality_gap: float  # The points that the quality is short of a perfect score, over the 20 of quality 80.
    is_small: bool = False  # Whether the picture has too few scales for the metric.
    is_translucent: bool = False  # Whether most of the pixels that show are.
    dither: float = 1.0  # From 0 to 1: how far errors cancel between neighbours.

    @property
    def limits(self) -> Singles:
        """The greatest error in each channel, in the units of points."""
        factors = self.quality_gap**tuning.LIMIT_POWERS * max(self.quality_gap / tuning.LIFTED_FROM, 1)
        return np.asarray(UNIT * tuning.ERROR_LIMITS * factors, np.float32)

    @property
    def decays(self) -> Singles:
        """Those of each lane, across and then down."""
        return np.ascontiguousarray(self._lanes[:, 1:].T * self.dither, np.float32)

    def band(
        self, pixels: Packed, importance: Singles | None = None, mask: Mask | None = None
    ) -> tuple[Band, Singles]:
        """Model some rows. Also return how much each of their colours matters."""
        if pixels.min() < OPAQUE:
            least = 255 - int((255 - tuning.NEARLY_OPAQUE) * min(self.quality_gap / tuning.ALPHA_GAP, 1) ** 2)
            pixels = np.where(pixels >= least << 24, pixels | np.uint32(OPAQUE), pixels)
        if self.quality_gap > tuning.ALPHA_GAP and pixels.min() < OPAQUE:
            pixels, is_shadow = _smoothed_shadows(pixels)
            boost = 1 + is_shadow * np.float32(
                tuning.SHADOW_WEIGHT * self.quality_gap**2 / (1 + self.is_translucent)
            )
            importance = boost if importance is None else importance * boost
        colors, indices = index_colors(pixels)
        points, repeats = points_of(colors), count_repeats(pixels, WINDOW).reshape(pixels.shape)
        by_repeats = np.minimum(np.arange(1, 257, dtype=np.float32), 16) ** (tuning.REPEAT_POWER / 2)
        scales = by_repeats.astype(np.float32).take(repeats)
        if importance is not None:
            scales *= np.sqrt(importance)
        if mask is not None:
            scales *= (shares := np.sqrt(np.maximum(mask, np.float32(tuning.MIN_WEIGHT))))
        maps = _masking_maps(*block_statistics(points, indices))
        gains, slack, color_weights = pixel_gains(
            points, indices, maps, self._lane_gains(), scales, np.float32(tuning.SOLID)
        )
        if mask is not None:
            slack /= shares
            color_weights *= np.bincount(indices.ravel(), mask.ravel()) > 0
        return Band(colors, points, indices, gains, slack, self.decays), color_weights

    @property
    def _lanes(self) -> Singles:
        return tuning.LANES[[0, 1, 2, 0 if self.is_translucent else 3, *range(CHANNELS, LANES)]]

    def _lane_gains(self) -> Singles:
        weights, decays = self._lanes[:, 0], self._lanes[:, 1:].T
        weights[CHANNELS:] *= min(self.quality_gap, 1) ** tuning.COARSE_POWER
        weights[2] *= tuning.SMALL_BLUE_WEIGHT if self.is_small else 1
        gains = np.zeros((3, LANES), np.float32)
        areas = ((1 + decays) / (1 - decays)).prod(axis=0)
        gains[[0, 0, 0, 1, 2, 2, 2, 2], range(LANES)] = FULL_GAIN * np.sqrt(weights / areas)
        return gains


def _masking_maps(luma: Singles, grain: Singles) -> Singles:
    """Return the maps of `pixel_gains`. Grain hides errors, and smooth areas show them."""
    # A mean of negative powers is led by the smoothest blocks, so a lone edge does not pass for grain.
    smoothness, response = (
        np.log(blurred(np.sqrt(_UNIT_GRAIN / (grain + tuning.GRAIN_FLOOR)))),
        luma + Y_OFFSET,
    )
    fine, coarse = (power * smoothness for power in tuning.GRAIN_POWERS)
    light = blurred(blurred(response * response * response))
    slack = (tuning.GRAIN_SLACK * np.sqrt(grain) / tuning.ERROR_LIMITS[0]).clip(max=1)
    return np.stack([np.exp(fine), np.exp(coarse), np.exp(coarse - np.log(light) * (2 / 3)), slack])


def _smoothed_shadows(pixels: Packed) -> tuple[Packed, Flags]:
    """Return the pixels without the noise in their shadows, and tell where those shadows are."""
    alpha = (pixels >> 24).astype(np.float32)
    smooth, is_partial = blurred(alpha), (alpha > 0) & (alpha < 255)
    roughness = blurred(np.square(alpha - smooth))
    is_quiet = is_partial & (roughness < tuning.SHADOW_VARIANCE[1])
    is_noisy = is_quiet & (roughness - np.square(blurred(alpha - smooth)) > tuning.ROUNDING_VARIANCE)
    # An edge hides no rings beside it.
    is_near = blurred(blurred((is_quiet & (roughness > tuning.SHADOW_VARIANCE[0])).astype(np.float32))) > 0
    smoothed = pixels & 0xFFFFFF | np.rint(smooth).astype(np.uint32) << 24
    return np.where(is_noisy, smoothed * (smoothed >= 1 << 24), pixels), is_partial & is_near
