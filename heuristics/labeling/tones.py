"""Changing a picture's tones: its brightness and contrast, and stretching them to a palette's range."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vividq.heuristics.labeling.labeler import CHUNK
from vividq.objective.arrays import Bytes, Colors, Floats, Pixels
from vividq.objective.terms import lengths

LUMA = np.array([0.299, 0.587, 0.114])  # Rec. 601's brightness of red, green and blue.

# A *ramp* is a few shades to go through from dark to light, such as the Game Boy's. None is further from
# the line between its ends than this share of that line's length.
MAX_SHADES, RAMP_WIDTH = 8, 1 / 3
TINTED = 0.25  # In any other palette, only this share of the tones at each end takes on that entry's hue.


class Adjustment(NamedTuple):
    """Factors on each level, as in CSS: on its distance from black, and then on that from middle grey."""

    brightness: float = 1.0
    contrast: float = 1.0

    def of(self, levels: Floats) -> Floats:
        """Return levels from 0 to 255, adjusted."""
        if self == Adjustment():
            return levels
        brightened = (self.brightness * levels).clip(0, 255)
        return np.asarray((127.5 + self.contrast * (brightened - 127.5)).clip(0, 255))

    def table(self) -> Bytes:
        """Return what becomes of each level of each channel."""
        return np.rint(self.of(np.arange(256.0))).astype(np.uint8)[:, None].repeat(3, axis=1)


def looked_up(table: Bytes, frame: Pixels) -> Pixels:
    """Return a frame with its red, green and blue taken from a 256×3 table."""
    for pixels in _chunks(frame := frame.copy()):
        pixels[:, :3] = table[pixels[:, :3], np.arange(3)] * pixels[:, 3:].all(axis=1, keepdims=True)
    return frame


def tone_mapping(
    frames: Sequence[Pixels], palette: Colors, adjustment: Adjustment
) -> Callable[[Pixels], Pixels]:
    """Return the function that stretches the frames' tones, adjusts them, and fits them to an RGBA palette.

    Tones go through every shade of a ramp. Otherwise hues are kept: the stretch then ends where a channel
    would clip, since only white is as light as white, and it adds no saturation.
    A picture of one tone is taken to be part of one that goes from black to white.
    """
    colors = np.unique(palette[palette[:, 3] == palette[:, 3].max(), :3], axis=0).astype(float)
    colors = colors[(colors @ LUMA).argsort()]
    ramp, (darkest, lightest) = _is_ramp(colors), colors[[0, -1]] @ LUMA
    grays = darkest + (lightest - darkest) * np.array([[TINTED] * 3, [1 - TINTED] * 3])
    shades = colors if ramp else np.vstack([colors[0], grays, colors[-1]])
    ends = np.array([end for frame in frames for end in _extremes(frame)] or [(0, 0)])
    low, high = (0, 255) if np.ptp(ends[:, 0]) < 1 else np.sort(ends[:, 0 if ramp else 1])[[0, -1]]
    gain = (lightest - darkest) / 255

    def stretched(frame: Pixels) -> Pixels:
        for pixels in _chunks(frame := frame.copy()):
            tones = (pixels[:, :3] @ LUMA)[:, None]
            hues = 0 if ramp else (pixels[:, :3] - tones) * min(255 / (high - low), 1 / gain)
            full = adjustment.of((tones - low) * (255 / (high - low)) + hues + np.zeros(3))
            wanted = darkest + gain * (tones := full @ LUMA)
            levels = np.column_stack([np.interp(wanted, shades @ LUMA, channel) for channel in shades.T])
            levels += gain * (full - tones[:, None])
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


def _extremes(frame: Pixels) -> Iterator[tuple[float, float]]:
    """Yield pairs of a tone and a level, among them the least and the greatest of the pixels that show."""
    for pixels in _chunks(frame):
        if len(colors := pixels[pixels[:, 3:].all(axis=1), :3]):
            tones = colors @ LUMA
            yield from ((tones.min(), colors.min()), (tones.max(), colors.max()))
