"""A GIF as browsers show it. Only the decoding of LZW is Pillow's.

Pillow's reader gives margins the background colour, grows the picture with each frame that overhangs, loses
transparency if the first frame has none, and takes a file that is cut short for a shorter one.
"""

import struct
from collections.abc import Generator
from typing import Any

from PIL import Image

from vividq.io_utils.formats.gif.blocks import REPEATS, ImageBlock, heading_of, images_in, split_blocks
from vividq.io_utils.pictures.frames import DEFAULT_DURATION
from vividq.io_utils.pictures.limits import check_size

_ERASE, _UNDO = (2,), (3, 4)  # Disposals. Early encoders wrote 4 for 3.
_MIN_TICKS = 2  # Of 10 ms. A frame with fewer counts as one without a duration.


class Gif(Image.Image):
    """A Pillow image of a GIF's frames, which are decoded when they are needed, and only in their order."""

    format = "GIF"

    def __init__(self, content: bytes) -> None:
        super().__init__()
        blocks = list(split_blocks(content))
        for repeats in filter(None, map(REPEATS.match, blocks)):
            self.info["loop"] = int.from_bytes(repeats[1], "little")
        if not (images := list(images_in(blocks, heading_of(content)))):
            raise ValueError("it is truncated")
        # The first frame may enlarge the screen. Later ones are cut off at its edge.
        first, (width, height) = images[0], struct.unpack_from("<2H", content, 6)
        self._size = max(width, first.left + first.width), max(height, first.top + first.height)
        self._mode, self.n_frames, self.is_animated = "RGBA", len(images), len(images) > 1
        largest = max([self.size, *(image[2:4] for image in images)], key=lambda size: size[0] * size[1])
        check_size(*largest, len(images))
        self._first, self._frames, self._number = first, _composited(self.size, images), -1

    @property
    def indexed(self) -> Image.Image | None:
        """The table and the indices of a still picture that fills its screen."""
        return self._first.decoded() if self.n_frames == 1 and self._first[2:4] == self.size else None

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


def _composited(
    size: tuple[int, int], images: list[ImageBlock]
) -> Generator[tuple[Image.Image, int], None, None]:
    """Yield each frame and its milliseconds. The canvas starts transparent, whatever its background."""
    canvas = Image.new("RGBA", size)
    for image in images:
        before = canvas.copy() if image.disposal in _UNDO else canvas
        if image.width and image.height:
            indices = image.decoded()
            indices.putpalette(image.table.ljust(3 * 256, b"\0"))
            pixels = indices.convert("RGBA")
            canvas.paste(pixels, (image.left, image.top), None if image.transparent is None else pixels)
        opaque = canvas.getchannel("A").getextrema()[0] == 255
        duration = 10 * image.ticks if image.ticks >= _MIN_TICKS else DEFAULT_DURATION
        yield canvas.convert("RGB") if opaque else canvas, duration
        canvas = before
        if image.disposal in _ERASE:
            canvas.paste(0, (image.left, image.top, image.left + image.width, image.top + image.height))
