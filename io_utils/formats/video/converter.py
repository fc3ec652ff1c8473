"""From a decoded frame's luma and chroma to RGB of a given size, in the colours that Chromium shows."""

import itertools
import struct
from typing import Any

import av
import av.filter
import numpy as np

from vividq.io_utils.formats.video.tone_mapping import PEAK_NITS, tone_mapped
from vividq.io_utils.formats.video.track import Track
from vividq.io_utils.pictures.color_tags import HDR_TRANSFERS
from vividq.objective.arrays import Pixels

_UNSPECIFIED = 2
_IPT_MATRICES = (14, 15)  # ICtCp, and Dolby Vision's own. Neither is a matrix on R, G and B.
_HD_ROWS = 720  # From here up, a video that names no colour matrix has BT.709's, and below it BT.601's,
_ALWAYS_BT601 = ("vp9", "av1", "theora")  # except in these codecs.
_CONTAINER_TAGS_WIN = ("vp8", "vp9")  # Their own frames can say little.
_SNAPPED_ALPHAS = np.array([0] * 4 + [*range(4, 252)] + [255] * 4, np.uint8)


class Converter:
    """Keeps FFmpeg's filters from one frame to the next, while they suit."""

    def __init__(self, track: Track, first: av.VideoFrame) -> None:
        self._track, self._filters = track, dict[object, av.filter.Graph]()
        light: Any = first.side_data.get("CONTENT_LIGHT_LEVEL")  # It starts with the brightest pixel's nits.
        self._peak = min((light and struct.unpack_from("=I", light)[0]) or PEAK_NITS, PEAK_NITS)

    def __call__(self, frame: av.VideoFrame, size: tuple[int, int]) -> Pixels:
        """Return RGB or RGBA pixels. Those of an HDR frame are in sRGB, and others keep their primaries."""
        track = self._track
        if track.codec in _CONTAINER_TAGS_WIN and track.tags[0] != _UNSPECIFIED:
            frame.colorspace, frame.color_range = track.tags[0], track.tags[1] or frame.color_range
        elif track.codec == "vp8":  # FFmpeg calls every such frame BT.601.
            frame.colorspace = _UNSPECIFIED
        if frame.colorspace in _IPT_MATRICES:
            raise ValueError("its colours are in Dolby Vision's own space; export it as HLG or HDR10")
        is_hdr = frame.color_trc in HDR_TRANSFERS
        graph = self._filter(frame, size, is_hdr)
        graph.vpush(frame)
        levels: Any = graph.vpull().to_ndarray()
        pixels: Pixels = (
            tone_mapped(levels, frame.color_primaries, frame.color_trc, self._peak) if is_hdr else levels
        )
        if pixels.shape[2] == 4:  # Lossy alpha misses 0 and 255 by a little.
            pixels[..., 3] = _SNAPPED_ALPHAS[pixels[..., 3]]
        return pixels

    def _filter(self, frame: av.VideoFrame, size: tuple[int, int], is_hdr: bool) -> av.filter.Graph:
        key = frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range, size, is_hdr
        if key not in self._filters:
            is_hd = frame.height >= _HD_ROWS and self._track.codec not in _ALWAYS_BT601
            guess = "bt2020" if is_hdr else "bt709" if is_hd else "bt601"
            matrix = guess if frame.colorspace == _UNSPECIFIED else "auto"
            has_alpha = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
            steps = [
                ("buffer", "video_size={}x{}:pix_fmt={}:colorspace={}:range={}:time_base=1".format(*key)),
                (
                    "scale",
                    "{}:{}:flags=lanczos+accurate_rnd+full_chroma_int:in_color_matrix={}".format(
                        *size, matrix
                    ),
                ),
                # FFmpeg's conversion to planes gives the same levels, in a quarter of the time.
                ("format", [["gbrp", "gbrap"], ["gbrp16le", "gbrap16le"]][is_hdr][has_alpha]),
                ("scale", None),
                ("format", [["rgb24", "rgba"], ["rgb48le", "rgba64le"]][is_hdr][has_alpha]),
                ("buffersink", None),
            ]
            self._filters = {key: (graph := av.filter.Graph())}
            graph.threads = 1
            graph.link_nodes(*itertools.starmap(graph.add, steps)).configure()
        return self._filters[key]
