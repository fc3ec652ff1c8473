"""BMP out, in the plainest form, which the firmware of e-paper frames reads.

That is a 40-byte header and uncompressed rows from the bottom up. Pillow's always takes 8 bits an index.
"""

import struct

import numpy as np

from vividq.io_utils.palettes.named import NAMED
from vividq.io_utils.pictures.indexed import Indexed

_FILE_HEADER_BYTES, _HEADER_BYTES = 14, 40
_RAW_MODES = {1: "P;1", 4: "P;4", 8: "P", 24: "BGR"}
_TRUE_COLOR_PALETTES = (
    "epaper6",
    "epaper7",
    "epaper-bwry",
)  # Waveshare's loaders for these read only 24 bits.


def encode_bmp(picture: Indexed) -> bytes:
    """Return a BMP of 1, 4 or 8 bits a pixel with the palette in its order, or as its panel needs it."""
    (labels,), colors = picture.frames, list(map(tuple, picture.palette[:, :3].tolist()))
    if colors == NAMED["gray4"]:  # Waveshare's loader ignores the table, and takes an index's two high bits.
        picture, labels = Indexed(np.array(NAMED["gray16"], np.uint8), [], None, picture.metadata), labels * 5
    if any(colors == NAMED[name] for name in _TRUE_COLOR_PALETTES):
        image, count, depth, table = picture.true_color(labels), 0, 24, b""
    else:
        image, count = picture.paletted(labels), max(len(picture.palette), 2)
        depth = next(depth for depth in _RAW_MODES if count <= 2**depth)
        # Some firmware takes the table to be full, whatever the header says.
        table = np.insert(picture.palette[:, 2::-1], 3, 0, axis=1).tobytes().ljust(4 << depth, b"\0")
    rows = image.tobytes("raw", _RAW_MODES[depth], -(-image.width * depth // 32) * 4, -1)
    start = _FILE_HEADER_BYTES + _HEADER_BYTES + len(table)
    per_meter = [round(dots / 0.0254) for dots in picture.metadata.dpi or (0, 0)]
    header = struct.pack("<3I2H4x4I4x", _HEADER_BYTES, *image.size, 1, depth, len(rows), *per_meter, count)
    return struct.pack("<2sI4xI", b"BM", start + len(rows), start) + header + table + rows
