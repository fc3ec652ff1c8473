"""PNG's one transparent colour, which Pillow compares with 8-bit pixels whatever the file's depth."""

from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile

_LOW_DEPTH_WHITES = {"1": 1, "L;2": 3, "L;4": 15}


def mend_color_key(image: ImageFile.ImageFile, file: BinaryIO) -> None:
    """Make the right pixels transparent in a PNG that has just been opened from `file`."""
    if (key := image.info.get("transparency")) is None:
        return
    stored_as = str(image.tile[0][3])
    if white := _LOW_DEPTH_WHITES.get(stored_as):
        image.info["transparency"] = (key & white) * (255 // white)
    elif stored_as == "RGB;16B" and not getattr(image, "is_animated", False):
        high = np.asarray(image)
        # Read as little-endian, the same file gives the bytes that Pillow drops.
        file.seek(0)
        again = type(image)(file)
        again.tile = [ImageFile._Tile(*again.tile[0][:3], "RGB;16L")]
        visible = ((high.astype(np.uint16) << 8 | np.asarray(again)) != key).any(axis=2)
        del image.info["transparency"]
        image.putalpha(Image.fromarray(visible).convert("L"))
