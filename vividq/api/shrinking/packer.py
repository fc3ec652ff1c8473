"""The files that the input of `shrink` may become: an exact one, or one of a palette and labels."""

import io
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vividq.api.shrinking.original import Original
from vividq.api.shrinking.recognition import Pinned, color_bleed
from vividq.io_utils.errors import reading
from vividq.io_utils.formats.catalog import FORMATS, container_of
from vividq.io_utils.formats.container import Keep
from vividq.io_utils.formats.png.scanlines import estimated_size
from vividq.io_utils.formats.png.writer import png_of
from vividq.io_utils.marks import ShrinkMark, marked, marked_gif
from vividq.io_utils.pictures.indexed import Indexed, distinct_colors
from vividq.objective.arrays import Colors, Labels
from vividq.objective.perception import tuning

TRIAL_PIXELS = 2**16  # Packing is timed on about this many of each of two frames.


@dataclass
class Packer:
    """Encodes results, with the metadata that is to stay."""

    original: Original
    quick: bool  # Whether to compress in a fraction of the time, and less tightly.
    threads: int = 1

    def repacked(self) -> bytes:
        """Return the input's own samples and indices, compressed anew, without a mark."""
        original, metadata = self.original, self.original.decoded.metadata
        keep: Keep = "display" if original.options.strip and self._has_color_tags else original.keep
        with reading(original.name):
            file = original.container or container_of(original.content)
            return file.repacked(keep, metadata.orientation, self.quick, original.options.in_place)

    def exact(self) -> bytes:
        """Return the smallest file with the pixels as they are: the input repacked, or encoded anew."""
        original, options, decoded = self.original, self.original.options, self.original.decoded
        is_too_fast = decoded.timing and FORMATS[original.kind].is_too_fast(decoded.timing)
        if not original.container or (options.indexed and not decoded.indexed):
            return self._encoded_anew()
        if options.lossless and (decoded.metadata.is_deep or self._has_color_tags):
            return self.repacked()
        if is_too_fast and not original.stays_whole:
            return self._encoded_anew()
        if options.strip and self._has_color_tags:  # The pixels are in sRGB now, so that the tags can go.
            converted = container_of(self._encoded_anew()).repacked(
                "resolution", 1, self.quick, options.in_place
            )
            fits = len(converted) + 2 * len(original.container.mark) <= original.size
            return converted if fits else self.repacked()
        return min([self.repacked(), *([self._encoded_anew()] if self._may_beat_repacking else [])], key=len)

    def exact_within(self, size: float) -> bytes | None:
        """Return the exact file if it has no more bytes. It is not packed if an estimate rules that out."""
        original, frames = self.original, self.original.frames
        if not original.can_keep_pixels:
            return None
        if not (original.color_count or (original.container and original.size <= size)):
            numbers = range(1, len(frames), len(frames) // 4 + 1)
            share = tuning.MIN_SHARE_OF_ESTIMATE[original.kind]
            for sample_bytes, caution in (2**16, 0.5), (2**19, 1):  # A small sample is usually enough.
                changes = [estimated_size(frames[n] - frames[n - 1], sample_bytes) for n in numbers] or [0]
                estimate = estimated_size(frames[0], sample_bytes) + (len(frames) - 1) * np.mean(changes)
                if caution * share * estimate > size:
                    return None
        return data if len(data := self.exact()) <= size else None

    def marked(self, palette: Colors, labels: Sequence[Labels], quality: float) -> tuple[bytes, int | None]:
        """Return the file of a palette and each frame's labels, with a mark, and its number of colours."""
        picture = self._indexed(palette, labels)
        if self.original.kind == "gif":
            return marked_gif(io.BytesIO(self._encoded(picture)), picture, quality)
        return marked(self._encoded(picture), quality)

    def marked_size(self, palette: Colors, labels: Sequence[Labels]) -> int:
        """Return the length of that file."""
        return len(ShrinkMark(0, 0, 0).added_to(self._encoded(self._indexed(palette, labels))))

    @property
    def free_colors(self) -> int:
        """The number of entries that are left for a search, beside pinned pixels and a background colour."""
        original, colors = self.original, self.original.options.colors
        if original.container and original.container.has_background and original.keep == "all":
            colors = min(colors, 255 - bool(original.clip.timing))
        return colors - (len(self._pinned[1].palette) if self._pinned else 0)

    def seconds_to_pack(self, exact: bool = False) -> float:
        """Estimate the time that a result takes to encode, from a band as it is or in 64 levels of green."""
        frames, timing = self.original.frames, self.original.clip.timing
        height, width = frames[0].shape[:2]
        rows = min(TRIAL_PIXELS // width + 1, height)
        bands = [frame[(height - rows) // 2 :][:rows] for frame in frames[:2]]
        started = time.perf_counter()
        trial = Indexed.of_pixels(
            bands if exact else [band[..., [1, 1, 1]] & np.uint8(0xFC) for band in bands]
        )
        trial = replace(trial, timing=timing and replace(timing, durations=[100, 100]), quick=self.quick)
        marked(FORMATS[self.original.kind].encode(trial), 0)
        return float((time.perf_counter() - started) * len(frames) * height / (len(bands) * rows))

    @cached_property
    def _pinned(self) -> Pinned | None:
        """The pixels that have colours of their own, whatever their labels are."""
        original, options, clip = self.original, self.original.options, self.original.clip
        may_be_texture = (
            options.in_place and clip.channels == 4 and original.kind != "gif" and not clip.timing
        )
        if original.border or not may_be_texture:
            return original.border
        return color_bleed(clip.frames[0], int(options.colors * tuning.BLEED_SHARE))

    @property
    def _has_color_tags(self) -> bool:
        metadata = self.original.decoded.metadata
        return metadata.was_converted or bool(metadata.profile) or not metadata.is_srgb

    @property
    def _may_beat_repacking(self) -> bool:
        """Whether the decoded pixels allow anything that repacking has not tried."""
        original, decoded = self.original, self.original.decoded
        if decoded.metadata.is_deep:
            return original.options.in_place  # It has then been found that 16 bits only repeat 8.
        may_clear_hidden = decoded.channels == 4 and not (original.stays_whole or decoded.indexed)
        return bool(original.color_count and (decoded.timing or original.kind == "webp" or may_clear_hidden))

    def _indexed(self, palette: Colors, labels: Sequence[Labels]) -> Indexed:
        if self._pinned:
            where, line = self._pinned
            labels = [labels[0].astype(np.uint16)]
            labels[0][where], palette = len(palette) + line.frames[0][0], np.vstack([palette, line.palette])
        return Indexed(palette, labels, local_tables=self.original.kind == "gif").compacted()

    def _encoded_anew(self) -> bytes:
        clip, colors = self.original.clip, distinct_colors(self.original.clip.frames)
        if self.original.kind == "png" and not (clip.timing or self.original.options.indexed):
            return self._with_metadata(png_of(clip.frames[0], clip.metadata, self.quick))
        if colors is None and not clip.timing:  # An entry for each pixel spares sorting millions of colours.
            pixels = clip.frames[0]
            labels = np.arange(pixels[..., 0].size, dtype=np.uint32).reshape(pixels.shape[:2])
            return self._encoded(Indexed(pixels.reshape(labels.size, -1), [labels]))  # type: ignore[list-item]
        return self._encoded(Indexed.of_pixels(clip.frames, colors))

    def _encoded(self, picture: Indexed) -> bytes:
        clip = self.original.clip
        picture = replace(
            picture, timing=clip.timing, metadata=clip.metadata, quick=self.quick, threads=self.threads
        )
        encode = FORMATS[self.original.kind].encode
        return self._with_metadata(encode(picture.sorted_for_compression(), keep_delays=True))

    def _with_metadata(self, data: bytes) -> bytes:
        file = self.original.container
        return file.with_metadata_in(data) if file and self.original.keep == "all" else data
