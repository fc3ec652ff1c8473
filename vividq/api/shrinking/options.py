"""What is asked of `shrink`. It is built and checked once, by the function or by a command."""

from dataclasses import dataclass, field

from vividq.arguments import number, whole_number
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS
from vividq.io_utils.pictures.pixels import ImageLike
from vividq.objective.perception import tuning


@dataclass
class Options:
    """The arguments of `shrink`, which documents them. A bad one raises `ArgumentError`."""

    quality: float = 80
    max_bytes: int | None = None
    colors: int = MAX_INDEXED_COLORS
    indexed: bool = False
    dithering: float = 1.0
    strip: bool = False
    keep_metadata: bool = False
    in_place: bool = False  # Whether the result will replace the input's file, and so has its format.
    mask: ImageLike | None = None
    bits: int | None = None  # Of each channel of the palette, if they are fewer than 8.
    exact_colors: int = field(default_factory=lambda: tuning.PIXEL_ART_COLORS)  # With no more, pixels stay.
    is_quality_asked: bool = True  # If not, a miss is worth no note, unless the result is poor.

    def __post_init__(self) -> None:
        self.colors = whole_number("colors", self.colors, 2, MAX_INDEXED_COLORS)
        self.quality = number("quality", self.quality, "a number from 0 to 100", lambda q: 0 <= q <= 100)
        self.max_bytes = None if self.max_bytes is None else whole_number("max_bytes", self.max_bytes, 1)
        self.dithering = number("dithering", self.dithering, "a number from 0 to 1", lambda d: 0 <= d <= 1)

    @property
    def lossless(self) -> bool:
        """Whether every sample must stay."""
        return self.quality == 100 and not self.max_bytes

    def keeps_profile(self, kind: str) -> bool:
        """Tell whether the pixels of a result in this format stay in the input's colour profile."""
        return kind != "gif" and (self.lossless or not self.strip)

    @property
    def allows_true_color(self) -> bool:
        """Whether a result of any number of colours would do."""
        return self.colors == MAX_INDEXED_COLORS and not self.indexed
