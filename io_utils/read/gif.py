"""A GIF as browsers show it. Only the unpacking of its patches is Pillow's.

Pillow's reader gives margins the background colour, grows the picture with each frame that overhangs, loses
transparency if the first frame has none, and takes a file that is cut short for a shorter one.
"""

import re
import struct
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from PIL import Image

from vividq.io_utils.read.decoding import check_size
from vividq.io_utils.write.indexed import UNTIMED

_SCREEN_BYTES, _DESCRIPTOR_BYTES = 13, 10
_MARK = re.compile(rb"[!,;]")  # Of an extension, an image and the end. Stray bytes are passed over.
_CONTROL = b"!\xf9"  # The extension with the next patch's duration, disposal and transparency.
_REPEATS = re.compile(rb"!\xff\x0b(?:NETSCAPE2\.0|ANIMEXTS1\.0)(?:\x05\x02.{4})?\x03\x01(..)", re.DOTALL)
_HAS_TABLE, _INTERLACED = 0x80, 0x40
_ERASE, _UNDO = (2,), (3, 4)  # Disposals. Early encoders wrote 4 for 3.
_LEAST_TICKS = 2  # Of 10 ms. A frame with fewer counts as one without a duration.
_GRAYS = bytes(level for level in range(256) for _ in "RGB")  # For a file without any table.


class _Patch(NamedTuple):
    """One of the file's images, still packed, and what its control extension says."""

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


class Gif(Image.Image):
    """A Pillow image of a GIF's frames, which are decoded when they are needed, and only in their order."""

    format = "GIF"

    def __init__(self, content: bytes) -> None:
        super().__init__()
        patches, control = [], b""
        for block in _blocks(content):
            if block[:2] == _CONTROL and len(block) >= 8:
                control = bytes(block)
            elif block[0] == ord(","):
                patches.append(_patch(block, control, _table(content, 10, _SCREEN_BYTES)))
                control = b""
            elif repeats := _REPEATS.match(block):
                self.info["loop"] = int.from_bytes(repeats[1], "little")
        if not patches or control:
            raise ValueError("it is truncated")
        # The first frame may enlarge the screen. Later ones are cut off at its edge.
        first, (width, height) = patches[0], struct.unpack_from("<2H", content, 6)
        self._size = max(width, first.left + first.width), max(height, first.top + first.height)
        self._mode, self.n_frames, self.is_animated = "RGBA", len(patches), len(patches) > 1
        largest = max([self.size, *(patch[2:4] for patch in patches)], key=lambda size: size[0] * size[1])
        check_size(*largest, len(patches))
        self._frames, self._number = _laid(self.size, patches), -1

    def seek(self, frame: int) -> None:
        """Go on to a frame."""
        if not self._number <= frame < self.n_frames:
            raise EOFError
        while self._number < frame:
            shown, self.info["duration"] = next(self._frames)
            self.im, self._mode, self._number = shown.im, shown.mode, self._number + 1
        if frame == self.n_frames - 1:
            self._frames.close()  # Which frees the canvas.

    def load(self) -> Any:  # noqa: ANN401 (Pillow's type for it is private)
        """Decode the first frame, unless another has been sought."""
        self.seek(max(self._number, 0))
        return super().load()


def _laid(size: tuple[int, int], patches: list[_Patch]) -> Generator[tuple[Image.Image, int], None, None]:
    """Yield each frame and its milliseconds. The canvas starts clear, whatever the background colour."""
    canvas = Image.new("RGBA", size)
    for patch in patches:
        before = canvas.copy() if patch.disposal in _UNDO else canvas
        if patch.width and patch.height:
            _draw(patch, canvas)
        opaque = canvas.getchannel("A").getextrema()[0] == 255
        duration = 10 * patch.ticks if patch.ticks >= _LEAST_TICKS else UNTIMED
        yield canvas.convert("RGB") if opaque else canvas, duration
        canvas = before
        if patch.disposal in _ERASE:
            canvas.paste(0, (patch.left, patch.top, patch.left + patch.width, patch.top + patch.height))


def _draw(patch: _Patch, canvas: Image.Image) -> None:
    size, bits, blocks = (patch.width, patch.height), patch.stream[0], bytes(patch.stream[1:])
    try:
        indices = Image.frombytes("P", size, blocks, "gif", bits, patch.interlaced, -1)
    except ValueError:
        raise ValueError("a frame is truncated or damaged") from None
    indices.putpalette(patch.table.ljust(len(_GRAYS), b"\0"))
    if patch.transparent is not None:
        indices.info["transparency"] = patch.transparent
    pixels = indices.convert("RGBA")
    canvas.paste(pixels, (patch.left, patch.top), None if patch.transparent is None else pixels)


def _patch(block: memoryview, control: bytes, shared_table: bytes) -> _Patch:
    left, top, width, height, flags = struct.unpack_from("<4HB", block, 1)
    manner, ticks, index = struct.unpack_from("<BHB", control, 3) if control else (0, 0, 0)
    table = _table(block, 9, _DESCRIPTOR_BYTES)
    return _Patch(
        *(left, top, width, height),
        interlaced=bool(flags & _INTERLACED),
        table=table or shared_table or _GRAYS,
        stream=block[_DESCRIPTOR_BYTES + len(table) :],
        disposal=manner >> 2 & 7,
        ticks=ticks,
        transparent=index if manner & 1 else None,
    )


def _blocks(content: bytes) -> Iterator[memoryview]:
    """Yield the extensions and images. The file may end without its marks, but not inside any data."""
    try:
        at = _SCREEN_BYTES + _table_bytes(content[10])
        while (mark := _MARK.search(content, at)) and mark[0] != b";":
            at = mark.start()
            at += 2 if mark[0] == b"!" else _DESCRIPTOR_BYTES + _table_bytes(content[at + 9]) + 1
            while length := content[at]:
                at += 1 + length
                if at == len(content) and mark[0] == b",":  # Unpacking will tell whether it is whole.
                    break
            at += 1
            yield memoryview(content)[mark.start() : at]
    except IndexError:
        raise ValueError("it is truncated") from None


def _table(block: bytes | memoryview, flags_at: int, start: int) -> bytes:
    return bytes(block[start : start + _table_bytes(block[flags_at])])


def _table_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & _HAS_TABLE else 0
