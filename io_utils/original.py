"""The input of `shrink`: its file, its mark, its pixels, and what a result must keep of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from vividq.io_utils import replacing
from vividq.io_utils.errors import reading
from vividq.io_utils.formats.catalog import FORMATS, FormatName, container_of, format_in
from vividq.io_utils.formats.container import Container, Keep
from vividq.io_utils.marks import ShrinkMark, pixels_checksum
from vividq.io_utils.pictures.appearance import as_stored
from vividq.io_utils.pictures.clips import Clip, as_clip, decode_clip
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS, distinct_colors
from vividq.io_utils.pictures.metadata import Metadata
from vividq.io_utils.pictures.pixels import ImageLike, with_channels, without_hidden_data
from vividq.objective.arrays import Pixels


@dataclass
class Original:
    """An input, and the options of `shrink` that decide how it is read. It is decoded only if need be."""

    image: ImageLike | Clip
    name: str
    content: bytes  # Empty if the image is no file.
    kind: FormatName  # Of the result.
    lossless: bool
    strip: bool
    keep_metadata: bool
    in_place: bool  # Whether the result will replace the file, and so has its format.

    @cached_property
    def container(self) -> Container | None:
        """The input's file taken apart, or None unless the result will have the same format."""
        with reading(self.name):
            return container_of(self.content) if format_in(self.content) == self.kind else None

    @property
    def keep(self) -> Keep:
        """Which of the file's metadata the result gets."""
        keeps_all = self.container and (self.in_place or self.keep_metadata)
        return "resolution" if self.strip else "all" if keeps_all else "display"

    @property
    def loses_metadata(self) -> bool:
        """Whether the file holds metadata that a result may not, so that its own bytes will not do."""
        return not self.container or (self.container.has_metadata and self.keep != "all")

    def mark_without_decoding(self) -> ShrinkMark | None:
        """Return the file's mark if no byte has changed since, and the file would do for a result."""
        mark = ShrinkMark.of(self.container) if self.container and not self.loses_metadata else None
        return mark if self.container and mark and mark.fits_file(self.container) else None

    @cached_property
    def mark(self) -> ShrinkMark | None:
        """The file's mark, in any format, if it was made for these pixels. Version 1 is always trusted."""
        if not format_in(self.content) or not (mark := ShrinkMark.of(file := container_of(self.content))):
            return None
        if mark.pixels_checksum is None or mark.fits_file(file):
            return mark
        stored = decode_clip(self.name, self.content, keep_profile=True)
        return mark if mark.pixels_checksum == pixels_checksum(stored.frames) else None

    @cached_property
    def decoded(self) -> Clip:
        """The input, upright. The colour under alpha 0 is still there if an exact result must have it."""
        if not self.content:
            return as_clip(self.image)
        keep_profile = self.kind != "gif" and (self.lossless or not self.strip)
        return decode_clip(self.name, self.content, keep_profile=keep_profile, keep_hidden=self._keeps_hidden)

    @cached_property
    def clip(self) -> Clip:
        """The input as the result is to hold it, with as many channels in each frame."""
        # The file's own format holds all of it. Fitting would only drop frames that browsers slow down.
        stays_whole = self.container and (self.lossless or self.in_place)
        clip = self.decoded if stays_whole else FORMATS[self.kind].fitted(self.decoded)
        if self.strip and not (self.lossless or clip.metadata.is_hdr):
            clip = clip.in_srgb()
        if self.orientation > 1:
            clip = clip.mapped(lambda frame: as_stored(frame, self.orientation))
        # With all of the file's own metadata to follow, the encoder must write none.
        return (replace(clip, metadata=Metadata()) if self.keep == "all" else clip).uniform()

    @cached_property
    def frames(self) -> Sequence[Pixels]:
        """The frames for a search: those of `clip`, with no colour under alpha 0."""
        if self.clip.channels == 3 or not self._keeps_hidden:
            return self.clip.frames
        return self.clip.mapped(lambda frame: with_channels(without_hidden_data(frame), 4)).frames

    @property
    def orientation(self) -> int:
        """The EXIF orientation that the result will still have. Its pixels must lie as they were stored."""
        return self.decoded.metadata.orientation if self.keep == "all" else 1

    @cached_property
    def color_count(self) -> int | None:
        """The number of colours that show, if a palette holds them."""
        return None if (colors := distinct_colors(self.frames)) is None else len(colors)

    def has_soft_alpha(self) -> bool:
        """Tell whether some pixel is neither opaque nor wholly transparent."""
        return self.decoded.channels == 4 and any(
            (frame[..., 3:] % 255).any() for frame in self.decoded.frames
        )

    def reason_to_leave(self) -> str:
        """Say why the file must not be replaced at all, if so. One that cannot be decoded is an error."""
        return (
            replacing.reason_to_leave(self.container, self.keep)
            if self.decoded and self.container and self.in_place
            else ""
        )

    @cached_property
    def reason_to_keep_samples(self) -> str:
        """Why the samples must stay exact, if they must."""
        if not self.container:
            return ""
        with reading(self.name):
            return replacing.reason_to_keep_samples(
                self.name, self.container, self.decoded, self.keep, self.in_place
            )

    def reason_not_lossless(self) -> str:
        """Say what of the input's samples the result cannot hold, if anything."""
        metadata, timing, target = self.decoded.metadata, self.decoded.timing, FORMATS[self.kind]
        if self.container:
            return ""
        if metadata.is_deep:
            return "more than 8 bits a channel are kept only from PNG to PNG, at the same size"
        if metadata.was_converted or not (metadata.is_srgb or target.holds_color_tags):
            return f"its colours must be converted to sRGB for a {target.name}"
        if timing and len(self.frames) < len(timing.durations):
            return f"some frames are too fast for a {target.name}"
        if self.kind == "gif" and (self.color_count is None or self.has_soft_alpha()):
            return f"a GIF holds {MAX_INDEXED_COLORS} colours, whose alpha is on or off"
        return ""

    @property
    def _keeps_hidden(self) -> bool:
        return self.lossless or self.in_place
