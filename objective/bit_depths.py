"""Colours of few bits a channel. A level v of b bits is shown as round(v·255 / (2ᵇ − 1))."""

from collections.abc import Iterable

import numpy as np

from vividq.objective.arrays import Bytes, Colors, Coordinates, Floats, Pixels

Bits = tuple[int, int, int, int]  # Of red, green, blue and alpha.

FULL_DEPTH: Bits = (8, 8, 8, 8)
SHIFTED_SHARE = 0.95  # Of the values that are no level. The rest may be strays,
HIGH_SHARE = 0.002  # and so may this share of all values, that lie above any shifted level.
MIN_TELLING, TELLING_SHARE = (
    3,
    0.75,
)  # Of the distinct values that are no level. Many pictures have 128 and 192.


def top_levels(bits: Bits, channels: int) -> Floats:
    """Return each channel's highest level."""
    return np.array([2.0**count - 1 for count in bits[:channels]])


def levels_of(colors: Coordinates, bits: Bits) -> Bytes:
    """Return the nearest levels to colours from 0 to 255, whole or real-valued."""
    return np.asarray(np.rint(colors.clip(0, 255) * (top_levels(bits, colors.shape[-1]) / 255)), np.uint8)


def colors_of(levels: Coordinates, bits: Bits) -> Colors:
    """Return the colours that levels are shown as. Whatever is wholly transparent is black."""
    tops = top_levels(bits, levels.shape[-1])
    colors = np.rint(levels.clip(0, tops) * (255 / tops)).astype(np.uint8)
    return np.asarray(colors * colors[..., 3:].all(axis=-1, keepdims=True))


def rounded(colors: Coordinates, bits: Bits) -> Colors:
    """Return the nearest colours that these bits can show."""
    return colors_of(levels_of(colors, bits), bits)


def unshifting(frames: Iterable[Pixels], bits: Bits) -> Bytes | None:
    """Return a 256×3 table that corrects art whose levels were widened by a shift, or None for other art.

    In 5 bits such art has white at 248, which is nearer to level 30 than to 31. Art whose bits were
    repeated needs no correction.
    """
    values, steps = np.arange(256)[:, None].repeat(3, axis=1), 256 >> np.array(bits[:3])
    counts = np.zeros(values.shape, np.int64)
    for frame in frames:
        counts += np.column_stack([np.bincount(frame[..., n].ravel(), minlength=256) for n in range(3)])
    shifted, no_level = values % steps == 0, rounded(values, bits) != values
    # Most pixels may say so. Or most distinct values do, beside any amount of white or of a key colour.
    is_low = counts[values > 256 - steps].sum() <= HIGH_SHARE * counts.sum()
    by_pixels = is_low and counts[shifted & no_level].sum() > SHIFTED_SHARE * counts[no_level].sum()
    odd, telling = ((kind & (counts > 0)).any(axis=1).sum() for kind in (no_level, shifted & no_level))
    by_values = telling >= max(MIN_TELLING, TELLING_SHARE * odd)
    return colors_of(np.rint(values / steps), bits) if by_pixels or by_values else None
