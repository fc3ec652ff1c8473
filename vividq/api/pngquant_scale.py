"""pngquant's quality scale, mapped to SSIMULACRA 2 for each picture.

Its quality stands for a mean squared error, so one setting gives scores that differ by 40 points between
pictures. The score that it would get is predicted from the error and the score of a quick, dithered reduction
to 256 colours. The formula was fitted to pngquant 2.17's results; see docs/repositories.md.
"""

from collections.abc import Sequence

import numpy as np

from vividq.api.quantize import quantize
from vividq.api.remap import remap
from vividq.io_utils.pictures.indexed import distinct_colors
from vividq.objective.arrays import Pixels
from vividq.objective.perception.meter import Meter, packed_rgba

# The mean squared error, in levels, that each of some qualities stands for.
ERRORS = {1: 220, 5: 80, 10: 53, 20: 32, 50: 17.3, 65: 11.3, 80: 6.1, 90: 2.9, 95: 1.5, 99: 0.3, 100: 0.03}

# A score's distance from 100 goes with the error aimed at, and with that of 256 colours, to these powers.
TARGET_POWER, PROBE_POWER, MIN_ERROR = 0.43, -0.25, 0.05
CAUTION = 0.57  # On the predicted distance. pngquant comes nearer than that in one case of twenty.
BEST_SHARE = 0.75  # Of the quick reduction's distance. pngquant does no better with all its colours.
MAX_SCORE = 99.0


def shrink_quality(pixels: Pixels, quality: int) -> float:
    """Return the score at which a picture looks no worse than pngquant makes it at this quality."""
    probe = quantize(pixels, effort="fast")
    dithered = remap(pixels, probe.palette, dither="floyd-steinberg").image
    distance = 100 - Meter(packed_rgba(pixels)).score(packed_rgba(dithered))
    share = CAUTION * _error(quality) ** TARGET_POWER * (probe.score.mse + MIN_ERROR) ** PROBE_POWER
    return float(np.clip(100 - distance * max(share, BEST_SHARE), 0, MAX_SCORE))


def reaches(frames: Sequence[Pixels], colors: int, quality: int) -> bool:
    """Tell whether that many colours can reach this quality on pngquant's scale, where 100 is exact."""
    if quality == 100:
        return distinct_colors(frames, colors) is not None
    return not quality or quantize(frames[0], colors, effort="fast").score.mse <= _error(quality)


def _error(quality: int) -> float:
    return float(np.interp(quality, list(ERRORS), list(ERRORS.values())))
