"""A picture in few colours, still or moving, as the encoders take it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vividq.io_utils.looks import Looks

MAX_INDEXED_COLORS = 256
BACKGROUND_SHARE = 0.3  # A colour that has this share of a picture's sides is taken for its background.
UNTIMED = 100  # The milliseconds for which browsers show a frame that has no duration.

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

    def at_least(self, tick: int, least: int) -> dict[int, int]:
        """Return the milliseconds of each frame that is kept, if none may stay for under `least` ticks.

        A short frame borrows time from the next, and one that is over before it can start is dropped. The
        last is always kept, and so is the whole length, if that is long enough for one frame.
        """
        shown = replace(self, durations=[duration or UNTIMED for duration in self.durations])
        *ends, total = itertools.accumulate(shown.ticks(tick))
        kept, now = {}, 0
        for number, end in enumerate(ends):
            if end > now and now + 2 * least <= total:
                kept[number] = min(max(end, now + least), total - least) - now
                now += kept[number]
        kept[len(ends)] = max(total - now, least)
        return {number: ticks * tick for number, ticks in kept.items()}


@dataclass(frozen=True)
class Indexed:
    """A K×3 or K×4 palette, and H×W indices into it for each frame. A still picture has no timing."""

    palette: NDArray[np.uint8]
    frames: Sequence[Labels]
    timing: Timing | None = None
    looks: Looks = field(default_factory=Looks)
    quick: bool = False  # Whether to pack it in a fraction of the time, and less tightly.

    def rearranged(self, in_place: bool = False) -> "Indexed":
        """Return the picture with its palette in the order that packs best. `in_place` relabels its frames.

        Entries go by alpha, which shortens a PNG's table, and by brightness, which suits its filters. A
        background colour comes first, so that its runs go on through each row's leading zero. So do the
        colours of an animation's small changes, which a GIF then writes in fewer bits.
        """
        brightness, demand = self.palette[:, :3] @ (299, 587, 114), np.zeros(len(self.palette))
        sides = np.bincount(self.frames[0][:, [0, -1]].ravel(), minlength=len(brightness))
        brightness[sides > BACKGROUND_SHARE * sides.sum()] += 10**6
        for before, frame in itertools.pairwise(self.frames):
            drawn = np.flatnonzero(np.bincount(frame.compress((frame != before).ravel())))
            demand[drawn] += 1 / max(len(drawn), 1)
        order = np.lexsort([-brightness, -demand, *self.palette.T[3:]])
        places = order.argsort().astype(np.uint16)
        frames = [places.take(frame, out=frame) if in_place else places[frame] for frame in self.frames]
        return replace(self, palette=self.palette[order], frames=frames)

    def in_srgb(self) -> "Indexed":
        """Return the picture with its gamma applied, for a format that cannot hold one."""
        looks = replace(self.looks, gamma=None, chromaticity=None)
        return replace(self, palette=self.looks.without_gamma(self.palette), looks=looks)

    @property
    def alphas(self) -> bytes:
        """Each entry's alpha, up to the last that is not opaque."""
        return self.palette[:, 3:].tobytes().rstrip(b"\xff")

    @property
    def clear(self) -> int | None:
        """The first entry that is wholly transparent, if there is one."""
        return self.alphas.index(0) if 0 in self.alphas else None

    def with_clear(self) -> "Indexed":
        """Return the picture with a wholly transparent entry, which is added at the end if need be."""
        if self.clear is not None:
            return self
        palette = np.zeros((len(self.palette) + 1, 4), np.uint8)
        palette[:-1], palette[:-1, : self.palette.shape[1]] = 255, self.palette
        return replace(self, palette=palette)

    def true_color(self, labels: Labels) -> Image.Image:
        """Paint `labels` as an RGB image, or an RGBA one if the palette has transparency."""
        return Image.fromarray(self.palette[:, : 4 if self.alphas else 3][labels])

    def paletted(self, labels: Labels) -> Image.Image:
        """Return `labels` as an image of mode P, with the palette's colours but not its alpha."""
        image = Image.fromarray(labels.astype(np.uint8))
        image.putpalette(self.palette[:, :3].tobytes())
        return image
