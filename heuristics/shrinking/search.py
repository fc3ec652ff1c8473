"""Rate-distortion optimisation: the labels and the palette with the least distortion plus λ times bits.

Each pass labels every pixel, refits the palette, learns what literals cost and measures the result. Rate
control then moves λ, until the goal is just met. The first passes seek fewer matches, and of a long clip
they take only an excerpt. Under a floor, λ is then steered by the frames' scores, so that one pass is enough.
"""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import exp, log, prod
from typing import NamedTuple

import numpy as np

from vividq.heuristics.budget import Budget
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.frames import Frames
from vividq.heuristics.shrinking.goal import Attempt, Candidate, Goal
from vividq.heuristics.shrinking.palettes import first_palette
from vividq.heuristics.shrinking.passes import NewStore, Passes, PassSettings, Scene
from vividq.heuristics.shrinking.rate_control import RateControl
from vividq.heuristics.shrinking.scenes import (
    PixelCounts,
    excerpt_of,
    find_scenes,
    sample_colors,
    telling_frames,
)
from vividq.objective.arrays import Labels, unpack_colors
from vividq.objective.kernels.perception.parse import MatchDepth
from vividq.objective.perception import tuning
from vividq.objective.perception.meter import SCALES, scale_count
from vividq.objective.perception.model import LEVEL, DistortionModel
from vividq.objective.threads import CutShortError, ThreadPool

_MAX_PASSES, _MAX_EXCERPTS = 16, 4  # They only stop a search that does not settle.
_NEAREST_SECONDS = 1e-7  # To label a pixel with its nearest entry and to score it, if time runs out.


class Plan(NamedTuple):
    """The work of a search at one effort."""

    palette_rounds: int  # See `first_palette`.
    rough_passes: int
    rough: MatchDepth  # For those,
    fine: MatchDepth  # and for the rest.
    neighbors: int
    passes: int  # About how many there are in all.
    tolerance: float  # A candidate whose margin is under this ends the search.


PLANS = {
    "fast": Plan(1, 0, MatchDepth((0, 0, 1, 1), 3), MatchDepth((0, 0, 1, 1), 3), 8, 1, 0.15),
    "normal": Plan(2, 1, MatchDepth((0, 1, 1, 1), 3), MatchDepth((0, 4, 8, 4), 3), 16, 3, 0.04),
    "best": Plan(3, 5, MatchDepth((0, 4, 4, 2), 3), MatchDepth((0, 16, 16, 8), 12), 32, 9, 0.005),
}


