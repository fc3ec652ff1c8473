"""A GIF's blocks: its extensions, and its images with what their control extensions say."""

import re
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from PIL import Image

SCREEN_BYTES, DESCRIPTOR_BYTES = 13, 10
IMAGE, CONTROL = b",", b"!\xf9"  # The second has the next image's duration, disposal and transparency.
REPEATS = re.compile(rb"!\xff\x0b(?:NETSCAPE2\.0|ANIMEXTS1\.0)(?:\x05\x02.{4})?\x03\x01(..)", re.DOTALL)
INTERLACED = 0x40
_HAS_TABLE = 0x80
_INTRODUCER = re.compile(rb"[!,;]")  # Of an extension, an image and the end. Stray bytes are passed over.
_GRAYS = bytes(level for level in range(256) for _ in "RGB")  # For a file without any table.


class ImageBlock(NamedTuple):
    """One of the file's images, still compressed."""

    left: int
    top: int
    width: int
    height: int
    interlaced: bool
    table: bytes
    stream: memoryview
    disposal: int
    ticks: int
    transparent: int | None

    @classmethod
    def of(cls, block: memoryview, control: bytes, heading: bytes) -> "ImageBlock":
        """Read an image's block, given its control extension or nothing, and the file's heading."""
        left, top, width, height, flags = struct.unpack_from("<4HB", block, 1)
        manner, ticks, index = struct.unpack_from("<BHB", control, 3) if control else (0, 0, 0)
        start = DESCRIPTOR_BYTES + _table_bytes(flags)
        return cls(
            *(left, top, width, height),
            interlaced=bool(flags & INTERLACED),
            table=bytes(block[DESCRIPTOR_BYTES:start]) or heading[SCREEN_BYTES:] or _GRAYS,
            stream=block[start:],
            disposal=manner >> 2 & 7,
            ticks=ticks,
            transparent=index if manner & 1 else None,
        )

    def decoded(self) -> Image.Image:
        """Return the indices and their table, in mode P."""
        size, bits, data = (self.width, self.height), self.stream[0], bytes(self.stream[1:])
        try:
            image = Image.frombytes("P", size, data, "gif", bits, self.interlaced, -1)
        except ValueError:
            raise ValueError("a frame is truncated or damaged") from None
        image.putpalette(self.table)
        if self.transparent is not None:
            image.info["transparency"] = self.transparent
        return image


def heading_of(gif: bytes) -> bytes:
    """Return what precedes the blocks: the signature, the screen descriptor and the global colour table."""
    if len(gif) < SCREEN_BYTES:
        raise ValueError("it is truncated")
    return gif[: SCREEN_BYTES + _table_bytes(gif[10])]


def split_blocks(gif: bytes) -> Iterator[memoryview]:
    """Yield the extensions and images. The file may end without its terminators, but not inside any data."""
    at = len(heading_of(gif))
    try:
        while (found := _INTRODUCER.search(gif, at)) and found[0] != b";":
            at = found.start()
            at += 2 if found[0] == b"!" else DESCRIPTOR_BYTES + _table_bytes(gif[at + 9]) + 1
            while length := gif[at]:
                at += 1 + length
                if at == len(gif) and found[0] == IMAGE:  # Decoding will tell whether it is whole.
                    break
            at += 1
            yield memoryview(gif)[found.start() : at]
    except IndexError:
        raise ValueError("it is truncated") from None


def images_in(blocks: Iterable[memoryview], heading: bytes) -> Iterator[ImageBlock]:
    """Yield the images among a file's blocks, each with what the control extension before it says."""
    control = b""
    for block in blocks:
        if block[:2] == CONTROL and len(block) >= 8:
            control = bytes(block)
        elif block[:1] == IMAGE:
            yield ImageBlock.of(block, control, heading)
            control = b""
    if control:
        raise ValueError("it is truncated")


def _table_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & _HAS_TABLE else 0
