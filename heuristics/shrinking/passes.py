"""One pass over a clip: label each frame, score it, and learn from the labels for the next pass."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import exp
from typing import Any, NamedTuple

import numpy as np

from vividq.heuristics.shrinking.frames import Frames, Region
from vividq.heuristics.shrinking.goal import Candidate
from vividq.heuristics.shrinking.palettes import refitted
from vividq.heuristics.shrinking.scenes import Scene
from vividq.objective.arrays import Labels, Packed, unpack_colors
from vividq.objective.kernels.perception.beam import Tokens
from vividq.objective.kernels.perception.distortion import LANES, entry_sums
from vividq.objective.kernels.perception.match_finder import END, OLDER
from vividq.objective.kernels.perception.parse import MatchDepth
from vividq.objective.kernels.perception.row import PaletteTables
from vividq.objective.perception.bits import token_costs
from vividq.objective.perception.labeling import label_band, nearest_labels, palette_tables
from vividq.objective.perception.model import LEVEL, DistortionModel
from vividq.objective.threads import AHEAD, ThreadPool


class Pass(NamedTuple):
    """How to label some frames of each scene. A label is a place in the scenes' palettes, joined."""

    frames: Frames
    scenes: list[Scene]
    chosen: Sequence[Sequence[int]]  # For each scene.
    model: DistortionModel
    log_lambda: Callable[[Sequence[float]], float]  # For the next frame, given the scores so far.
    least_slack: float  # Of any pixel's error limit.
    depth: MatchDepth
    neighbors: int  # The entries that a literal is chosen from.
    learns: bool  # Whether the scenes are to get new palettes and bit costs from these labels.

    def run(self, pool: ThreadPool, store: Any, on_frame: Callable[[], object]) -> Candidate:  # noqa: ANN401
        """Append each frame's labels to `store`. The size that is estimated is the whole clip's."""
        palette = np.concatenate([scene.palette for scene in self.scenes])
        scores: list[float] = []
        sizes: dict[int, float] = {}

        def score(frame: tuple[int, Labels]) -> tuple[Labels, float]:
            return frame[1], self.frames.score(frame[0], palette.take(frame[1]))

        for labels, value in pool.ahead(score, self._labeled(palette, pool, scores, sizes)):
            store.append(labels)
            scores.append(value)
            on_frame()
        size = 0.0
        for scene, numbers in zip(self.scenes, self.chosen, strict=True):
            # A frame that follows a jump in an excerpt costs too much to stand for others.
            followers = [sizes[n] for n in numbers[1:] if n - 1 in sizes] or [0]
            size += sizes[numbers[0]] + (len(scene.numbers) - 1) * sum(followers) / len(followers)
        return Candidate(unpack_colors(palette, self.frames.channels), store, sum(scores) / len(scores), size)

    def _labeled(
        self, joined: Packed, pool: ThreadPool, scores: list[float], sizes: dict[int, float]
    ) -> Iterator[tuple[int, Labels]]:
        """Yield each frame's number and labels, and enter its bytes in `sizes`."""
        frames, start, before = self.frames, 0, None
        shown = np.zeros(frames.shape, np.uint16)
        for scene, numbers in zip(self.scenes, self.chosen, strict=True):
            literals, sums, log_lambda = np.zeros(END), np.zeros((END, 3, LANES)), None
            pairs, before = zip([before, *numbers], numbers, strict=False), numbers[-1]
            for number, regions in zip(numbers, frames.regions(pairs, self.model, pool), strict=True):
                # The latest scores are left out, since they are known only if there is one thread.
                if log_lambda != (log_lambda := self.log_lambda(scores[: max(len(sizes) - AHEAD, 0)])):
                    multiplier = exp(log_lambda) * LEVEL
                    costs = token_costs(frames.bits, scene.usage, multiplier, self.model.quality_gap)
                    tables = palette_tables(
                        scene.palette, joined[:start], costs, self.neighbors, self.model.limits
                    )
                shown, sizes[number] = shown.copy(), 1
                if done := pool.map(partial(self._label, shown, start, scene, tables, costs), regions):
                    *counts, new_sums = (np.sum(each, axis=0) for each in zip(*done, strict=True))
                    sizes[number] = frames.bits.size(tokens := Tokens(*counts))
                    literals, sums = literals + tokens.literals, sums + new_sums
                yield number, shown
            start += len(scene.palette)
            if self.learns:
                scene.palette = refitted(scene, sums, self.model)
                scene.usage = np.array([literals, sums[:, 2, 0]])

    def _label(
        self, shown: Labels, start: int, scene: Scene, tables: PaletteTables, costs: Tokens, region: Region
    ) -> tuple[np.ndarray, ...]:
        """Label a region over the frame that is `shown`. Return its `Tokens`, and then its `entry_sums`.

        In a parse, the scene's own entries count from 0, and those of earlier scenes from `OLDER`.
        """
        band, previous = region.band()[0], None
        band = band._replace(slack=np.maximum(band.slack, np.float32(self.least_slack)))
        if region.moved is not None:
            old = shown[region.box]
            previous = np.where(region.moved, END, np.where(old < start, old + OLDER, old - start))
        flat = np.append(scene.palette[: scene.fixed_entry_count], self.frames.cell_colors)
        labels, tokens, _ = label_band(
            band, scene.palette, flat, tables, costs, self.depth, previous, region.held
        )
        shown[region.box] = np.where(labels < OLDER, labels + start, labels - OLDER) if start else labels
        sums = entry_sums(band, labels, tables.points[0])[:END] if self.learns else np.zeros(1)
        return *tokens, sums.astype(float)


def nearest_pass(frames: Frames, scenes: list[Scene], pool: ThreadPool, store: Any) -> Candidate:  # noqa: ANN401
    """Give each pixel that changes its nearest entry, which is quick. The size is not known, so it is 1."""
    palette, shown = np.concatenate([scene.palette for scene in scenes]), np.zeros(frames.shape, np.uint16)
    start = 0
    for scene in scenes:
        for n in scene.numbers:
            labels = nearest_labels(pixels := frames.pixels(n), scene.palette) + np.uint16(start)
            store.append(shown := np.where(n > 0 and pixels == frames.pixels(n - 1), shown, labels))
        start += len(scene.palette)
    scores = pool.ahead(lambda n: frames.score(n, palette.take(store[n])), range(frames.count))
    return Candidate(unpack_colors(palette, frames.channels), store, sum(scores) / frames.count, 1)
