"""A GIF file taken apart, to be compressed again without loss, or to give its metadata to another."""

import re
import struct
from collections.abc import Sequence

import numpy as np

from vividq.io_utils.formats.container import MARK_NAME, SIGNED, Keep
from vividq.io_utils.formats.gif.blocks import (
    CONTROL,
    IMAGE,
    INTERLACED,
    REPEATS,
    SCREEN_BYTES,
    ImageBlock,
    heading_of,
    images_in,
    split_blocks,
)
from vividq.objective.kernels.lzw import lzw_blocks

_COMMENT, _APPLICATION = b"!\xfe", b"!\xff"
_ASPECT_AT = 12  # The place of the pixels' aspect ratio in the heading.
_WAITS_FOR_INPUT = 0x02
_HEXADECIMAL = re.compile(rb"(?:[0-9a-f]{2})+")


class GifFile:
    """The `Container` of a GIF. The mark is a comment, which must be text, so it is in hexadecimal."""

    is_compiled_nine_patch = has_background = False

    def __init__(self, content: bytes) -> None:
        self._content, self._heading, blocks = content, heading_of(content), list(split_blocks(content))
        self._is_whole = (
            len(self._heading) + sum(map(len, blocks)) + 1 == len(content) and content[-1:] == b";"
        )
        mark = next((bytes(block[7:-1]) for block in blocks if _is_mark(block)), b"")
        self.mark = (
            bytes.fromhex(mark.decode()) if _HEXADECIMAL.fullmatch(mark) else mark
        )  # Once it was binary.
        self._blocks = [block for block in blocks if not _is_mark(block)]
        self._images = list(images_in(blocks, self._heading))
        self.durations: Sequence[float] = [10 * image.ticks for image in self._images]
        self.has_metadata = any(map(_is_metadata, self._blocks))

    def fault(self, keep: Keep) -> str:
        """Say why the file cannot be written again, if so: it is not understood whole, or is signed."""
        if keep == "all" and any(bytes(block[:11]) == b"!\xff\x0bC2PA_GIF" for block in self._blocks):
            return SIGNED
        return (
            "" if self._is_whole else "it has stray or missing bytes between its blocks, and may be damaged"
        )

    def pixel_dependence(self, keep: Keep) -> str:
        """Say what would be lost or made untrue if the pixels were encoded anew, if anything would."""
        width, height = struct.unpack_from("<2H", self._heading, 6)
        if any(
            image.left + image.width > width or image.top + image.height > height
            for image in self._images[1:]
        ):
            return "some frames reach outside its screen"
        if any(
            block[:2] == CONTROL and len(block) > 3 and block[3] & _WAITS_FOR_INPUT for block in self._blocks
        ):
            return "some frames wait for a key"
        if keep == "all" and any(
            _is_metadata(b) and b[:2] not in (_COMMENT, _APPLICATION) for b in self._blocks
        ):
            return "it has an extension that belongs to a frame"
        return ""

    def repacked(self, keep: Keep, orientation: int, quick: bool, in_place: bool) -> bytes:  # noqa: ARG002
        """Return the smallest file with the same tables and indices, without a mark."""
        blocks = (block for block in self._blocks if keep == "all" or not _is_metadata(block))
        return b"".join(
            [self._heading, *(b if b[:1] != IMAGE else self._recompressed(b) for b in blocks), b";"]
        )

    def with_metadata_in(self, other: bytes) -> bytes:
        """Return another GIF, which has no metadata, with all of this one's."""
        start = len(heading_of(other))
        start += len(first) if REPEATS.match(first := next(split_blocks(other))) else 0
        heading = (
            other[:_ASPECT_AT] + self._heading[_ASPECT_AT : _ASPECT_AT + 1] + other[_ASPECT_AT + 1 : start]
        )
        heading = heading[: _ASPECT_AT - 1] + bytes([self._background_in(other)]) + heading[_ASPECT_AT:]
        return b"".join([heading, *filter(_is_metadata, self._blocks), other[start:]])

    def with_mark(self, mark: bytes) -> bytes:
        """Return the file with this mark, or with none."""
        comment = comment_of(mark) if mark else b""
        heading = b"GIF89a" + self._heading[6:]  # The older version has no comments.
        return b"".join([heading, *self._blocks, comment, b";"]) if self._is_whole else self._content

    def _background_in(self, other: bytes) -> int:
        """Return the index in another GIF that is nearest this one's background, unless it has alpha."""
        heading, index = heading_of(other), self._heading[_ASPECT_AT - 1]
        color = list(self._heading[SCREEN_BYTES + 3 * index :][:3])
        if len(color) < 3 or next(images_in(split_blocks(other), heading)).transparent is not None:
            return heading[_ASPECT_AT - 1]
        table = np.frombuffer(heading[SCREEN_BYTES:], np.uint8).reshape(-1, 3)
        return int(np.square(table - np.array(color)).sum(axis=1).argmin())

    def _recompressed(self, block: memoryview) -> bytes:
        image = ImageBlock.of(block, b"", self._heading)
        if not (image.width and image.height):
            return bytes(block)
        indices, head = np.array(image.decoded()), bytearray(block[: -len(image.stream)])
        bits = max(int(indices.max()).bit_length(), 2)
        head[9] &= ~INTERLACED
        return min(bytes(block), b"%b%c%b\0" % (bytes(head), bits, lzw_blocks(indices, bits)), key=len)


def comment_of(mark: bytes) -> bytes:
    """Return the block that holds a mark. It is the last before the trailer."""
    text = MARK_NAME + mark.hex().encode()
    return b"%b%c%b\0" % (_COMMENT, len(text), text)


def _is_mark(block: memoryview) -> bool:
    return block[:2] == _COMMENT and block[3:7] == MARK_NAME and len(block) == block[2] + 4


def _is_metadata(block: memoryview) -> bool:
    return block[:1] != IMAGE and block[:2] != CONTROL and not REPEATS.match(block)