@dataclass
class Search:
    """The search for one picture or clip. It keeps its best candidate, so it can be cut short."""

    frames: Frames
    goal: Goal
    engine: Engine
    threads: int = 1
    dither: float = 1.0  # From 0, for none, to 1.
    needs_candidate: bool = False  # Whether there must be one, even if time runs out.
    new_store: NewStore = list  # For each frame's labels.

    def run(self, first: Attempt) -> Candidate | None:
        """Return the best candidate, which may miss the goal, or None if there was no time for one.

        A GIF may get a palette for each scene, joined into one.
        """
        self._found: list[Candidate] = []  # The best, once there is one.
        self._done, self._must_go_on = 0.0, False
        pool = ThreadPool(self.threads, self._raise_if_out_of_time)
        with self.engine.budget.stage("shrink", 1.0), closing(pool), suppress(CutShortError):
            for attempt in chain([first], self.goal.attempts(first, lambda: self._found[0])):
                self._try(attempt, pool)
        return self._found[0] if self._found else None

    def first_candidate(self, colors: int) -> Candidate:
        """Return the result of one quick pass over every frame, at the λ that is first guessed."""
        self._found, self._done, self._plan = [], 0.0, PLANS["fast"]
        with closing(ThreadPool(self.threads, lambda: None)) as pool:
            return self._pass(*self._start(Attempt("fast", colors), pool), 0, True, False, is_hopeless=True)

    def _try(self, attempt: Attempt, pool: ThreadPool) -> None:
        self._plan, self._must_go_on = PLANS[attempt.effort], self.needs_candidate and not self._found
        passes, control = self._start(attempt, pool)
        self._must_go_on = False
        try:
            self._descend(passes, control)
        except CutShortError:
            if self.needs_candidate and not self._found:
                self._must_go_on = True
                self._found = [self._measured(passes, range(self.frames.count), passes.label_nearest(), 1)]
            raise

    def _has_time(self) -> bool:
        pixels = self.frames.count * prod(self.frames.shape) * (self.needs_candidate and not self._found)
        return self.engine.budget.affords(pixels * _NEAREST_SECONDS)

    def _raise_if_out_of_time(self) -> None:
        if not self._has_time() and not self._must_go_on:
            raise CutShortError

    def _model(self, quality_gap: float) -> DistortionModel:
        frames = self.frames
        return DistortionModel(
            quality_gap, scale_count(frames.shape) < SCALES, bool(frames.is_translucent), self.dither
        )

    def _start(self, attempt: Attempt, pool: ThreadPool) -> tuple[Passes, RateControl]:
        frames, engine = self.frames, self.engine._replace(budget=Budget())  # Too short to report or to cut.
        may_split = frames.bits.has_local_tables and attempt.colors == 256 and frames.channels == 3
        colors = min(attempt.colors, 256 - (frames.count > 1))  # An encoder needs an index for what is held.
        rounds = 3 if attempt.has_careful_palette else self._plan.palette_rounds
        rounds += self.goal.gap_at(0) < tuning.CAREFUL_GAP
        scenes, counts, model = [], np.zeros(3), self._model(self.goal.gap_at(0))
        for numbers in find_scenes(frames) if may_split and frames.count > 1 else [range(frames.count)]:
            # In a hurry some frames are skipped, unless one of them may need the transparent entry.
            taken = (
                n
                for n in telling_frames(frames, numbers, model)
                if n in numbers[::8] or frames.channels == 4 or self._has_time()
            )
            sample = sample_colors(frames, numbers, taken, model, colors // 4, pool)
            palette, shares = first_palette(sample, colors, model, rounds, engine)
            usage = np.outer([1 / 8, 1], shares * sample.counts.non_flat)  # A guess at the share of literals.
            scenes.append(Scene(numbers, palette, len(sample.flat), usage))
            counts += sample.counts
        control = RateControl(self.goal, frames.bits, PixelCounts(*np.maximum(counts, 1)))
        return Passes(frames, scenes, pool, self.new_store), control

    def _descend(self, passes: Passes, control: RateControl) -> None:
        goal, is_long = self.goal, self.frames.count >= tuning.LONG_CLIP
        first, is_hopeless = self._try_excerpts(passes, control) if is_long else (0, False)
        best: Candidate | None = None  # With these palettes.
        for n in range(first, first + _MAX_PASSES):
            is_rough = n < self._plan.rough_passes
            candidate = self._pass(passes, control, n, is_rough, False, is_hopeless)
            best = max(best or candidate, candidate, key=goal.merit)
            self._found = [max([*self._found, best], key=goal.merit)]
            if goal.margin(best) >= 0:
                is_steered_near = self._steers and goal.margin(best) < tuning.FAR_MISS
                if is_steered_near or (not is_rough and control.is_settled(best)):
                    return
            elif is_hopeless or control.is_out_of_reach:
                return

    @property
    def _steers(self) -> bool:
        """Whether λ follows the scores within a pass: for a long clip under a floor, where time counts."""
        return (
            self.frames.count >= tuning.LONG_CLIP and self.goal.slope < 0 and self._plan is not PLANS["best"]
        )

    def _try_excerpts(self, passes: Passes, control: RateControl) -> tuple[int, bool]:
        """Bring λ within a factor of 2. Return the number of passes, and whether the goal is out of reach."""
        tried = []
        for n in range(max(self._plan.rough_passes, _MAX_EXCERPTS)):
            log_lambda, candidate = control.log_lambda, self._pass(passes, control, n, False, is_excerpt=True)
            tried.append((self.goal.merit(candidate), log_lambda))
            if control.is_out_of_reach:
                control.log_lambda = max(tried)[1]
                return n + 1, True
            if n >= self._plan.rough_passes and abs(control.log_lambda - log_lambda) < log(2):
                break
        control.trail.clear()  # Those margins were of other frames.
        return len(tried), False

    def _pass(
        self,
        passes: Passes,
        control: RateControl,
        n: int,
        is_rough: bool,
        is_excerpt: bool,
        is_hopeless: bool = False,
    ) -> Candidate:
        """Make the `n`th pass, and move λ."""
        plan, sparseness = self._plan, control.scale.sparseness
        chosen = [excerpt_of(scene.numbers) if is_excerpt else scene.numbers for scene in passes.scenes]
        numbers = list(chain(*chosen))
        is_long = self.frames.count >= tuning.LONG_CLIP
        depth = self.frames.bits.depth(plan.rough if is_rough else plan.fine)
        if (
            depth.lzw and is_long and sparseness < 4 and plan is not PLANS["best"]
        ):  # More save a film under 1%.
            depth = self.frames.bits.depth(plan.rough)
        settings = PassSettings(
            model=self._model(control.quality_gap),
            multiplier=exp(control.log_lambda) * LEVEL,
            least_slack=control.least_slack,
            depth=depth if depth.lzw else _thinned(depth, sparseness, control.quality_gap),
            neighbors=plan.neighbors,
            learns=n < 2,  # After that the costs stay, so that results follow λ alone.
        )
        # How many passes are left is not known, so each takes a share of what remains.
        step = (1 - self._done) / max(plan.passes + 1 - n, 2) / len(numbers)
        report = partial(self._report, step)
        if self._steers and not is_excerpt:
            steer = (lambda _: 1.0) if is_hopeless else partial(control.steered, self.frames.count)
            labels, size, quality = passes.label_steered(settings, report, steer)
            candidate = Candidate(unpack_colors(passes.palette, self.frames.channels), labels, quality, size)
        else:
            candidate = self._measured(passes, numbers, *passes.label(chosen, settings, report))
        # A long clip gets a wide tolerance at once, since an excerpt foretells it only roughly.
        late = 2 if is_long else min(max(n + 2 - plan.passes, 0), 3)
        tolerance = plan.tolerance * tuning.WIDENING**late
        control.update(candidate, PLANS["normal"].tolerance if self._steers and is_excerpt else tolerance)
        return candidate

    def _report(self, step: float) -> None:
        self._done += step
        self.engine.budget.report(self._found[0].quality if self._found else 0.0, 0, self._done)

    def _measured(
        self, passes: Passes, numbers: Sequence[int], labels: Sequence[Labels], size: float
    ) -> Candidate:
        palette = unpack_colors(passes.palette, self.frames.channels)
        size = self.goal.size_of(palette, labels, size) if len(numbers) == self.frames.count else size
        return Candidate(palette, labels, passes.score(numbers, labels), size)


def _thinned(depth: MatchDepth, sparseness: float, quality_gap: float) -> MatchDepth:
    """Try half the matches, unless a flat picture has a high floor. A photograph seldom repeats in a row."""
    tries_all = sparseness > 4 and quality_gap < tuning.CAREFUL_GAP
    _, pairs, triples, repeats = (ways if tries_all else (ways + 1) // 2 for ways in depth.hashed)
    return depth._replace(hashed=(0, pairs, triples, repeats * (sparseness >= 1.5)))
