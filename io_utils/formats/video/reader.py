"""The frames that are taken from a video: chosen by time, upright, and of one size."""

import itertools
import logging
import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import av
import numpy as np

from vividq.io_utils.formats.video.converter import Converter
from vividq.io_utils.formats.video.track import Track
from vividq.io_utils.pictures.color_tags import HDR_TRANSFERS, video_code_points
from vividq.io_utils.pictures.limits import check_size
from vividq.io_utils.pictures.metadata import Metadata
from vividq.io_utils.pictures.pixel_art import is_pixel_art
from vividq.io_utils.pictures.pixels import without_hidden_data
from vividq.io_utils.pictures.shaping import Shaping
from vividq.objective.arrays import Pixels

DEFAULT_SIDE, DEFAULT_FPS = 800, 15  # At most. A README's column is a little wider than this.
_SAME_SHAPE = 0.02  # Proportions that differ by less were only rounded, so such a frame gets no margins.


class Video:
    """An open video, and what is to be taken from it."""

    def __init__(self, name: str, content: bytes, shaping: Shaping) -> None:
        self._name, self._track = name, Track(content)
        check_size(*(side or 1 for side in self._track.size))
        self._timed = self._track.frames(shaping.start)
        if (first := next(self._timed, None)) is None:
            raise ValueError("it has no picture")
        self._first, frame = [first], first[2]
        self._convert, self._matrix = Converter(self._track, frame), _display_matrix(frame)
        self._stored_size = frame.width, frame.height
        size = max(round(frame.width * self._track.pixel_aspect), 1), frame.height
        self._size = size if self._matrix[0] else size[::-1]
        is_size_free, is_rate_free = not (shaping.width or shaping.height), not shaping.fps
        self._shaping = shaping = self._with_defaults(shaping)
        # FFmpeg resizes as it converts, where that is all there is to do. Only RGB can hold pixel art.
        is_art = frame.format.is_rgb or frame.format.has_palette
        is_art = is_art and is_pixel_art(self._convert(frame, self._stored_size))
        self._is_plain = not (shaping.crop or is_art) and shaping.resize == "stretch"
        is_hdr = frame.color_trc in HDR_TRANSFERS
        code_points = None if is_hdr else video_code_points(frame.color_primaries, frame.color_trc)
        self.metadata = Metadata(
            code_points=code_points,
            source_size=self._size,
            is_video=True,
            is_size_free=is_size_free,
            is_rate_free=is_rate_free,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._timed.close()

    def frames(self) -> Iterator[tuple[Pixels, float]]:
        """Yield the frames that are chosen, with their milliseconds in the video, and say what was chosen."""
        shaping, count, seconds = self._shaping, 0, 0.0
        self._check_length()
        for frame, duration in shaping.chosen(itertools.chain([self._first.pop()], self._timed)):
            yield self._shown(frame), duration
            count, seconds = count + 1, seconds + duration / 1000
        logging.getLogger(__name__).info(
            "Took {:,} frame{} of {}×{} from {}: {:.1f} s at up to {:.3g} a second."
            " --width, --fps, --start and --end change that.".format(
                count, "s" * (count > 1), *shaping.size_for(*self._size), self._name, seconds, shaping.fps
            )
        )

    def _with_defaults(self, shaping: Shaping) -> Shaping:
        """Choose a size and a rate. A whole fraction of the video's own rate keeps motion even."""
        if not shaping.start and self._track.start + 0.001 <= (shaping.end or math.inf):
            shaping = replace(shaping, start=self._track.start)
        if not shaping.fps:
            rate = (self._track.rate or 0) * shaping.speed
            fps = rate / math.ceil(rate / DEFAULT_FPS - 0.05) if rate > DEFAULT_FPS else DEFAULT_FPS
            shaping = replace(shaping, fps=fps)
        width, height = shaping.size_for(*self._size)
        if shaping.width or shaping.height or max(width, height) <= DEFAULT_SIDE:
            return shaping
        return (
            replace(shaping, width=DEFAULT_SIDE) if width >= height else replace(shaping, height=DEFAULT_SIDE)
        )

    def _check_length(self) -> None:
        """Count the frames that will be taken by their timestamps, to refuse too many before decoding."""
        shaping = self._shaping
        times = self._track.times(shaping.end or math.inf)
        times.append(max(*times[-1:], shaping.start, 0) + 0.001)
        if len(times) < 2:
            return
        count = sum(1 for _ in shaping.chosen((*span, None) for span in itertools.pairwise(times)))
        try:
            check_size(*shaping.size_for(*self._size), max(2 * count - 2, 1) if shaping.bounce else count)
        except ValueError as error:
            raise ValueError(f"{error}; take less with --end, --fps or --width") from None

    def _shown(self, frame: av.VideoFrame) -> Pixels:
        """Convert a frame to RGB, turn it upright, and give it its size."""
        shaping, (a, b, c, d) = self._shaping, self._matrix
        size = shaping.size_for(*self._size) if self._is_plain else self._size
        check_size(*size)
        pixels = self._letterboxed(frame, size if a else size[::-1])
        pixels = pixels if a else pixels.swapaxes(0, 1)
        pixels = without_hidden_data(
            pixels[:: -1 if (b or d) < 0 else 1, :: -1 if (a or c) < 0 else 1].copy()
        )
        return pixels if self._is_plain else shaping.apply(pixels)

    def _letterboxed(self, frame: av.VideoFrame, size: tuple[int, int]) -> Pixels:
        """Convert a frame. If the recording has changed its proportions, add margins as a player does."""
        widening = frame.width / frame.height * self._stored_size[1] / self._stored_size[0]
        if abs(widening - 1) < _SAME_SHAPE:
            return self._convert(frame, size)
        inner = max(round(size[0] * min(widening, 1)), 1), max(round(size[1] / max(widening, 1)), 1)
        columns, rows = ((spare // 2, spare - spare // 2) for spare in np.subtract(size, inner))
        return np.pad(self._convert(frame, inner), [rows, columns, (0, 0)])


def _display_matrix(frame: av.VideoFrame) -> tuple[int, ...]:
    """Return a, b, c and d: the point (x, y) is shown at (ax + cy, bx + dy), turned or flipped."""
    data: Any = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = struct.unpack_from("=5i", data) if data else (1, 0, 0, 0, 1)
    return (a or 1, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0)
