"""A picture in few colours, still or moving, as the encoders take it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vividq.io_utils.looks import Looks

MAX_INDEXED_COLORS = 256
BACKGROUND_SHARE = 0.3  # A colour that has this share of a picture's sides is taken for its background.

Labels = NDArray[np.uint16]


@dataclass(frozen=True)
class Timing:
    """The milliseconds that each frame stays, and how often the whole is played, where 0 is for ever."""

    durations: Sequence[float]
    plays: int

    def ticks(self, milliseconds: int) -> list[int]:
        """Return the durations in whole ticks of this length, rounded so that errors do not add up."""
        ends = np.floor(np.cumsum([0, *self.durations]) / milliseconds + 0.5)
        return [int(ticks) for ticks in np.diff(ends)]


@dataclass(frozen=True)
class Indexed:
    """A K×3 or K×4 palette, and H×W indices into it for each frame. A still picture has no timing."""

    palette: NDArray[np.uint8]
    frames: Sequence[Labels]
    timing: Timing | None = None
    looks: Looks = field(default_factory=Looks)
    quick: bool = False  # Whether to pack it in a fraction of the time, and less tightly.

    def rearranged(self) -> "Indexed":
        """Return a still picture with its palette in the order that packs best as a PNG.

        Entries go by alpha, which shortens its table, and by brightness, which suits the filters. A
        background colour comes first, so that its runs go on through each row's leading zero.
        """
        (labels,) = self.frames
        brightness = self.palette[:, :3] @ (299, 587, 114)
        sides = np.bincount(labels[:, [0, -1]].ravel(), minlength=len(brightness))
        brightness[sides > BACKGROUND_SHARE * sides.sum()] += 10**6
        order = np.lexsort([-brightness, *self.palette.T[3:]])
        return replace(self, palette=self.palette[order], frames=[order.argsort().astype(np.uint16)[labels]])

    def in_srgb(self) -> "Indexed":
        """Return the picture with its gamma applied, for a format that cannot hold one."""
        looks = replace(self.looks, gamma=None, chromaticity=None)
        return replace(self, palette=self.looks.without_gamma(self.palette), looks=looks)

    @property
    def alphas(self) -> bytes:
        """Each entry's alpha, up to the last that is not opaque."""
        return self.palette[:, 3:].tobytes().rstrip(b"\xff")

    def true_color(self, labels: Labels) -> Image.Image:
        """Paint `labels` as an RGB image, or an RGBA one if the palette has transparency."""
        return Image.fromarray(self.palette[:, : 4 if self.alphas else 3][labels])

    def paletted(self, labels: Labels) -> Image.Image:
        """Return `labels` as an image of mode P, with the palette's colours but not its alpha."""
        image = Image.fromarray(labels.astype(np.uint8))
        image.putpalette(self.palette[:, :3].tobytes())
        return image

    def patches(self) -> Iterator[tuple[int, int, Labels]]:
        """Yield the left, top and labels of the box in which each frame differs from the one before.

        Corners are even, as WebP needs. A frame that repeats the last is one pixel, and so stays a frame.
        """
        yield 0, 0, self.frames[0]
        for before, frame in zip(self.frames, self.frames[1:], strict=False):
            left, top, right, bottom = Image.fromarray(before != frame).getbbox() or (0, 0, 1, 1)
            left, top = left & ~1, top & ~1
            yield left, top, frame[top:bottom, left:right]
