"""The input of `shrink`, and the files that it may become: exact ones, or those of a palette and labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import inf

import numpy as np

from vividq.io_utils.errors import reading
from vividq.io_utils.formats.catalog import FORMATS, FormatName, container_of, format_in
from vividq.io_utils.formats.container import Keep
from vividq.io_utils.formats.png.scanlines import estimated_size
from vividq.io_utils.formats.png.writer import png_of
from vividq.io_utils.marks import ShrinkMark, pixels_checksum
from vividq.io_utils.pictures.appearance import as_stored
from vividq.io_utils.pictures.clips import Clip, as_clip, decode_clip
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS, Indexed, distinct_colors
from vividq.io_utils.pictures.metadata import Metadata
from vividq.io_utils.pictures.pixels import ImageLike, file_of, with_channels, without_hidden_data
from vividq.io_utils.replacing import exact_pixels, reason_to_keep_samples, reason_to_leave
from vividq.objective.arrays import Colors, Flags, Labels, Mask, Pixels

# Tight compression of true colour takes longer than a search, so it is skipped if it would have to come in
# under this share of a quick estimate.
MIN_SHARE_OF_ESTIMATE = {"png": 0.55, "webp": 0.3, "gif": 0.0}
ESTIMATED_FRAMES = 4


class Packer:
    """Decodes an input only when it must, and encodes results with the metadata that is to stay."""

    def __init__(
        self,
        image: ImageLike | Clip,
        kind: FormatName,
        *,
        lossless: bool,
        strip: bool,
        keep_metadata: bool,
        replacing: bool,
        max_colors: int | None,
        quick: bool,
    ) -> None:
        """Take the options of `shrink`. With `max_colors`, even an exact result must be indexed."""
        self._image, self.kind, self.max_colors, self.quick = image, kind, max_colors, quick
        self.name, self.content = file_of(image) or ("the picture", b"")
        with reading(self.name):
            self._file = container_of(self.content) if format_in(self.content) else None
        self.same_format = format_in(self.content) == kind
        self._lossless, self.replacing = lossless, replacing and self.same_format
        self._converts = strip and not lossless  # A conversion to sRGB changes the samples.
        keeps_all = self.same_format and (replacing or keep_metadata)
        self._keep: Keep = "resolution" if strip else "all" if keeps_all else "display"

    def mark_if_finished(self) -> ShrinkMark | None:
        """Return the file's mark, without decoding, if nothing has changed it and no metadata is to go."""
        file = self._file if self.same_format else None
        mark = file and ShrinkMark.of(file)
        return (
            mark
            if file and mark and mark.fits_file(file) and (self._keep == "all" or not file.has_metadata)
            else None
        )

    @cached_property
    def mark(self) -> ShrinkMark | None:
        """The file's mark, if that was made for its pixels. The first version of it cannot tell."""
        if not self._file or not (mark := ShrinkMark.of(self._file)):
            return None
        fits = mark.pixels_checksum is None or mark.fits_file(self._file)
        return mark if fits or mark.pixels_checksum == pixels_checksum(self.source.frames) else None

    @cached_property
    def source(self) -> Clip:
        """The input as decoded. The colour under alpha 0 is still there if an exact result must have it."""
        if not self.content:
            return as_clip(self._image)
        keep_profile = not self._converts and (self.kind != "gif" or self.same_format)
        return decode_clip(
            self.name, self.content, keep_profile=keep_profile, keep_hidden=self._lossless or self.replacing
        )

    @cached_property
    def clip(self) -> Clip:
        """The input as the format can hold it, with as many channels in each frame."""
        is_fit = self.same_format and (
            self._lossless or self.replacing
        )  # Frames that are too fast then stay.
        clip = self.source if is_fit else FORMATS[self.kind].fitted(self.source)
        clip = clip.in_srgb() if self._converts and not clip.metadata.is_hdr else clip
        if self._orientation > 1:
            clip = clip.mapped(lambda frame: as_stored(frame, self._orientation))
        return (replace(clip, metadata=Metadata()) if self._keep == "all" else clip).uniform()

    @cached_property
    def frames(self) -> Sequence[Pixels]:
        """The frames for a search, with no colour under alpha 0."""
        has_hidden = self.clip.channels == 4 and (self._lossless or self.replacing)
        return (
            self.clip.mapped(lambda f: with_channels(without_hidden_data(f), 4)) if has_hidden else self.clip
        ).frames

    def turned(self, mask: Mask) -> Mask:
        """Return an upright mask as `frames` lie."""
        return as_stored(mask, self._orientation)

    @cached_property
    def color_count(self) -> int | None:
        """The number of colours that show, if a palette holds them."""
        return None if (colors := distinct_colors(self.frames)) is None else len(colors)

    @cached_property
    def pinned(self) -> tuple[Colors, Flags, Labels]:
        """The colours that some pixels must keep, those pixels, and their indices among the colours."""
        where = exact_pixels(self.name, self.clip) if self.kind == "png" else None
        if where is None:
            return np.zeros((0, self.clip.channels), np.uint8), np.zeros((0, 0), bool), np.zeros(0, np.uint16)
        line = Indexed.of_pixels([self.frames[0][where][None]])
        return line.palette, where, line.frames[0][0]

    def reason_to_leave(self) -> str:
        """Say why the input must not be replaced at all, if so. One that cannot be read is an error."""
        return (
            reason_to_leave(self._file, self._keep) if self.source and self._file and self.replacing else ""
        )

    @cached_property
    def reason_to_keep_samples(self) -> str:
        """Why the pixels must stay exact, if they must."""
        if not (self._file and self.same_format):
            return ""
        with reading(self.name):
            return reason_to_keep_samples(self.name, self._file, self.source, self._keep, self.replacing)

    def reason_not_exact(self) -> str:
        """Say what the format cannot hold of the input's samples, if anything."""
        source, name = self.source, FORMATS[self.kind].name
        if self.same_format:
            return ""
        if source.metadata.is_deep:
            return "it has more than 8 bits a channel, which only a PNG that stays one can keep"
        if self.kind == "gif" and self.color_count is None:
            return f"a {name} holds {MAX_INDEXED_COLORS} colours, and it has more"
        if (
            self.kind == "gif"
            and source.channels == 4
            and any((f[..., 3:] % 255).any() for f in source.frames)
        ):
            return f"a {name}'s alpha is on or off"
        return ""

    @property
    def can_keep_pixels(self) -> bool:
        """Whether the pixels as they are would do for a result. Those of a video take far too many bytes."""
        if self.max_colors:
            return (self.color_count or inf) <= self.max_colors
        if self.same_format or self.color_count:
            return True
        return self.kind != "gif" and (self._lossless or not self.source.metadata.is_video)

    def may_be_exact_within(self, size: float) -> bool:
        """Tell quickly whether `exact` might take no more than this many bytes."""
        if not self.can_keep_pixels or self.color_count or (self.same_format and len(self.content) <= size):
            return self.can_keep_pixels
        frames = self.frames
        numbers = range(1, len(frames), len(frames) // ESTIMATED_FRAMES + 1)
        changes = [estimated_size(frames[number] - frames[number - 1]) for number in numbers]
        estimate = estimated_size(frames[0]) + (len(frames) - 1) * sum(changes) / max(len(changes), 1)
        return MIN_SHARE_OF_ESTIMATE[self.kind] * estimate <= size

    @cached_property
    def exact(self) -> bytes:
        """The smallest file with the pixels as they are, without a mark."""
        needs_table = self.max_colors and not (self.source.indexed or self.reason_to_keep_samples)
        if needs_table or not (self._file and self.same_format):
            return self._encoded_anew()
        metadata, timing = self.source.metadata, self.source.timing
        must_be_exact = self._lossless or bool(self.reason_to_keep_samples)
        is_tagged = metadata.was_converted or bool(metadata.profile) or not metadata.is_srgb
        with reading(self.name):
            keep: Keep = "display" if self._keep == "resolution" and is_tagged else self._keep
            repacked = self._file.repacked(keep, metadata, self.quick)
        if self.reason_to_keep_samples or (must_be_exact and (metadata.is_deep or keep != self._keep)):
            return repacked
        if timing and FORMATS[self.kind].is_too_fast(timing):
            return repacked if must_be_exact or self.replacing else self._encoded_anew()
        if keep != self._keep:  # The pixels have been converted, so that the colour tags can go.
            return anew if len(anew := self._encoded_anew()) <= len(self.content) else repacked
        # Repacking keeps an indexed picture's table, and has tried one for any other still PNG.
        has_cleared_pixels = self.clip.channels == 4 and not (
            self._lossless or self.replacing or self.source.indexed
        )
        could_gain = timing or self.kind == "webp" or has_cleared_pixels
        if (metadata.is_deep and self.replacing) or (
            self.color_count and could_gain and not metadata.is_deep
        ):
            return min(repacked, self._encoded_anew(), key=len)
        return repacked

    def encoded(self, palette: Colors, labels: Sequence[Labels]) -> bytes:
        """Return the file of a palette and each frame's labels, without a mark."""
        colors, where, indices = self.pinned
        if len(colors):
            labels = [labels[0].astype(np.uint16)]
            labels[0][where], palette = len(palette) + indices, np.vstack([palette, colors])
        return self._encoded(Indexed(palette, labels, local_tables=self.kind == "gif").compacted())

    def marked_size(self, palette: Colors, labels: Sequence[Labels]) -> int:
        """Return the length of that file with a mark."""
        return len(ShrinkMark(0, 0, 0).added_to(self.encoded(palette, labels)))

    def _encoded_anew(self) -> bytes:
        frames = self.clip.frames
        if self.kind == "png" and not (self.clip.timing or self.max_colors):
            return self._with_metadata(png_of(frames[0], self.clip.metadata, self.quick))
        return self._encoded(Indexed.of_pixels(frames, distinct_colors(frames)))

    def _encoded(self, picture: Indexed) -> bytes:
        picture = replace(picture, timing=self.clip.timing, metadata=self.clip.metadata, quick=self.quick)
        return self._with_metadata(FORMATS[self.kind].encode(picture.sorted_for_compression()))

    def _with_metadata(self, data: bytes) -> bytes:
        return self._file.with_metadata_in(data) if self._file and self._keep == "all" else data

    @property
    def _orientation(self) -> int:
        """The EXIF orientation that a result will still have. Its pixels must lie as they were stored."""
        return self.source.metadata.orientation if self._keep == "all" else 1


def marked(data: bytes, quality: float) -> tuple[bytes, int | None]:
    """Return a result with its mark, and the number of its colours if they are at most 256."""
    frames = decode_clip("the result", data, keep_profile=True).frames
    count = None if (colors := distinct_colors(frames)) is None else len(colors)
    return ShrinkMark(max(int(quality), 0), count or 0, pixels_checksum(frames)).added_to(data), count
