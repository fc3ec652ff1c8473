"""Stretching a picture's tones to the range of a palette."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from vividq.heuristics.labeling.labeler import CHUNK
from vividq.objective.arrays import Colors, Floats, Pixels
from vividq.objective.terms import lengths

LUMA = np.array([0.299, 0.587, 0.114])  # Rec. 601's brightness of red, green and blue.

# A *ramp* is a few shades to go through from dark to light, such as the Game Boy's. None is further from
# the line between its ends than this share of that line's length.
MAX_SHADES, RAMP_WIDTH = 8, 1 / 3
TINTED = 0.25  # In any other palette, only this share of the tones at each end takes on that entry's hue.


def tone_mapping(frames: Sequence[Pixels], palette: Colors) -> Callable[[Pixels], Pixels]:
    """Return the function that takes the frames' darkest and lightest tones to those of an RGBA palette.

    Tones go through every shade of a ramp. Otherwise hues are kept, and stretched as much as tones.
    A picture of one tone is taken to be part of one that goes from black to white.
    """
    colors = np.unique(palette[palette[:, 3] == palette[:, 3].max(), :3], axis=0).astype(float)
    colors = colors[(colors @ LUMA).argsort()]
    ramp, (darkest, lightest) = _is_ramp(colors), colors[[0, -1]] @ LUMA
    grays = darkest + (lightest - darkest) * np.array([[TINTED] * 3, [1 - TINTED] * 3])
    shades = colors if ramp else np.vstack([colors[0], grays, colors[-1]])
    ends = [end for frame in frames for end in _extreme_tones(frame)]
    low, high = (min(ends), max(ends)) if ends and np.ptp(ends) >= 1 else (0, 255)
    gain = np.ptp(shades @ LUMA) / (high - low)

    def stretched(frame: Pixels) -> Pixels:
        for pixels in _chunks(frame := frame.copy()):
            tones = pixels[:, :3] @ LUMA
            wanted = shades[0] @ LUMA + gain * (tones - low)
            levels = np.column_stack([np.interp(wanted, shades @ LUMA, channel) for channel in shades.T])
            if not ramp:
                levels += gain * (pixels[:, :3] - tones[:, None])
            pixels[:, :3] = np.rint(levels).clip(0, 255) * pixels[:, 3:].all(axis=1, keepdims=True)
        return frame

    return stretched


def _is_ramp(colors: Floats) -> bool:
    line = colors[-1] - colors[0]
    near = lengths(np.cross(colors - colors[0], line)) <= RAMP_WIDTH * line @ line
    return len(colors) <= MAX_SHADES and bool(near.all())


def _chunks(frame: Pixels) -> list[Pixels]:
    pixels = frame.reshape(-1, frame.shape[2])
    return np.split(pixels, range(CHUNK, len(pixels), CHUNK))


def _extreme_tones(frame: Pixels) -> Iterator[float]:
    """Yield tones of pixels that show, among them the darkest and the lightest."""
    for pixels in _chunks(frame):
        if len(tones := (pixels[:, :3] @ LUMA)[pixels[:, 3:].all(axis=1)]):
            yield from (tones.min(), tones.max())
