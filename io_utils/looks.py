"""What a file says about showing its pixels. Other metadata may be private, and is never carried over."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SRGB_GAMMAS = (0.43, 0.48)  # Files give sRGB's as about 1 / 2.2.


@dataclass(frozen=True)
class Looks:
    """By default a picture is in sRGB, and of no stated size."""

    dpi: tuple[float, float] | None = None
    gamma: float | None = None  # As in a PNG: a level is the light to this power.
    chromaticity: tuple[float, ...] | None = None  # Of white, red, green and blue, beside a gamma.
    profile: bytes | None = None  # An ICC profile that the pixels are still in.
    code_points: bytes | None = None  # A PNG's other way to name a colour space, which cannot be applied.
    aspect: tuple[int, ...] | None = None  # Pixels across and down in one length, where there is no `dpi`.

    def without_gamma(self, colors: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return the RGB or RGBA colours that look in sRGB as `colors` do under the gamma."""
        if self.gamma is None or SRGB_GAMMAS[0] < self.gamma < SRGB_GAMMAS[1]:
            return colors
        light = (np.arange(256) / 255) ** (1 / self.gamma)
        levels = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        shown: NDArray[np.uint8] = np.rint(255 * levels).astype(np.uint8)[colors]
        shown[..., 3:] = colors[..., 3:]
        return shown
