"""Telling pixel art, which resizing must not blend, from other pictures of few colours."""

import numpy as np
from PIL import Image

from vividq.objective.arrays import Pixels

MAX_COLORS, MAX_ENLARGED_COLORS = 64, 256
_SPRITE_PIXELS, _SCREEN_PIXELS = 128**2, 320 * 240
_MAX_BLENDED = 0.18  # Of the changes of colour. Games have up to 0.14, and anti-aliased text 0.2 or more.
_MAX_LONE = 0.25  # Of the pixels. A dithered photograph has more.


def is_pixel_art(pixels: Pixels) -> bool:
    """Tell whether a picture has few colours, and is made of blocks, is tiny, or has hard edges.

    Scans in black and white, anti-aliased text and large dithered pictures are not pixel art: taking the
    nearest pixel would break their strokes and tones.
    """
    if (colors := Image.fromarray(pixels).getcolors(MAX_ENLARGED_COLORS)) is None:
        return False
    changes, area = (pixels[:, 1:] != pixels[:, :-1]).any(axis=2), pixels.shape[0] * pixels.shape[1]
    edges = changes.any(axis=0), (pixels[1:] != pixels[:-1]).any(axis=(1, 2))
    if not any((edge[1:] & edge[:-1]).any() for edge in edges):
        return True  # No row or column is one pixel thin.
    if len(colors) > MAX_COLORS or area <= _SPRITE_PIXELS:
        return len(colors) <= MAX_COLORS
    is_lone = changes[:, 1:] & changes[:, :-1]
    if len(colors) <= 2 or (area > _SCREEN_PIXELS and is_lone.mean() > _MAX_LONE):
        return False
    left, lone, right = (pixels[:, n : n + is_lone.shape[1]][is_lone].astype(np.int32) for n in range(3))
    blended = ((lone - left) * (right - lone) >= 0).all(axis=1)
    return bool(blended.sum() <= _MAX_BLENDED * changes.sum())
