"""Indexed BMP out, in the plainest form, which the firmware of e-paper frames reads.

That is a 40-byte header and uncompressed rows from the bottom up. Pillow's always takes 8 bits a pixel.
"""

import struct

import numpy as np

from vividq.io_utils.write.indexed import Indexed

_FILE_HEADER_BYTES, _HEADER_BYTES = 14, 40
_RAW_MODES = {1: "P;1", 4: "P;4", 8: "P"}


def encode_bmp(picture: Indexed) -> bytes:
    """Return a BMP of 1, 4 or 8 bits a pixel, with the palette in its order."""
    (labels,), colors = picture.frames, max(len(picture.palette), 2)
    height, width = labels.shape
    depth = next(depth for depth in _RAW_MODES if colors <= 2**depth)
    rows = picture.paletted(labels).tobytes("raw", _RAW_MODES[depth], -(-width * depth // 32) * 4, -1)
    # Some firmware takes the table to be full, whatever the header says.
    table = np.insert(picture.palette[:, 2::-1], 3, 0, axis=1).tobytes().ljust(4 << depth, b"\0")
    start = _FILE_HEADER_BYTES + _HEADER_BYTES + len(table)
    per_meter = [round(dots / 0.0254) for dots in picture.looks.dpi or (0, 0)]
    header = struct.pack("<3I2H4x4I4x", _HEADER_BYTES, width, height, 1, depth, len(rows), *per_meter, colors)
    return struct.pack("<2sI4xI", b"BM", start + len(rows), start) + header + table + rows
