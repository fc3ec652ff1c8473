"""A PNG's chunks and its header."""

import struct
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from vividq.io_utils.pictures.limits import check_size

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GRAY, RGB, INDEXED, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6  # The colour types.
CHANNELS = {GRAY: 1, RGB: 3, INDEXED: 1, GRAY_ALPHA: 2, RGBA: 4}


class Chunk(NamedTuple):
    """A chunk's name, and all of its bytes: the length, the name, the body and the checksum."""

    name: bytes
    whole: bytes | memoryview

    @classmethod
    def of(cls, name: bytes, body: bytes) -> "Chunk":
        """Make a chunk."""
        return cls(name, struct.pack(">I4s", len(body), name) + body + zlib.crc32(name + body).to_bytes(4))

    @property
    def body(self) -> bytes:
        """Its data."""
        return bytes(self.whole[8:-4])


class Header(NamedTuple):
    """The fields of IHDR."""

    width: int
    height: int
    depth: int
    color_type: int
    interlaced: int = 0

    @classmethod
    def of(cls, png: bytes) -> "Header":
        """Read a file's header."""
        return cls(*struct.unpack_from(">2I2B2xB", png, 16))

    @property
    def chunk(self) -> Chunk:
        """The header as a file holds it."""
        return Chunk.of(b"IHDR", struct.pack(">2I2B2xB", *self))


def split_chunks(png: bytes) -> tuple[list[Chunk], str]:
    """Return the chunks before IEND, and any fault that browsers overlook. Raise `ValueError` for others."""
    if png[12:16] == b"CgBI":
        raise ValueError(
            "it is in Apple's CgBI form, for iOS apps; `pngcrush -revert-iphone-optimizations` mends it"
        )
    if png[12:16] != b"IHDR" or len(png) < 33:
        raise ValueError("it is damaged: it has no header")
    check_size(*Header.of(png)[:2])
    chunks: list[Chunk] = []
    fault, at = "", len(SIGNATURE)
    while at + 8 <= len(png):
        length, name = struct.unpack_from(">I4s", png, at)
        whole, at = memoryview(png)[at : at + length + 12], at + length + 12
        holds_pixels = name in (b"IHDR", b"PLTE", b"IDAT", b"fcTL", b"fdAT")
        if at > len(png) and holds_pixels:
            raise ValueError("it is truncated")
        if zlib.crc32(whole[4:-4]).to_bytes(4) != whole[-4:]:
            fault = f"the checksum of its {label(name)} chunk is wrong"
            if holds_pixels:
                raise ValueError(f"it is damaged: {fault}")
        elif name == b"IEND":
            return chunks, fault or ("data follows its end" if at < len(png) else "")
        else:
            chunks.append(Chunk(name, whole))
    return chunks, fault or "its end is missing"


def join_chunks(chunks: Iterable[Chunk]) -> bytes:
    """Return the file of these chunks, and IEND."""
    return b"".join([SIGNATURE, *(chunk.whole for chunk in chunks), Chunk.of(b"IEND", b"").whole])


def label(name: bytes) -> str:
    """Return a chunk's name for a message."""
    return name.decode("ascii", "replace")
