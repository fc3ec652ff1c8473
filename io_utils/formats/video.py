"""MP4, MOV, WebM and MKV in, through PyAV, as a browser shows and plays them."""

import io
import itertools
import logging
import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from vividq.io_utils.errors import reason
from vividq.io_utils.pictures.color_tags import video_code_points
from vividq.io_utils.pictures.frames import resampled
from vividq.io_utils.pictures.limits import check_size
from vividq.io_utils.pictures.metadata import Metadata
from vividq.io_utils.pictures.pixels import without_hidden_data
from vividq.io_utils.pictures.shaping import Shaping
from vividq.objective.arrays import Pixels

try:
    import av
    import av.filter
except ImportError:
    raise ValueError(
        'it is a video, which needs the video extra: pip install av (or ".[video]" in a clone)'
    ) from None

DEFAULT_SIDE, DEFAULT_FPS = 800, 15  # At most. A README's column is a little wider than this.
_MAX_TRUE_RATE = 240  # A higher stated rate is only the unit of a variable one's timestamps.
_HD_ROWS = 720  # From here up, a video that names no colour matrix has BT.709's, and below it BT.601's.
_UNSPECIFIED = 2
_MATROSKA, _SEGMENT = b"\x1aE\xdf\xa3", b"\x18S\x80g"
_SNAPPED_ALPHAS = np.array([0] * 4 + [*range(4, 252)] + [255] * 4, np.uint8)
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own ignore a WebM's alpha.


