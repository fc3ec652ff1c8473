"""What a file says about showing its pixels. This is all that a new file takes over from its input."""

from dataclasses import dataclass, replace

from vividq.io_utils.pictures import color_tags
from vividq.objective.arrays import Pixels


@dataclass(frozen=True)
class Metadata:
    """By default a picture is in sRGB, and has no stated resolution."""

    dpi: tuple[float, float] | None = None
    aspect: tuple[int, ...] | None = None  # Pixels across and down in one length, where there is no `dpi`.

    # The colour space that the pixels are still in. At most one of the first three is given.
    code_points: bytes | None = None  # As in a PNG's cICP chunk.
    profile: bytes | None = None  # An ICC profile.
    gamma: float | None = None  # As in a PNG: a level is the light to this power.
    chromaticity: tuple[float, ...] | None = None  # Of white, red, green and blue, beside a gamma.

    # What the loader found, and has dealt with.
    orientation: int = 1  # EXIF's. The pixels have been turned upright.
    source_size: tuple[int, int] | None = None  # The width and height before any cropping or resizing.
    was_converted: bool = False  # Whether a profile has been applied, and made a difference.
    is_deep: bool = False  # Whether the file has more than 8 bits a channel.
    is_video: bool = False
    # Whether nobody has chosen the size, or the rate, of a video or of joined frames.
    is_size_free: bool = False
    is_rate_free: bool = False
    matte: tuple[int, ...] | None = None  # The colour that soft alpha has been blended with.

    @property
    def is_hdr(self) -> bool:
        """Whether the levels encode high dynamic range."""
        return self.code_points is not None and self.code_points[1] in color_tags.HDR_TRANSFERS

    @property
    def is_srgb(self) -> bool:
        """Whether the colour tags, other than a profile, leave the pixels as they are."""
        return not self.is_hdr and color_tags.is_srgb(*self._color_space())

    def to_srgb(self, colors: Pixels) -> Pixels:
        """Apply the colour tags, other than a profile, to RGB or RGBA colours."""
        if self.is_hdr:
            raise ValueError(
                "it is HDR, which only a PNG can hold; export it in standard dynamic range first"
            )
        return colors if self.is_srgb else color_tags.converted(colors, *self._color_space())

    def without_color_tags(self) -> "Metadata":
        """Return the metadata of what `to_srgb` gives."""
        return replace(self, code_points=None, gamma=None, chromaticity=None)

    def _color_space(self) -> tuple[float | None, tuple[float, ...]]:
        if self.code_points:
            return color_tags.GAMMAS[self.code_points[1]], color_tags.PRIMARIES[self.code_points[0]]
        return self.gamma, self.chromaticity or color_tags.PRIMARIES[1]
