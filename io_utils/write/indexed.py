"""A picture in few colours, still or moving, as the encoders take it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MAX_INDEXED_COLORS = 256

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
