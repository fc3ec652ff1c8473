"""The files that the input of `shrink` may become: an exact one, or one of a palette and labels."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from vividq.io_utils.errors import reading
from vividq.io_utils.formats.catalog import FORMATS, container_of
from vividq.io_utils.formats.container import Keep
from vividq.io_utils.formats.png.scanlines import estimated_size
from vividq.io_utils.formats.png.writer import png_of
from vividq.io_utils.marks import ShrinkMark, marked
from vividq.io_utils.original import Original
from vividq.io_utils.pictures.indexed import Indexed, distinct_colors
from vividq.io_utils.pictures.metadata import Metadata
from vividq.io_utils.replacing import nine_patch_border
from vividq.objective.arrays import Colors, Flags, Labels

# Tight compression of true colour takes longer than a search, so it is skipped if it would have to come in
# under this share of a quick estimate.
MIN_SHARE_OF_ESTIMATE = {"png": 0.55, "webp": 0.3, "gif": 0.0}
ESTIMATED_FRAMES = 4
TRIAL_PIXELS = 2**16  # Packing is timed on about this many of each of two frames.


@dataclass
class Packer:
    """Encodes results, with the metadata that is to stay."""

    original: Original
    max_colors: int | None  # If given, even an exact result must be indexed, with no more entries.
    quick: bool

    @property
    def can_keep_pixels(self) -> bool:
        """Whether the pixels as they are would do for a result. Those of a video take far too many bytes."""
        original = self.original
        if self.max_colors:
            return (original.color_count or inf) <= self.max_colors
        if original.container or original.color_count:
            return True
        return original.kind != "gif" and (original.lossless or not original.decoded.metadata.is_video)

    def is_exact_within(self, size: float) -> bool:
        """Tell whether there is an exact file within this many bytes, by an estimate if that is clear."""
        original, frames = self.original, self.original.frames
        if not self.can_keep_pixels:
            return False
        if not (original.color_count or (original.container and len(original.content) <= size)):
            numbers = range(1, len(frames), len(frames) // ESTIMATED_FRAMES + 1)
            changes = [estimated_size(frames[number] - frames[number - 1]) for number in numbers]
            estimate = estimated_size(frames[0]) + (len(frames) - 1) * sum(changes) / max(len(changes), 1)
            if MIN_SHARE_OF_ESTIMATE[original.kind] * estimate > size:
                return False
        return len(self.exact) <= size

    @cached_property
    def exact(self) -> bytes:
        """The smallest file with the pixels as they are, without a mark.

        That is the input repacked, which keeps its samples and indices, or its decoded pixels encoded anew.
        """
        original, decoded = self.original, self.original.decoded
        metadata, must_repack = decoded.metadata, bool(original.reason_to_keep_samples)
        if not original.container or (self.max_colors and not (decoded.indexed or must_repack)):
            return self._encoded_anew()
        has_color_tags = metadata.was_converted or bool(metadata.profile) or not metadata.is_srgb
        keep: Keep = "display" if original.strip and has_color_tags else original.keep
        with reading(original.name):
            repacked = original.container.repacked(keep, metadata, self.quick)
        if must_repack or (original.lossless and (metadata.is_deep or has_color_tags)):
            return repacked
        if decoded.timing and FORMATS[original.kind].is_too_fast(decoded.timing):
            return repacked if original.lossless or original.in_place else self._encoded_anew()
        if keep != original.keep:  # The pixels have been converted to sRGB, so that the colour tags can go.
            converted = container_of(self._encoded_anew()).repacked("resolution", Metadata(), self.quick)
            return (
                converted
                if len(converted) + len(original.container.mark) * 2 <= len(original.content)
                else repacked
            )
        return min(repacked, self._encoded_anew(), key=len) if self._may_beat_repacking() else repacked

    def encoded(self, palette: Colors, labels: Sequence[Labels]) -> bytes:
        """Return the file of a palette and each frame's labels, without a mark."""
        if self.pinned:
            where, line = self.pinned
            labels = [labels[0].astype(np.uint16)]
            labels[0][where], palette = len(palette) + line.frames[0][0], np.vstack([palette, line.palette])
        return self._encoded(Indexed(palette, labels, local_tables=self.original.kind == "gif").compacted())

    def marked_size(self, palette: Colors, labels: Sequence[Labels]) -> int:
        """Return the length of that file with a mark."""
        return len(ShrinkMark(0, 0, 0).added_to(self.encoded(palette, labels)))

    @cached_property
    def pinned(self) -> tuple[Flags, Indexed] | None:
        """The pixels that keep their colours whatever their labels are, and their colours as one row."""
        original = self.original
        where = nine_patch_border(original.name, original.clip) if original.kind == "png" else None
        return None if where is None else (where, Indexed.of_pixels([original.frames[0][where][None]]))

    @property
    def pinned_colors(self) -> int:
        """The number of entries that those pixels take."""
        return len(self.pinned[1].palette) if self.pinned else 0

    def seconds_to_pack(self) -> float:
        """Estimate the time that a result will take to encode and mark, from a band in 64 levels of green."""
        frames, timing = self.original.frames, self.original.clip.timing
        height, width = frames[0].shape[:2]
        rows = min(TRIAL_PIXELS // width + 1, height)
        bands = [frame[(height - rows) // 2 :][:rows, :, 1] for frame in frames[:2]]
        grays = np.arange(64, dtype=np.uint8).repeat(3).reshape(-1, 3)
        labels = [(band // 4).astype(np.uint16) for band in bands]
        trial = Indexed(grays, labels, timing and replace(timing, durations=[100, 100]), quick=self.quick)
        started = time.perf_counter()
        marked(FORMATS[self.original.kind].encode(trial), 0)
        return float((time.perf_counter() - started) * len(frames) * height / (len(bands) * rows))

    def _may_beat_repacking(self) -> bool:
        """Tell whether the decoded pixels allow anything that repacking has not tried."""
        original, decoded = self.original, self.original.decoded
        if decoded.metadata.is_deep:
            return original.in_place  # The rule on replacing has then found that 16 bits only repeat 8.
        may_clear_hidden = decoded.channels == 4 and not (
            original.lossless or original.in_place or decoded.indexed
        )
        return bool(original.color_count and (decoded.timing or original.kind == "webp" or may_clear_hidden))

    def _encoded_anew(self) -> bytes:
        clip = self.original.clip
        if self.original.kind == "png" and not (clip.timing or self.max_colors):
            return self._with_metadata(png_of(clip.frames[0], clip.metadata, self.quick))
        return self._encoded(Indexed.of_pixels(clip.frames, distinct_colors(clip.frames)))

    def _encoded(self, picture: Indexed) -> bytes:
        clip = self.original.clip
        picture = replace(picture, timing=clip.timing, metadata=clip.metadata, quick=self.quick)
        return self._with_metadata(FORMATS[self.original.kind].encode(picture.sorted_for_compression()))

    def _with_metadata(self, data: bytes) -> bytes:
        file = self.original.container
        return file.with_metadata_in(data) if file and self.original.keep == "all" else data
