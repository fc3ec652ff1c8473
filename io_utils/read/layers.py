"""The frames of a GIF or an APNG, which are stored as patches to lay on a clear canvas.

Pillow decodes the patches, but they are laid here. Its APNG blending makes opaque pixels translucent, it
loses a GIF's transparency if the first frame has none, and it takes a GIF cut short for a shorter one.
"""

import io
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from PIL import Image
from PIL.GifImagePlugin import GifImageFile
from PIL.PngImagePlugin import Blend, Disposal, PngImageFile

from vividq.io_utils.read.appearance import eight_bit

_GIF_CONTROL = b"\xf9"  # The extension with the next patch's duration, disposal and transparency.
_GIF_DISPOSALS = {2: Disposal.OP_BACKGROUND, 3: Disposal.OP_PREVIOUS}


class Layer(NamedTuple):
    """A patch, where and how it is laid, and what becomes of it after `duration` milliseconds."""

    patch: Image.Image
    box: tuple[int, int, int, int]
    blend: int
    disposal: int
    duration: float


def laid(image: Image.Image, layers: Iterable[Layer]) -> Iterator[Image.Image]:
    """Yield the canvas as each of the layers of `image` is shown, with the duration in its ``info``."""
    canvas = Image.new("RGBA", image.size)
    canvas.info = {key: image.info[key] for key in ("icc_profile", "exif") if key in image.info}
    for patch, box, blend, disposal, canvas.info["duration"] in layers:
        under = canvas.crop(box)
        canvas.paste(Image.alpha_composite(under, patch) if blend == Blend.OP_OVER else patch, box)
        yield canvas
        if disposal != Disposal.OP_NONE:
            canvas.paste(under if disposal == Disposal.OP_PREVIOUS else 0, box)


def png_layers(image: PngImageFile) -> Iterator[Layer]:
    """Yield an APNG's layers, without the picture that it may hold for viewers that cannot animate."""
    for number in range(bool(image.info.get("default_image")), image.n_frames):
        image.seek(number)
        box, *manner = (image.info[key] for key in ("bbox", "blend", "disposal", "duration"))
        image.blend_op = Blend.OP_SOURCE
        yield Layer(eight_bit(image).convert("RGBA").crop(box), box, *manner)


def gif_layers(content: bytes, size: tuple[int, int]) -> Iterator[Layer]:
    """Yield a GIF's layers, each decoded as a GIF of its own."""
    screen, control = content[10 : 13 + _table_bytes(content[10])], b""
    for block in _gif_blocks(content):
        if block.startswith(b"!" + _GIF_CONTROL):
            control = block
        elif block.startswith(b","):
            left, top, width, height = struct.unpack_from("<4H", block, 1)
            if left + width > size[0] or top + height > size[1]:
                raise ValueError("a frame reaches outside the picture")
            alone = b"".join([b"GIF89a", block[5:9], screen, control, b",\0\0\0\0", block[5:], b";"])
            flags, ticks = struct.unpack_from("<BH", control, 3) if control else (0, 0)
            patch, box = (
                GifImageFile(io.BytesIO(alone)).convert("RGBA"),
                (left, top, left + width, top + height),
            )
            yield Layer(
                patch, box, Blend.OP_OVER, _GIF_DISPOSALS.get(flags >> 2 & 7, Disposal.OP_NONE), 10 * ticks
            )
            control = b""


def _gif_blocks(content: bytes) -> Iterator[bytes]:
    """Yield a GIF's extensions and images, and raise `ValueError` if it ends before its closing mark."""
    at = 13 + _table_bytes(content[10])
    try:
        while (mark := content[start := at]) != ord(";"):
            if mark in b"!,":  # Viewers pass over any other byte.
                at += 2 if mark == ord("!") else 11 + _table_bytes(content[at + 9])
                while content[at]:
                    at += 1 + content[at]
                yield content[start : at + 1]
            at += 1
    except IndexError:
        raise ValueError("it is truncated") from None


def _table_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0
