"""The colour table of an indexed picture."""

from PIL import Image

from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.decoding import is_animation
from vividq.io_utils.pictures.metadata import Metadata
from vividq.io_utils.pictures.pixels import shown_pixels


def color_table(image: Image.Image, metadata: Metadata) -> Clip | None:
    """Return a still picture's table, if it has one, as a picture with a pixel for each entry."""
    if image.mode != "P" or is_animation(image) or not (size := len(image.getpalette() or ()) // 3):
        return None
    row = image.crop((0, 0, size, 1))
    row.frombytes(bytes(range(size)))
    row.info = {key: image.info[key] for key in image.info.keys() & {"transparency", "icc_profile"}}
    return Clip([shown_pixels(row)], None, metadata)
