"""The input of `shrink`: its file, its pixels, and the facts that decide what may be done to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from vividq.api.shrinking import recognition
from vividq.api.shrinking.options import Options
from vividq.io_utils.errors import reading
from vividq.io_utils.formats.catalog import FORMATS, FormatName, container_of, format_in
from vividq.io_utils.formats.container import Container, Keep
from vividq.io_utils.inputs import is_lfs_pointer
from vividq.io_utils.marks import ShrinkMark, pixels_checksum
from vividq.io_utils.pictures.appearance import as_stored
from vividq.io_utils.pictures.clips import Clip, as_clip, decode_clip
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS, distinct_colors
from vividq.io_utils.pictures.metadata import Metadata
from vividq.io_utils.pictures.pixels import ImageLike, with_channels, without_hidden_data
from vividq.objective.arrays import Pixels
from vividq.objective.perception import tuning

_HDR_PROFILE = re.compile(rb"(?s)cicp\0{4}.[\x10\x12]")  # An ICC tag that names PQ or HLG.


@dataclass
class Original:
    """An input, read as the options need it. It is decoded only if a fact or a result calls for that."""

    options: Options
    kind: FormatName  # Of the result.
    names: Sequence[str]  # The first is for messages. Any others are the file's too, through links.
    content: bytes  # Empty if the input is no file,
    image: ImageLike | Clip | None = None  # but this.
    is_read_only: bool = False

    def __post_init__(self) -> None:
        self.name, self.size = self.names[0], len(self.content)
        self.is_lfs_pointer, self.keeps_format = (
            is_lfs_pointer(self.content),
            format_in(self.content) == self.kind,
        )
        with reading(self.name):
            self.container: Container | None = container_of(self.content) if self.keeps_format else None
        keeps_all = self.keeps_format and (self.options.in_place or self.options.keep_metadata)
        self.keep: Keep = "resolution" if self.options.strip else "all" if keeps_all else "display"
        # Whether the file holds metadata that a result may not, so that its own bytes will not do.
        self.loses_metadata = not self.container or (self.container.has_metadata and self.keep != "all")
        self.is_compiled_nine_patch = bool(
            self.container and self.container.is_compiled_nine_patch and self.keep != "all"
        )
        # Whether the frames' delays and the colour under alpha 0 are to stay as the file has them.
        self.stays_whole = self.options.lossless or self.options.in_place

    @cached_property
    def decoded(self) -> Clip:
        """The input, upright."""
        if self.image is not None:
            return as_clip(self.image)
        keep_profile = self.options.keeps_profile(self.kind)
        return decode_clip(self.name, self.content, keep_profile=keep_profile, keep_hidden=self.stays_whole)

    @cached_property
    def clip(self) -> Clip:
        """The input as the result is to hold it, with as many channels in each frame."""
        clip = self.decoded
        if not (self.container and self.stays_whole):
            clip = FORMATS[self.kind].fitted(clip)
        elif clip.timing and self.container.durations:
            clip = replace(clip, timing=replace(clip.timing, durations=self.container.durations))
        if self.options.strip and not (self.options.lossless or clip.metadata.is_hdr):
            clip = clip.in_srgb()
        if self.orientation > 1:
            clip = clip.mapped(lambda frame: as_stored(frame, self.orientation))
        # With all of the file's own metadata to follow, the encoder must write none.
        return (replace(clip, metadata=Metadata()) if self.keep == "all" else clip).uniform()

    @cached_property
    def frames(self) -> Sequence[Pixels]:
        """The frames for a search: those of `clip`, with no colour under alpha 0."""
        if self.clip.channels == 3 or not self.stays_whole:
            return self.clip.frames
        return self.clip.mapped(lambda frame: with_channels(without_hidden_data(frame), 4)).frames

    @property
    def orientation(self) -> int:
        """The EXIF orientation that the result will still have. Its pixels must lie as they were stored."""
        return self.decoded.metadata.orientation if self.keep == "all" else 1

    @cached_property
    def intact_mark(self) -> ShrinkMark | None:
        """The file's mark if no byte has changed since, and the file would do for a result."""
        mark = ShrinkMark.of(self.container) if self.container and not self.loses_metadata else None
        return mark if self.container and mark and mark.fits_file(self.container) else None

    @cached_property
    def mark(self) -> ShrinkMark | None:
        """The file's mark, in any format, if it was made for these pixels. Version 1 is always trusted."""
        file = self.container or (container_of(self.content) if format_in(self.content) else None)
        if not file or not (mark := ShrinkMark.of(file)):
            return None
        if mark.pixels_checksum is None or mark.fits_file(file):
            return mark
        stored = decode_clip(self.name, self.content, keep_profile=True)
        return mark if mark.pixels_checksum == pixels_checksum(stored.frames) else None

    @cached_property
    def fault(self) -> str:
        """Why the file cannot be written again whole, if so. One that cannot be decoded is an error."""
        return self.container.fault(self.keep) if self.container and self.decoded else ""

    @cached_property
    def pixel_dependence(self) -> str:
        """What in the file would be lost or made untrue if the pixels were encoded anew."""
        with reading(self.name):
            return self.container.pixel_dependence(self.keep) if self.container else ""

    @cached_property
    def may_be_cartridge(self) -> bool:
        """Whether it may be a fantasy console's game."""
        return not self.decoded.timing and recognition.may_be_cartridge(self.names, self.decoded.frames[0])

    @cached_property
    def is_hdr(self) -> bool:
        """Whether a colour tag or a profile says that the levels encode high dynamic range."""
        return self.decoded.metadata.is_hdr or bool(_HDR_PROFILE.search(self.decoded.metadata.profile or b""))

    @cached_property
    def loses_orientation(self) -> bool:
        """Whether reduced pixels would be turned upright, and the EXIF orientation dropped."""
        return self.decoded.metadata.orientation != self.orientation

    @cached_property
    def has_fast_frames(self) -> bool:
        """Whether a frame has a delay that browsers lengthen, and other viewers do not."""
        return (
            any(0 < delay <= 10 for delay in self.decoded.timing.durations) if self.decoded.timing else False
        )

    @cached_property
    def has_data_in_alpha(self) -> bool:
        """Whether the low bits of an alpha that nobody can see change at random."""
        return recognition.has_data_in_alpha(self.decoded.frames[0])

    @cached_property
    def is_normal_map(self) -> bool:
        """Whether the colours are directions."""
        return not self.decoded.timing and recognition.is_normal_map(self.decoded.frames[0])

    @cached_property
    def is_lookup_table(self) -> bool:
        """Whether the picture is a colour ramp or a colour cube."""
        return not self.decoded.timing and recognition.is_lookup_table(self.decoded.frames[0])

    @cached_property
    def has_flat_cells(self) -> bool:
        """Whether it is a plot of cells, or pixel art that was enlarged."""
        from vividq.heuristics.shrinking.cells import cell_colors
        from vividq.objective.perception.meter import packed_rgba

        return len(cell_colors(packed_rgba(self.frames[0]))) > 0

    @cached_property
    def is_glow(self) -> bool:
        """Whether it is mostly gradients without noise, in which rings show long before the score falls."""
        return not self.clip.timing and recognition.gradient_share(self.frames[0]) > tuning.GLOW_SHARE

    @cached_property
    def color_count(self) -> int | None:
        """The number of colours that show, if a palette holds them."""
        return None if (colors := distinct_colors(self.frames)) is None else len(colors)

    @cached_property
    def border(self) -> recognition.Pinned | None:
        """The frame of a nine-patch."""
        is_png = self.kind == "png" and not self.clip.timing
        return recognition.nine_patch_border(self.names, self.frames[0]) if is_png else None

    @cached_property
    def border_colors(self) -> int:
        """The number of colours in that frame."""
        return len(self.border[1].palette) if self.border else 0

    @cached_property
    def has_soft_alpha(self) -> bool:
        """Whether some pixel is neither opaque nor wholly transparent."""
        return self.decoded.channels == 4 and any((each[..., 3:] % 255).any() for each in self.decoded.frames)

    @property
    def can_keep_pixels(self) -> bool:
        """Whether the pixels as they are would do for a result. Those of a video take far too many bytes."""
        if self.options.indexed:
            return self.fits_palette and not self.options.bits
        if self.container or self.color_count:
            return True
        return self.kind != "gif" and (self.options.lossless or not self.decoded.metadata.is_video)

    @property
    def fits_palette(self) -> bool:
        """Whether it has no more colours than a result may have."""
        return 0 < (self.color_count or 0) <= self.options.colors

    def lossless_obstacle(self) -> str:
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
        if self.kind == "gif" and (self.color_count is None or self.has_soft_alpha):
            return f"a GIF holds {MAX_INDEXED_COLORS} colours, whose alpha is on or off"
        return ""
