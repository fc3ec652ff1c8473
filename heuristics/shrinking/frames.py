"""A clip's frames, read a few at a time and cut into regions that threads label apart from each other.

The cuts depend on the pixels alone, so the result does not depend on the number of threads. Only a still
picture's model is kept from one pass to the next, so memory does not grow with the number of frames.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from vividq.heuristics.shrinking.cells import cell_colors
from vividq.objective.arrays import Flags, Mask, Packed, Pixels, Singles
from vividq.objective.kernels.perception.distortion import Band
from vividq.objective.kernels.perception.motion import add_frame_shown, changes
from vividq.objective.perception import tuning
from vividq.objective.perception.bits import BitModel
from vividq.objective.perception.meter import SCALES, Meter, packed_rgba, scale_count
from vividq.objective.perception.model import DistortionModel
from vividq.objective.threads import AHEAD, ThreadPool

REGION_PIXELS, MIN_REGION_ROWS = 170_000, 96  # Each cut costs a few rows that have nothing to copy.
KEPT_PIXELS = 14_000_000  # Beyond these, at up to 40 bytes each, a region is modelled anew for every pass.
AHEAD_PIXELS = 1_000_000  # A frame's lone region is modelled ahead of its turn if it has no more.

Box = tuple[slice, slice]


@dataclass
class Region:
    """A box in one frame. In any frame but the first, some pixels are `held` and some have `moved`."""

    box: Box
    pixels: Packed
    model: DistortionModel
    mask: Mask | None
    importance: Singles | None = None
    held: Flags | None = None
    moved: Flags | None = None
    is_kept: bool = False
    _band: tuple[Band, Singles] | None = None

    def band(self) -> tuple[Band, Singles]:
        """Return the region's model, and how much each of its colours matters."""
        band = self._band or self.model.band(self.pixels, self.importance, self.mask)
        self._band = band if self.is_kept else None
        return band


class Frames:
    """The frames to be labelled, and how much each pixel matters."""

    def __init__(
        self, frames: Sequence[Pixels], mask: Mask | None, bits: BitModel, dither: float = 1
    ) -> None:
        self.count, self.mask, self.channels = len(frames), mask, frames[0].shape[2]
        self.pixels = lru_cache(tuning.LOOKAHEAD + 2 + AHEAD)(lambda number: packed_rgba(frames[number]))
        self.shape: tuple[int, ...] = self.pixels(0).shape
        self.bits, self.cell_colors = bits, cell_colors(self.pixels(0))
        alphas = self.pixels(0)[::8] >> 24
        is_translucent = 2 * np.count_nonzero(alphas >= tuning.NEARLY_OPAQUE) < np.count_nonzero(alphas)
        self._traits = scale_count(self.shape) < SCALES, bool(is_translucent), dither
        # Flat pixels are quick, so regions grow as others get rare.
        busy_share = np.mean(np.diff(self.pixels(0)[::8], prepend=np.uint32(0)) != 0)
        self._region_pixels = REGION_PIXELS / max(float(busy_share), 1 / 4)
        self._regions: list[Region] = []
        self._meter: Meter | None = None

    def model(self, quality_gap: float) -> DistortionModel:
        """Return the distortion model for these frames at one quality."""
        return DistortionModel(quality_gap, *self._traits)

    def score(self, number: int, picture: Packed) -> float:
        """Return the score of a picture against one of the frames."""
        meter = self._meter or Meter(self.pixels(number), self.mask)
        self._meter = meter if self.count == 1 else None
        return meter.score(picture)

    def regions(
        self, pairs: Iterable[tuple[int | None, int]], model: DistortionModel, pool: ThreadPool
    ) -> Iterator[list[Region]]:
        """Yield each frame's regions. A pair has the number of the frame shown before it, and its own."""
        return pool.ahead(lambda pair: self._cut(*pair, model), pairs)

    def _cut(self, before: int | None, number: int, model: DistortionModel) -> list[Region]:
        """Cut up the box in which a frame differs from the one that is shown `before` it."""
        if self._regions and self._regions[0].model == model:
            return self._regions
        pixels = self.pixels(number)
        levels = None if before is None else changes(pixels, self.pixels(before))
        regions, self._regions = [], []
        for box in _boxes(np.ones(self.shape, bool) if levels is None else levels > 0, self._region_pixels):
            region = Region(
                box, np.ascontiguousarray(pixels[box]), model, None if self.mask is None else self.mask[box]
            )
            if self.count == 1:
                region.is_kept = box[0].stop * self.shape[1] <= KEPT_PIXELS
            else:
                region.importance = self._frames_shown(number, region)
                if levels is not None:
                    region.held, region.moved = (
                        _long_runs(levels[box] == 0),
                        levels[box] > tuning.MOVED_LEVELS * max(model.quality_gap, 1),
                    )
                    region.importance *= ~region.held
            regions.append(region)
        if self.count == 1:
            self._regions = regions
        elif len(regions) == 1 and regions[0].pixels.size <= AHEAD_PIXELS:
            regions[0].is_kept = True
            regions[0].band()
        return regions

    def _frames_shown(self, number: int, region: Region) -> Singles:
        """Return for about how many frames each pixel will be shown."""
        chances, shown = np.ones((2, *region.pixels.shape), np.float32)
        for later in range(number + 1, min(number + 1 + tuning.LOOKAHEAD, self.count)):
            levels = changes(region.pixels, np.ascontiguousarray(self.pixels(later)[region.box]))
            add_frame_shown(levels, tuning.HOLD_LEVELS * region.model.quality_gap**0.5, chances, shown)
        return np.asarray(shown)


def _long_runs(flags: Flags) -> Flags:
    """Keep the flags that lie in a long run along a row. A run may go on beyond the sides."""
    reach = tuning.MIN_HELD_RUN - 1
    wide, width = np.pad(flags, [(0, 0), (reach, reach)], constant_values=True), flags.shape[1]
    starts = np.logical_and.reduce([wide[:, n : n + width + reach] for n in range(reach + 1)])
    return np.asarray(np.logical_or.reduce([starts[:, n : n + width] for n in range(reach + 1)]))


def _boxes(changed: Flags, pixels: float) -> list[Box]:
    """Cut the box around the `changed` pixels into bands of one height."""
    rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
    if not len(rows):
        return []
    height, width = rows[-1] + 1 - rows[0], columns[-1] + 1 - columns[0]
    count = max(min(round(height * width / pixels), height // MIN_REGION_ROWS), 1)
    edges = rows[0] + np.arange(count + 1) * height // count
    return [(slice(*edges[n : n + 2]), slice(columns[0], columns[-1] + 1)) for n in range(count)]
