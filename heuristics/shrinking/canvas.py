"""A picture or an animation cut into patches, which threads label apart from each other.

The cuts depend on the pixels alone, so the result does not depend on the number of threads.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from statistics import fmean

import numpy as np

from vividq.heuristics.labeling.labeler import Labeler
from vividq.objective.perception.masking import Care, Sight
from vividq.objective.perception.meter import Meter
from vividq.objective.perception.model import SMALL_EMPHASIS, USUAL_EMPHASIS, Band, Inks, slopes
from vividq.objective.perception.planes import F
from vividq.objective.perception.prices import Tariff, Tokens
from vividq.objective.perception.row import FLAT, FREE, HELD
from vividq.objective.perception.sweep import Sources, sweep
from vividq.objective.perception.tape import END
from vividq.objective.terms import Array
from vividq.objective.threads import ThreadPool

PATCH_PIXELS, PATCH_ROWS = 170_000, 96  # Each cut costs a few rows that have nothing to copy.
LZW_PATCH_PIXELS = 4_000_000  # After a cut, a sweep no longer knows the strings that a GIF's encoder has.
MODELLED_PIXELS = 18_000_000  # Beyond these, at 30 bytes each, a patch is modelled anew for every pass.
METERED_PIXELS = 50_000_000  # Likewise for the originals of an animation's frames, at 8 bytes each.
LEAST_IMPORTANCE = 0.01  # What a mask leaves out is still painted with about the right colours.
SOFT_IMPORTANCE = 24  # Of a translucent pixel. The score hardly minds the rings in a shadow, but people do.
LONGEST_STAY = 8  # A pixel's error counts once for each frame that it stays, up to this many.
MOVED = 12  # A pixel that changes by more levels than this may not be held, or it would leave a ghost.

Box = tuple[slice, slice]


@dataclass
class Patch:
    """A box in one frame."""

    frame: int
    box: Box
    stays: Array  # For how many frames each pixel stays as it is.
    kinds: Array
    guides: Array
    sight: Sight | None = None


class Canvas:
    """The frames to be painted, how much each pixel matters, and how good a labeling looks."""

    def __init__(self, frames: Sequence[Array], weights: Array | None, pool: ThreadPool, lzw: bool) -> None:
        self.frames, self.weights, self.pool = frames, weights, pool
        self.patches = list(self._cut(LZW_PATCH_PIXELS if lzw else PATCH_PIXELS))[::-1]
        self.size = sum(patch.kinds.size for patch in self.patches)
        self.stay = sum(patch.stays.sum() for patch in self.patches) / self.size
        modelled = self.patches[: len(self.patches) * MODELLED_PIXELS // self.size]
        pool.map(lambda patch: setattr(patch, "sight", Sight.of(self.pixels(patch))), modelled)
        kept = frames[: max(METERED_PIXELS // frames[0][..., 0].size, 1)]
        self._meters = pool.map(lambda frame: Meter(frame, weights), kept)
        self.emphasis = SMALL_EMPHASIS if self._meters[0].is_small else USUAL_EMPHASIS

    def pixels(self, patch: Patch) -> Array:
        """Return a patch's own pixels."""
        return np.ascontiguousarray(self.frames[patch.frame][patch.box])

    def pin(self, colors: Array) -> None:
        """Make the pixels that have one of these colours keep it."""
        codes = _codes(colors)
        for patch in self.patches if len(colors) else ():
            exact = np.isin(_codes(self.pixels(patch)), codes, kind="sort")
            patch.kinds[exact & (patch.kinds != HELD)] = FLAT

    def guide(self, labeler: Labeler) -> Array:
        """Give each pixel its nearest entry as a guide, and count the free pixels of each."""
        counts = np.zeros(256)
        for patch in self.patches:
            labels = labeler.label(self.pixels(patch).reshape(patch.kinds.size, -1))
            patch.guides = labels.astype(np.uint8).reshape(patch.kinds.shape)
            counts += np.bincount(patch.guides[patch.kinds == FREE], minlength=256)
        return counts

    def sweep(self, inks: Inks, tariff: Tariff, sources: Sources, care: Care) -> tuple[list[Array], Tokens]:
        """Return each frame's labels, and the count of the tokens that spell them."""
        labels = [np.empty(self.frames[0].shape[:2], np.uint8)] * len(self.frames)

        def paint(patch: Patch) -> Tokens:
            guides, before = patch.guides, np.zeros((0, 0), np.uint16)
            if patch.frame:
                before = labels[patch.frame][patch.box].astype(np.uint16)
                guides = np.where(patch.kinds == HELD, before, guides).astype(np.uint8)
                change = self.pixels(patch).astype(np.int16) - self.frames[patch.frame - 1][patch.box]
                before[np.abs(change).max(axis=2) > MOVED] = END
            band, prices = self._band(patch, LEAST_IMPORTANCE, care), tariff.prices(guides.shape[1])
            found, counts, _ = sweep(band, patch.kinds, guides, before, inks, prices, sources)
            pixels = self.pixels(patch)
            if pixels.shape[2] == 4:  # The dearest bits can outbid an opaque pixel's gain.
                np.copyto(found, guides, where=(pixels[..., 3] == 255) & (inks.points[:, 3] > 0)[found])
            labels[patch.frame][patch.box] = found
            return counts

        total = Tokens.none()
        for frame, patches in groupby(self.patches, lambda patch: patch.frame):
            labels[frame:] = [labels[frame].copy()] * (len(labels) - frame)
            total = reduce(Tokens.plus, self.pool.map(paint, list(patches)), total)
        return labels, total

    def slopes(self, labels: Sequence[Array], entries: Array, aim: float, care: Care) -> Array:
        """Sum `model.slopes` over the patches, without the pixels that a mask leaves out."""
        entries = np.ascontiguousarray(entries, F)

        def of(patch: Patch) -> Array:
            own = np.ascontiguousarray(labels[patch.frame][patch.box])
            return slopes(self._band(patch, 0, care), own, entries, float(aim))

        return np.asarray(np.sum(self.pool.map(of, self.patches), axis=0, dtype=float))

    def scores(self, palette: Array, labels: Sequence[Array]) -> tuple[float, float]:
        """Return the mean of `Meter.scores` over the frames."""

        def of(n: int) -> tuple[float, float]:
            meter = self._meters[n] if n < len(self._meters) else Meter(self.frames[n], self.weights)
            return meter.scores(palette, labels[n])

        plain, wary = zip(*self.pool.map(of, range(len(labels))), strict=True)
        return fmean(plain), fmean(wary)

    def importance(self, patch: Patch, least_weight: float, soft: float) -> Array:
        """Return how much each of a patch's pixels matters: `soft` times as much if it is translucent."""
        importance = (
            np.ones((1, 1), F) if self.weights is None else np.maximum(self.weights[patch.box], least_weight)
        )
        if self.frames[0].shape[2] == 4:
            alpha = self.frames[patch.frame][patch.box][..., 3]
            importance = importance * np.where((alpha > 0) & (alpha < 255), F(soft), F(1))
        return importance

    def _band(self, patch: Patch, least_weight: float, care: Care) -> Band:
        importance = patch.stays * self.importance(patch, least_weight, SOFT_IMPORTANCE)
        return (patch.sight or Sight.of(self.pixels(patch))).band(importance, care, self.emphasis.lanes)

    def _cut(self, pixels: int) -> Iterator[Patch]:
        """Yield patches that cover what changes in each frame, from the last frame to the first."""
        stays = np.ones(self.frames[0].shape[:2], np.uint8)
        for n in reversed(range(len(self.frames))):
            held = np.full(stays.shape, n > 0)
            for channel in range(self.frames[n].shape[2] if n else 0):
                held &= self.frames[n][..., channel] == self.frames[n - 1][..., channel]
            for box in _boxes(~held, pixels):
                kinds = held[box] * np.uint8(HELD)
                yield Patch(n, box, stays[box].copy(), kinds, kinds)
            stays = np.minimum(stays * held + 1, LONGEST_STAY)


def _codes(colors: Array) -> Array:
    codes = colors[..., 0].astype(np.uint32)
    for channel in range(1, colors.shape[-1]):
        codes = codes << 8 | colors[..., channel]
    return codes


def _boxes(changed: Array, pixels: int) -> list[Box]:
    """Cut the box around the `changed` pixels into bands of one height."""
    rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
    if not len(rows):
        return []
    height, width = rows[-1] + 1 - rows[0], columns[-1] + 1 - columns[0]
    count = max(min(round(height * width / pixels), height // PATCH_ROWS), 1)
    edges = rows[0] + np.arange(count + 1) * height // count
    return [(slice(*edges[n : n + 2]), slice(columns[0], columns[-1] + 1)) for n in range(count)]
