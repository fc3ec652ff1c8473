"""What Pillow gets wrong about PNGs: it refuses long metadata, and misreads the one transparent colour."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from PIL import Image, ImageFile
from PIL.PngImagePlugin import PngImageFile

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_ORIENTING_TEXTS = (b"exif\0", b"Raw profile type exif\0", b"XML:com.adobe.xmp\0")
_MOST_TEXT_BYTES, _MOST_PROFILE_BYTES = 2**20, 2**26  # The first is Pillow's limit for both.
_LOW_DEPTH_WHITES = {"1": 1, "L;2": 3, "L;4": 15}


def chunks_of(png: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Yield each chunk's name, and all of its bytes: the length, the name, the body and the checksum."""
    at = len(SIGNATURE)
    while at + 8 <= len(png):
        length, name = struct.unpack_from(">I4s", png, at)
        yield name, memoryview(png)[at : (at := at + length + 12)]


def open_png(content: bytes) -> PngImageFile:
    """Open a PNG without the text that does not affect its pixels."""
    parts, found = [memoryview(SIGNATURE)], {}
    for name, chunk in chunks_of(content):
        if name == b"iCCP":
            found["icc_profile"] = _inflated(chunk, _MOST_PROFILE_BYTES)
        elif name == b"cICP":
            found["code_points"] = bytes(chunk[8:-4][:4])
        elif name not in _TEXTS or _may_orient(chunk):
            parts.append(chunk)
    image = PngImageFile(io.BytesIO(content := b"".join(parts)))
    image.info.update({name: value for name, value in found.items() if value})
    _mend_color_key(image, content)
    return image


def _may_orient(text: memoryview) -> bool:
    if len(text) > _MOST_TEXT_BYTES or not bytes(text[8:]).startswith(_ORIENTING_TEXTS):
        return False
    return len(_inflated(text, _MOST_TEXT_BYTES)) < _MOST_TEXT_BYTES


def _inflated(chunk: memoryview, most: int) -> bytes:
    """Return what a chunk holds deflated after its keyword and flags, or nothing."""
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(bytes(chunk[8:-4]).partition(b"\0")[2].lstrip(b"\0\1"), most)
    return b""


def _mend_color_key(image: PngImageFile, content: bytes) -> None:
    """Make the right pixels transparent. Pillow compares the key with 8 bits, whatever the file's depth."""
    if (key := image.info.get("transparency")) is None or not image.tile:
        return
    stored_as = str(image.tile[0][3])
    if white := _LOW_DEPTH_WHITES.get(stored_as):
        image.info["transparency"] = (key & white) * (255 // white)
    elif stored_as == "RGB;16B" and not image.is_animated:
        high = np.asarray(image)
        # Read as little-endian, the same file gives the bytes that Pillow drops.
        again = PngImageFile(io.BytesIO(content))
        again.tile = [ImageFile._Tile(*again.tile[0][:3], "RGB;16L")]
        visible = ((high.astype(np.uint16) << 8 | np.asarray(again)) != key).any(axis=2)
        del image.info["transparency"]
        image.putalpha(Image.fromarray(visible).convert("L"))
