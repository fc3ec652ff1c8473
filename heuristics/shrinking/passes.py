"""One pass over a clip: label each frame, refit each scene's palette, and measure the result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vividq.heuristics.shrinking.frames import Frames, Region
from vividq.heuristics.shrinking.palettes import refitted
from vividq.objective.arrays import Flags, Floats, Labels, Packed
from vividq.objective.kernels.perception.beam import Tokens
from vividq.objective.kernels.perception.distortion import entry_sums, index_colors, points_of
from vividq.objective.kernels.perception.match_finder import END, OLDER
from vividq.objective.kernels.perception.parse import MatchDepth
from vividq.objective.kernels.perception.row import PaletteTables
from vividq.objective.perception.bits import token_costs
from vividq.objective.perception.labeling import label_band, nearest, palette_tables
from vividq.objective.perception.model import DistortionModel
from vividq.objective.threads import AHEAD, ThreadPool

NewStore = Callable[[], Any]  # Returns an empty sequence of labels that has `append`.


@dataclass
class Scene:
    """Frames that share a palette, and what earlier passes have learnt of them."""

    numbers: range
    palette: Packed
    fixed_entry_count: int  # Those at the palette's start, which are exact.
    usage: Floats  # How many literals have each label, and how many pixels.


class PassSettings(NamedTuple):
    """How a pass labels."""

    model: DistortionModel
    multiplier: float
    least_slack: float  # Of any pixel's error limit.
    depth: MatchDepth
    neighbors: int  # The entries that a literal is chosen from.
    learns: bool  # Whether later passes take their bit costs from this one's tokens.
    refits: bool = True


class Tally(NamedTuple):
    """What the labels of some regions come to."""

    tokens: Tokens
    pixels: Floats  # Of each label.
    sums: Floats  # See `entry_sums`.

    def plus(self, other: "Tally") -> "Tally":
        """Return the tally of both."""
        sums = self.sums + other.sums
        sums[:, 2] = np.minimum(self.sums[:, 2], other.sums[:, 2])
        sums[:, 3] = np.maximum(self.sums[:, 3], other.sums[:, 3])
        return Tally(Tokens(*map(np.add, self.tokens, other.tokens)), self.pixels + other.pixels, sums)


class Passes:
    """Labels frames in turn. A label is a place in the palettes of all the scenes, joined."""

    def __init__(self, frames: Frames, scenes: list[Scene], pool: ThreadPool, new_store: NewStore) -> None:
        self.frames, self.scenes, self.pool, self.new_store = frames, scenes, pool, new_store
        self._starts = np.cumsum([0, *(len(scene.palette) for scene in scenes)]).tolist()

    @property
    def palette(self) -> Packed:
        """The scenes' palettes, joined."""
        return np.concatenate([scene.palette for scene in self.scenes])

    def label(
        self, chosen: Sequence[Sequence[int]], settings: PassSettings, on_frame: Callable[[], object]
    ) -> tuple[Sequence[Labels], float]:
        """Label the `chosen` frames of each scene, and refit. Return the labels, and the clip's bytes."""
        store = self.new_store()
        for labels in self._labeled(chosen, settings, lambda _: 1):
            store.append(labels)
            on_frame()
        return store, self._size

    def label_steered(
        self,
        settings: PassSettings,
        on_frame: Callable[[], object],
        steer: Callable[[Sequence[float]], float],
    ) -> tuple[Sequence[Labels], float, float]:
        """Label every frame, with λ times the factor that `steer` gives for the scores so far.

        Also return the mean score. The palette is not refitted, since that would change the scores.
        """
        store, palette, scores = self.new_store(), self.palette, list[float]()
        chosen, settings = [scene.numbers for scene in self.scenes], settings._replace(refits=False)

        def score(frame: tuple[int, Labels]) -> float:
            return self.frames.score(self.frames.pixels(frame[0]), palette.take(frame[1]))

        def labeled() -> Iterator[Labels]:
            # The latest scores are left out, since they are known only if there is one thread.
            for labels in self._labeled(chosen, settings, lambda n: steer(scores[: max(n - AHEAD, 0)])):
                store.append(labels)
                on_frame()
                yield labels

        for value in self.pool.ahead(score, enumerate(labeled())):
            scores.append(value)
        return store, self._size, sum(scores) / len(scores)

    def _labeled(
        self, chosen: Sequence[Sequence[int]], settings: PassSettings, factor_at: Callable[[int], float]
    ) -> Iterator[Labels]:
        self._size, before, shown = 0.0, None, np.zeros(self.frames.shape, np.uint16)
        for scene, start, numbers in zip(self.scenes, self._starts, chosen, strict=False):
            total, jumps, bits, factor = None, None, self.frames.bits, 0.0
            followers = set(numbers) & {number + 1 for number in numbers}
            flat = np.append(scene.palette[: scene.fixed_entry_count], self.frames.cell_colors)
            older, limits = self.palette[:start], settings.model.limits
            pairs, before = zip([before, *numbers], numbers, strict=False), numbers[-1]
            for number, regions in zip(
                numbers, self.frames.regions(pairs, settings.model, self.pool), strict=True
            ):
                if factor != (factor := factor_at(number)):
                    multiplier = settings.multiplier * factor
                    costs = token_costs(bits, scene.usage, multiplier, settings.model.quality_gap)
                    tables = palette_tables(scene.palette, older, costs, settings.neighbors, limits)
                shown = shown.copy()
                label = partial(_label_region, shown, start, scene.palette, flat, tables, costs, settings)
                for tally in self.pool.map(label, regions):
                    total = tally.plus(total) if total else tally
                    if number not in followers and len(numbers) < len(scene.numbers):
                        jumps = tally.plus(jumps) if jumps else tally
                yield shown
            if total and settings.refits:
                scene.palette = refitted(scene.palette, scene.fixed_entry_count, total.sums, settings.model)
                if settings.learns:
                    scene.usage = np.array([total.tokens.literals, total.pixels])
            # In an excerpt, a run's first frame costs too much. One of those stands for the scene's first.
            size, of_jumps = (bits.size(each.tokens) if each else 0 for each in (total, jumps))
            if len(numbers) < len(scene.numbers):
                size = (size - of_jumps) * (len(scene.numbers) - 1) / len(followers)
            self._size += size + of_jumps / (len(numbers) - len(followers))

    def label_nearest(self) -> Sequence[Labels]:
        """Give each pixel that changes its nearest entry, which is quick."""
        store: list[Labels] = self.new_store()
        shown = np.zeros(self.frames.shape, np.uint16)
        for scene, start in zip(self.scenes, self._starts, strict=False):
            for labels, is_held in self.pool.ahead(partial(self._nearest, scene.palette), scene.numbers):
                store.append(shown := np.where(is_held, shown, labels + start))
        return store

    def _nearest(self, palette: Packed, number: int) -> tuple[Labels, Flags | bool]:
        colors, indices = index_colors(pixels := self.frames.pixels(number))
        is_held = number > 0 and pixels == self.frames.pixels(number - 1)
        return nearest(points_of(colors), palette).take(indices), is_held

    def score(self, numbers: Sequence[int], labels: Sequence[Labels]) -> float:
        """Return the mean score of these frames."""
        palette = self.palette

        def score(n: int) -> float:
            return self.frames.score(self.frames.pixels(numbers[n]), palette.take(labels[n]))

        return sum(self.pool.ahead(score, range(len(numbers)))) / len(numbers)


def _label_region(
    shown: Labels,
    start: int,
    palette: Packed,
    flat: Packed,
    tables: PaletteTables,
    costs: Tokens,
    settings: PassSettings,
    region: Region,
) -> Tally:
    """Label a region over the frame that is `shown`.

    In a parse, the scene's own entries count from 0, and those of earlier scenes from `OLDER`.
    """
    band, previous = region.band()[0], None
    band = band._replace(slack=np.maximum(band.slack, np.float32(settings.least_slack)))
    if region.moved is not None:
        old = shown[region.box]
        previous = np.where(region.moved, END, np.where(old < start, old + OLDER, old - start))
    labels, counts, _ = label_band(band, palette, flat, tables, costs, settings.depth, previous, region.held)
    shown[region.box] = np.where(labels < OLDER, labels + start, labels - OLDER) if start else labels
    if not settings.refits:
        return Tally(counts, np.zeros(END), np.zeros((0, 4)))
    pixels = np.bincount(labels.ravel(), minlength=END)[:END].astype(float)
    return Tally(counts, pixels, entry_sums(band, labels, tables.points[0])[: len(palette)].astype(float))