class Video:
    """An open video. Only `content` is read: the demuxer is named, and it may open nothing else."""

    def __init__(self, name: str, content: bytes, shaping: Shaping) -> None:
        is_matroska = content.startswith(_MATROSKA)
        if (_matroska_length if is_matroska else _mp4_length)(content) > len(content):
            raise ValueError("the video is truncated")
        try:
            options = {"protocol_whitelist": "none"}
            self._file = av.open(
                io.BytesIO(content),
                "r",
                "matroska" if is_matroska else "mov",
                options,
                metadata_errors="ignore",
            )
        except av.FFmpegError as error:
            raise ValueError("the video is truncated or damaged") from error
        streams = [
            s for s in self._file.streams.video if not s.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams:
            raise ValueError("it has no picture, only sound or other data")
        self._name = name
        self._stream = max(streams, key=lambda s: bool(s.disposition & av.stream.Disposition.default))
        if self._stream.codec_context is None:
            raise ValueError("its codec is one that FFmpeg cannot decode")
        check_size(self._stream.width or 1, self._stream.height or 1)
        stated = self._stream.codec_context  # Its tags are the container's until a frame has been decoded.
        self._tags = (stated.colorspace, stated.color_range) if stated.name == "vp8" else None
        self._origin = float((self._stream.start_time or 0) * (self._stream.time_base or 0))
        self._decoded = self._decode(shaping.start)
        self._first = next(self._decoded, None)
        if self._first is None:
            raise ValueError(
                f"it has no frame from {shaping.start:g} s on" if shaping.start else "it has no picture"
            )
        self._matrix = _display_matrix(self._first)
        size = round(self._first.width * (self._stream.sample_aspect_ratio or 1)), self._first.height
        self._size = size if self._matrix[0] else size[::-1]
        self._shaping = self._with_defaults(shaping)
        code_points = video_code_points(self._first.color_primaries, self._first.color_trc)
        self.metadata = Metadata(code_points=code_points, source_size=self._size, is_video=True)
        if self.metadata.is_hdr:
            raise ValueError("the video is HDR; export it in standard dynamic range first")
        self._filters: dict[object, av.filter.Graph] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def frames(self) -> Iterator[tuple[Pixels, float]]:
        """Yield the frames that are chosen, with their milliseconds, and then say what was chosen."""
        shaping, count, seconds = self._shaping, 0, 0.0
        for frame, duration in resampled(self._timed(), shaping.start, shaping.end or math.inf, shaping.fps):
            yield self._shown(frame), duration
            count, seconds = count + 1, seconds + duration / 1000
        logging.getLogger(__name__).info(
            "Took {:,} frames of {}×{} from {}: {:.1f} s at up to {:.3g} a second."
            " --width, --fps, --start and --end change that.".format(
                count, *shaping.size_for(*self._size), self._name, seconds, shaping.fps
            )
        )

    def _with_defaults(self, shaping: Shaping) -> Shaping:
        """Choose a size and a rate. A whole fraction of the video's own rate keeps motion even."""
        if not shaping.fps:
            rate = float(self._stream.guessed_rate or 0)
            is_even = DEFAULT_FPS < rate <= _MAX_TRUE_RATE
            shaping = replace(
                shaping, fps=rate / math.ceil(rate / DEFAULT_FPS - 0.05) if is_even else DEFAULT_FPS
            )
        width, height = shaping.size_for(*self._size)
        if shaping.width or shaping.height or max(width, height) <= DEFAULT_SIDE:
            return shaping
        return (
            replace(shaping, width=DEFAULT_SIDE) if width >= height else replace(shaping, height=DEFAULT_SIDE)
        )

    def _decode(self, start: float) -> Iterator[av.VideoFrame]:
        stream = self._stream
        decoder: Any = stream.codec_context
        has_alpha = "1" in (stream.metadata.get("alpha_mode"), stream.metadata.get("ALPHA_MODE"))
        if has_alpha and _ALPHA_DECODERS.get(decoder.name) in av.codecs_available:
            decoder = av.VideoCodecContext.create(_ALPHA_DECODERS[decoder.name], "r")
        decoder.thread_count = 1  # FFmpeg's threads would outlast the file, and hang a forked process.
        try:
            if start and stream.time_base:
                self._file.seek(int((self._origin + start) / stream.time_base), stream=stream)
            for packet in self._file.demux(stream):
                frames = decoder.decode(packet)
                if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
                    raise ValueError("the video is truncated or damaged")
                yield from frames
        except av.FFmpegError as error:
            raise ValueError(f"the video is truncated or damaged ({reason(error)})") from error

    def _timed(self) -> Iterator[tuple[float, float, av.VideoFrame]]:
        """Yield each frame after the seconds at which it appears and disappears."""
        unit, usual = float(self._stream.time_base or 0), 1 / float(self._stream.guessed_rate or DEFAULT_FPS)
        frames: Iterator[Any] = itertools.chain([self._first], self._decoded, [None])
        now = max(float(self._first.pts or 0) * unit - self._origin, 0) if self._first else 0.0
        for frame, following in itertools.pairwise(frames):
            end = now + (frame.duration * unit or usual)
            if following is None:  # A recorder may hold its last frame until the track ends.
                end = max(end, (self._stream.duration or 0) * unit)
            elif following.pts is not None:
                end = max(following.pts * unit - self._origin, now)
            yield now, (now := end), frame

    def _shown(self, frame: av.VideoFrame) -> Pixels:
        """Convert a frame to RGB, turn it upright, and give it its size."""
        shaping, (a, b, c, d) = self._shaping, self._matrix
        is_plain = not shaping.crop and shaping.resize == "stretch"  # FFmpeg then resizes as it converts.
        size = shaping.size_for(*self._size) if is_plain else self._size
        check_size(*size)
        graph = self._filter(frame, size if a else size[::-1])
        graph.vpush(frame)
        pixels = np.asarray(graph.vpull().to_ndarray(), np.uint8)
        if pixels.shape[2] == 4:  # Lossy alpha misses 0 and 255 by a little.
            pixels[..., 3] = _SNAPPED_ALPHAS[pixels[..., 3]]
        pixels = pixels if a else pixels.swapaxes(0, 1)
        pixels = without_hidden_data(
            pixels[:: -1 if (b or d) < 0 else 1, :: -1 if (a or c) < 0 else 1].copy()
        )
        return pixels if is_plain else shaping.apply(pixels)

    def _filter(self, frame: av.VideoFrame, size: tuple[int, int]) -> av.filter.Graph:
        """Return FFmpeg's converter for frames like this one. A recording may change its size midway."""
        if self._tags and self._tags[0] != _UNSPECIFIED:  # VP8's own frames can only say BT.601.
            frame.colorspace, frame.color_range = self._tags
        key = frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range
        if key not in self._filters:
            guess = "bt709" if frame.height >= _HD_ROWS else "bt601"
            matrix = guess if frame.colorspace == _UNSPECIFIED else "auto"
            has_alpha = any(component.is_alpha for component in frame.format.components)
            source = "video_size={}x{}:pix_fmt={}:colorspace={}:range={}:time_base=1".format(*key)
            scale = "{}:{}:flags=lanczos+accurate_rnd+full_chroma_int:in_color_matrix={}".format(
                *size, matrix
            )
            self._filters = {key: (graph := av.filter.Graph())}
            graph.threads = 1
            steps = [
                ("buffer", source),
                ("scale", scale),
                ("format", "rgba" if has_alpha else "rgb24"),
                ("buffersink", None),
            ]
            graph.link_nodes(*itertools.starmap(graph.add, steps)).configure()
        return self._filters[key]


def _display_matrix(frame: av.VideoFrame) -> tuple[int, ...]:
    """Return a, b, c and d: the point (x, y) is shown at (ax + cy, bx + dy), turned or flipped."""
    data: Any = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = struct.unpack_from("=5i", data) if data else (1, 0, 0, 0, 1)
    return (a or 1, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0)


def _mp4_length(content: bytes) -> int:
    """Return the length that the top-level boxes state. One of length 0 runs to the end."""
    at = 0
    while at + 16 <= len(content) and content[at + 4 : at + 8].isalnum():
        length, long_length = struct.unpack_from(">I4xQ", content, at)
        at += max(long_length if length == 1 else length or len(content) - at, 8)
    return at


def _matroska_length(content: bytes) -> int:
    """Return the length that the elements state. Those of a live recording that state none are entered."""
    at = 0
    while at < len(content) and content[at]:
        name, at = content[at : at + 4], at + 9 - content[at].bit_length()
        width = 9 - content[at : at + 1].ljust(1, b"\x80")[0].bit_length()
        length = int.from_bytes(content[at : at + width]) % 2 ** (7 * width)
        is_stated = length != 2 ** (7 * width) - 1
        at += width + length * is_stated
        if name == _SEGMENT and is_stated:
            break
    return at
