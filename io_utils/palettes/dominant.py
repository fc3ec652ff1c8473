"""The colour that a person would name first, although light and shade spread it over several entries."""

from collections.abc import Sequence
from colorsys import rgb_to_hsv

import numpy as np

from vividq.io_utils.palettes.colors import Color

MIN_SATURATION, MIN_CHROMA = 0.15, 16  # A colour with less of either counts as a grey.
HUE_REACH = 20 / 360  # Colours this near in hue are shades of each other,
GRAY_REACH = 64  # and so are greys this near in level.


def dominant_index(swatches: Sequence[tuple[Color, float]]) -> int:
    """Return the index of the median shade of the hue, or the grey, that has the largest share."""
    hues, saturations, values = np.array([rgb_to_hsv(*color[:3]) for color, _ in swatches]).T
    shares = np.array([share * all(color[3:]) for color, share in swatches])
    gray = (saturations < MIN_SATURATION) | (saturations * values < MIN_CHROMA)

    def shades_of(n: int) -> np.ndarray:
        if gray[n]:
            return np.flatnonzero(gray & (np.abs(values - values[n]) <= GRAY_REACH))
        return np.flatnonzero(~gray & (np.abs((hues - hues[n] + 0.5) % 1 - 0.5) <= HUE_REACH))

    shades = max(map(shades_of, range(len(swatches))), key=lambda some: shares[some].sum())
    shades = shades[np.argsort([sum(swatches[n][0][:3]) for n in shades], kind="stable")]
    running = shares[shades].cumsum()
    return int(shades[running.searchsorted(running[-1] / 2)])
