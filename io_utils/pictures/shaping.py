"""What is done to an input as it is decoded: cropping, resizing, matting, and choosing and timing frames."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal, get_args

import numpy as np
from PIL import Image

from vividq.io_utils.pictures import pixel_art
from vividq.io_utils.pictures.frames import Item, resampled
from vividq.io_utils.pictures.limits import MAX_PIXELS, check_size
from vividq.io_utils.pictures.pixels import without_hidden_data, without_needless_alpha
from vividq.objective.arrays import Mask, Pixels

Resize = Literal["stretch", "cover", "pad"]
RESIZES = get_args(Resize)
MAX_FPS, MAX_PLAYS = 1000, 65_535
MAX_SPEED, MAX_HOLD = 1000, 600


@dataclass(frozen=True)
class Shaping:
    """The options of `vividq.load_clip`, which documents them. A bad one raises `ValueError`."""

    width: int | None = None
    height: int | None = None
    resize: Resize = "stretch"
    crop: tuple[int, int, int, int] | None = None  # Width, height, left and top.
    fps: float | None = None
    start: float = 0
    end: float | None = None
    loop: int | None = None
    speed: float = 1
    hold: float = 0
    bounce: bool = False
    matte: tuple[int, ...] | None = None  # Red, green and blue.

    def __post_init__(self) -> None:
        for name, low, high in (("width", 1, MAX_PIXELS), ("height", 1, MAX_PIXELS), ("loop", 0, MAX_PLAYS)):
            if (value := getattr(self, name)) is not None and not _is_within(value, Integral, low, high):
                raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
        if self.resize not in RESIZES:
            raise ValueError(f"resize must be one of {', '.join(RESIZES)}, not {self.resize!r}")
        if self.resize != "stretch" and not ((self.width and self.height) or self.fps):
            raise ValueError(f"resize {self.resize} needs both a width and a height, unless it joins frames")
        box = self.crop if isinstance(self.crop, tuple | list) else ()
        is_box = len(box) == 4 and all(_is_within(n, Integral, 0, MAX_PIXELS) for n in box) and all(box[:2])
        if self.crop is not None and not is_box:
            raise ValueError(f"crop must be a width, a height, a left and a top in pixels, not {self.crop!r}")
        self._check_times()

    def _check_times(self) -> None:
        if self.fps is not None and not (self.fps and _is_within(self.fps, Real, 0, MAX_FPS)):
            raise ValueError(f"fps must be a number above 0, up to {MAX_FPS}, not {self.fps!r}")
        if not _is_within(self.start, Real, 0, 10**9):
            raise ValueError(f"start must be a number of seconds, not {self.start!r}")
        if self.end is not None and not _is_within(self.end, Real, self.start + 1e-3, math.inf):
            raise ValueError(f"end must be a number of seconds after the start, not {self.end!r}")
        if not _is_within(self.speed, Real, 1 / MAX_SPEED, MAX_SPEED):
            raise ValueError(
                f"speed must be a factor from {1 / MAX_SPEED} to {MAX_SPEED}, not {self.speed!r}"
            )
        if not _is_within(self.hold, Real, 0, MAX_HOLD):
            raise ValueError(f"hold must be a number of seconds, up to {MAX_HOLD}, not {self.hold!r}")
        if not isinstance(self.bounce, bool | np.bool_):
            raise ValueError(f"bounce must be True or False, not {self.bounce!r}")

    def chosen(self, timed: Iterable[tuple[float, float, Item]]) -> Iterator[tuple[Item, float]]:
        """Do as `resampled` does. Times are the input's, and `fps` is the rate after the change of speed."""
        return resampled(timed, self.start, self.end or math.inf, self.fps and self.fps / self.speed)

    def size_for(self, width: int, height: int) -> tuple[int, int]:
        """Return the width and height that a picture of this size will have."""
        if self.crop:
            wide, tall, left, top = self.crop
            if left + wide > width or top + tall > height:
                raise ValueError(
                    f"the crop {wide}x{tall}+{left}+{top} reaches outside its {width}×{height} pixels"
                )
            width, height = wide, tall
        return (
            self.width or max(round(width * (self.height or height) / height), 1),
            self.height or max(round(height * (self.width or width) / width), 1),
        )

    def apply(self, pixels: Pixels) -> Pixels:
        """Crop and resize pixels. Padding is the matte or white, or else clear if any of the picture is."""
        size = self.size_for(*pixels.shape[1::-1])
        wide, tall, left, top = self.crop or (*pixels.shape[1::-1], 0, 0)
        if size == (wide, tall):
            return (
                without_needless_alpha(pixels[top : top + tall, left : left + wide]) if self.crop else pixels
            )
        padding = (self.matte or "white") if pixels.shape[2] == 3 else 0
        part = pixels[top : top + tall, left : left + wide]
        is_multiple = all(scale.is_integer() for scale in self._scales(size, (wide, tall)))
        has_few_colors = is_multiple and Image.fromarray(part).getcolors(pixel_art.MAX_COLORS)
        keeps_colors = has_few_colors or pixel_art.is_pixel_art(part)
        method = Image.Resampling.NEAREST if keeps_colors else Image.Resampling.LANCZOS
        return without_hidden_data(np.array(self._fitted(Image.fromarray(pixels), method, padding)))

    def apply_to_mask(self, mask: Mask, size: tuple[int, int]) -> Mask:
        """Crop and resize a mask as its picture was, which now has this width and height."""
        sized = replace(self, width=size[0], height=size[1])
        return np.asarray(sized._fitted(Image.fromarray(mask), Image.Resampling.BOX, 0))

    def _scales(self, size: tuple[int, int], before: tuple[int, int]) -> tuple[float, ...]:
        scales = size[0] / before[0], size[1] / before[1]
        return {"stretch": scales, "cover": (max(scales),) * 2, "pad": (min(scales),) * 2}[self._fit]

    @property
    def _fit(self) -> Resize:
        return self.resize if self.width and self.height else "stretch"

    def _fitted(
        self, image: Image.Image, method: Image.Resampling, padding: str | int | tuple[int, ...]
    ) -> Image.Image:
        from PIL import ImageOps

        check_size(*(size := self.size_for(*image.size)))
        if self.crop:
            wide, tall, left, top = self.crop
            image = image.crop((left, top, left + wide, top + tall))
        if self._fit == "cover":
            return ImageOps.fit(image, size, method)
        scales = self._scales(size, image.size)
        inner = max(round(image.width * scales[0]), 1), max(round(image.height * scales[1]), 1)
        padded = Image.new(image.mode, size, padding)
        padded.paste(image.resize(inner, method), ((size[0] - inner[0]) // 2, (size[1] - inner[1]) // 2))
        return padded


def _is_within(value: object, kind: type, low: float, high: float) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and low <= value <= high  # type: ignore[operator]


UNSHAPED = Shaping()
