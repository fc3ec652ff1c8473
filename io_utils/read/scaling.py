"""Pictures at another size."""

from numbers import Integral

import numpy as np
from PIL import Image

from vividq.io_utils.read.decoding import MAX_PIXELS
from vividq.io_utils.read.pictures import Pixels, without_hidden_data

_PIXEL_ART_COLORS = 64  # At most.


def scaled(pixels: Pixels, width: int | None, height: int | None, frames: int = 1) -> Pixels:
    """Resize by Lanczos' filter. Pixel art that is enlarged a whole number of times keeps its edges.

    The picture is one of that many `frames`, which share the limit on size.
    """
    tall, wide = pixels.shape[:2]
    for name, side in (("width", width), ("height", height)):
        if side is not None and not (isinstance(side, Integral) and 1 <= side <= MAX_PIXELS):
            raise ValueError(f"{name} must be a whole number from 1 to {MAX_PIXELS:,}, not {side!r}")
    size = (
        width or max(round(wide * (height or tall) / tall), 1),
        height or max(round(tall * (width or wide) / wide), 1),
    )
    if size == (wide, tall):
        return pixels
    if frames * size[0] * size[1] > MAX_PIXELS:
        raise ValueError(
            f"at {size[0]}×{size[1]} it would be over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    image = Image.fromarray(pixels)
    blocky = size[0] % wide == size[1] % tall == 0 and image.getcolors(_PIXEL_ART_COLORS)
    method = Image.Resampling.NEAREST if blocky else Image.Resampling.LANCZOS
    return without_hidden_data(np.array(image.resize(size, method)))
