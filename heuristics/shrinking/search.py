"""Rate-distortion optimisation: the labels and the palette with the least distortion plus λ times bits.

Each pass labels every pixel, refits the palette and measures the result. Rate control then moves λ, until
the goal is just met. The first passes also learn what each token costs. They seek fewer matches, and of a
long clip they take only an excerpt.
"""

from collections.abc import Sequence
from contextlib import closing, suppress
from math import exp, log, prod
from typing import NamedTuple

import numpy as np

from vividq.heuristics.budget import Budget
from vividq.heuristics.palette.efforts import Effort
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.frames import Frames
from vividq.heuristics.shrinking.goal import Candidate, Goal
from vividq.heuristics.shrinking.palettes import first_palette
from vividq.heuristics.shrinking.passes import NewStore, Passes, PassSettings, Scene
from vividq.heuristics.shrinking.rate_control import DENSE, MIN_LOG_LAMBDA, RateControl, gap_of
from vividq.heuristics.shrinking.scenes import PixelCounts, find_scenes, sample_colors
from vividq.objective.arrays import Labels, Mask, Pixels, unpack_colors
from vividq.objective.kernels.perception.parse import MatchDepth
from vividq.objective.perception.meter import SCALES, scale_count
from vividq.objective.perception.model import LEVEL, DistortionModel
from vividq.objective.threads import CutShortError, ThreadPool

LEARNING_PASSES = 2  # After them the costs of literals stay, so that results follow λ alone.
LITERAL_SHARE = 1 / 8  # Of the pixels that are not flat: a guess, for the first pass.
MAX_PASSES, MAX_LONG_PASSES = 16, 5
WIDENING, MAX_WIDENINGS = 1.5, 3  # Of the tolerance, in passes beyond the plan, so that one soon fits.
FLAT_ENTRY_SHARE = 0.25  # Of a palette, at most.
LONG_CLIP, EXCERPT_RUN, EXCERPT_STRIDE = 48, 6, 24  # In frames. An excerpt is a run from each stride.
MAX_EXCERPTS, NEAR_ENOUGH = 4, log(2)  # Excerpts end when λ moves by less.
# The best scores of two palettes differ by about this margin, so a near miss gets another, if that is quick.
RETRY_MARGIN, RETRY_PIXELS = -0.06, 4_000_000
BUSY = 4.0  # With fewer pixels for each that is not flat, half the matches cost only 1% in bytes.
POOR, SMALL_FILE = 50, 8000  # A small file that allows no better quality is also tried with fewer colours.
HURRIED_STRIDE = 8  # Between the frames whose colours are sampled, if time runs out.
NEAREST_SECONDS = 1e-7  # To label a pixel with its nearest entry and to score it, if time runs out.


class Plan(NamedTuple):
    """The work of a search."""

    palette: Effort | None  # Of the second search for the first palette, if there is one.
    rough_passes: int
    rough: MatchDepth  # For those,
    fine: MatchDepth  # and for the rest.
    neighbors: int
    passes: int  # About how many there are in all.
    tolerance: float  # A candidate whose margin is under this ends the search.


PLANS = {
    "fast": Plan(
        palette=None,
        rough_passes=0,
        rough=MatchDepth(hashed=(0, 0, 1, 1), above=3),
        fine=MatchDepth(hashed=(0, 0, 1, 1), above=3),
        neighbors=8,
        passes=1,
        tolerance=0.15,
    ),
    "normal": Plan(
        palette="fast",
        rough_passes=1,
        rough=MatchDepth(hashed=(0, 1, 1, 1), above=3),
        fine=MatchDepth(hashed=(0, 4, 8, 4), above=3),
        neighbors=16,
        passes=3,
        tolerance=0.025,
    ),
    "best": Plan(
        palette="normal",
        rough_passes=5,
        rough=MatchDepth(hashed=(0, 4, 4, 2), above=3),
        fine=MatchDepth(hashed=(0, 16, 16, 8), above=12),
        neighbors=32,
        passes=9,
        tolerance=0.005,
    ),
}


def find_smallest(
    frames: Sequence[Pixels],
    mask: Mask | None,
    goal: Goal,
    colors: int,
    effort: Effort,
    threads: int,
    engine: Engine,
    new_store: NewStore = list,
) -> Candidate | None:
    """Return the best candidate, which may miss the goal, or None if there was no time for one.

    Each frame's labels go into a `new_store()`. A GIF may get a palette for each scene, joined into one.
    """
    search = Search(Frames(frames, mask, goal.lzw), goal, PLANS[effort], engine, new_store)
    best = search.run(colors, threads)
    is_quick = len(frames) * prod(search.frames.shape) <= RETRY_PIXELS
    if best and not goal.max_bytes and RETRY_MARGIN < goal.margin(best) < 0 and is_quick:
        search.plan = search.plan._replace(palette="normal")
        search.engine = engine._replace(seed=engine.seed + 1)
        best = search.run(colors, threads)
    # In a very small file, the table and the width of an index cost more than any λ can save.
    while (
        goal.max_bytes
        and best
        and colors > 2
        and (not goal.is_met(best) or (best.quality < POOR and best.size < SMALL_FILE))
    ):
        best = search.run(colors := max(colors // 4, 2), threads)
    return best


class Search:
    """Keeps its best candidate, so that it can be cut short at any moment."""

    def __init__(self, frames: Frames, goal: Goal, plan: Plan, engine: Engine, new_store: NewStore) -> None:
        self.frames, self.goal, self.plan, self.engine, self.new_store = frames, goal, plan, engine, new_store
        self.model = DistortionModel(
            gap_of(80 if goal.max_bytes else goal.quality),
            scale_count(frames.shape) < SCALES,
            goal.dither,
        )
        self.best: Candidate | None = None
        self._done, self._must_go_on = 0.0, False

    def run(self, colors: int, threads: int) -> Candidate | None:
        """Search with at most so many colours in a palette, and return the best candidate so far."""
        pool, needs_one = (
            ThreadPool(threads, self._raise_if_out_of_time),
            self.goal.best_effort and not self.best,
        )
        with self.engine.budget.stage("shrink", 1.0), closing(pool), suppress(CutShortError):
            self._must_go_on = needs_one
            passes, control = self._start(colors, pool)
            self._must_go_on = False
            with suppress(CutShortError):
                self._descend(passes, control)
            if needs_one and not self.best:
                self._must_go_on = True
                self.best = self._measured(passes, range(self.frames.count), passes.label_nearest(), 1)
        return self.best

    def _has_time(self) -> bool:
        pixels = self.frames.count * prod(self.frames.shape) * (self.goal.best_effort and not self.best)
        return self.engine.budget.affords(pixels * NEAREST_SECONDS)

    def _raise_if_out_of_time(self) -> None:
        if not self._has_time() and not self._must_go_on:
            raise CutShortError

    def _start(self, colors: int, pool: ThreadPool) -> tuple[Passes, RateControl]:
        frames, engine = self.frames, self.engine._replace(budget=Budget())  # Too short to report or to cut.
        may_split = self.goal.lzw and colors == 256 and frames.channels == 3 and frames.count > 1
        colors = min(colors, 256 - (frames.count > 1))  # An encoder needs an index for what is held.
        scenes, counts = [], np.zeros(3)
        for numbers in find_scenes(frames) if may_split else [range(frames.count)]:
            # Every frame with alpha is sampled, as one of them may need the transparent entry.
            taken = (
                n
                for n in numbers
                if n in numbers[::HURRIED_STRIDE] or frames.channels == 4 or self._has_time()
            )
            sample = sample_colors(frames, taken, self.model, int(FLAT_ENTRY_SHARE * colors), pool)
            palette, shares = first_palette(sample, colors, self.model, self.plan.palette, engine)
            usage = np.outer([LITERAL_SHARE, 1], shares * sample.counts.non_flat)
            scenes.append(Scene(numbers, palette, len(sample.flat), usage))
            counts += sample.counts
        control = RateControl(self.goal, PixelCounts(*np.maximum(counts, 1)), prod(frames.shape))
        return Passes(frames, scenes, pool, self.new_store), control

    def _descend(self, passes: Passes, control: RateControl) -> None:
        plan, goal, is_long = self.plan, self.goal, self.frames.count >= LONG_CLIP
        first, is_hopeless = self._try_excerpts(passes, control) if is_long else (0, False)
        best: Candidate | None = None  # With these palettes.
        for n in range(first, first + (MAX_LONG_PASSES if is_long and not goal.max_bytes else MAX_PASSES)):
            is_rough = n < plan.rough_passes
            candidate = self._pass(passes, control, n, plan.rough if is_rough else plan.fine, False)
            control.update(candidate, self._tolerance(n))
            best = max(best or candidate, candidate, key=goal.merit)
            self.best = max(self.best or best, best, key=goal.merit)
            if goal.is_met(best):
                if not is_rough and control.is_settled(candidate, best):
                    return
            elif is_hopeless or control.is_out_of_reach:
                return

    def _try_excerpts(self, passes: Passes, control: RateControl) -> tuple[int, bool]:
        """Bring λ near its place. Return the number of passes, and whether the floor is out of reach."""
        tried = []
        for n in range(max(self.plan.rough_passes, MAX_EXCERPTS)):
            log_lambda, candidate = control.log_lambda, self._pass(passes, control, n, self.plan.fine, True)
            control.update(candidate, self._tolerance(n))
            tried.append((self.goal.merit(candidate), log_lambda))
            if control.is_out_of_reach and not self.goal.max_bytes:
                control.log_lambda = max(tried)[1]
                return n + 1, True
            if n >= self.plan.rough_passes and abs(control.log_lambda - log_lambda) < NEAR_ENOUGH:
                break
        control.restart()
        return len(tried), False

    def _tolerance(self, n: int) -> float:
        # A long clip gets the widest at once, since an excerpt foretells its score only roughly.
        late = MAX_WIDENINGS if self.frames.count >= LONG_CLIP else max(n + 2 - self.plan.passes, 0)
        return self.plan.tolerance * WIDENING ** min(late, MAX_WIDENINGS)

    def _pass(
        self, passes: Passes, control: RateControl, n: int, depth: MatchDepth, is_excerpt: bool
    ) -> Candidate:
        chosen = [
            [
                number
                for number in scene.numbers
                if not is_excerpt or (number - scene.numbers[0]) % EXCERPT_STRIDE < EXCERPT_RUN
            ]
            for scene in passes.scenes
        ]
        numbers = [number for each in chosen for number in each]
        settings = PassSettings(
            model=self.model._replace(quality_gap=control.quality_gap),
            multiplier=exp(control.log_lambda) * LEVEL,
            least_slack=control.least_slack,
            depth=self._depth(depth, control),
            neighbors=self.plan.neighbors,
            learns=n < LEARNING_PASSES,
        )
        # How many passes are left is not known, so each takes a share of what remains.
        step = (1 - self._done) / max(self.plan.passes + 1 - n, 2) / len(numbers)
        labels, size = passes.label(chosen, settings, lambda: self._report(step))
        return self._measured(passes, numbers, labels, size)

    def _depth(self, depth: MatchDepth, control: RateControl) -> MatchDepth:
        """Leave out the matches that would gain nothing."""
        if control.log_lambda == MIN_LOG_LAMBDA:
            depth = self.plan.rough
        if self.goal.lzw:  # The encoder's strings are never quite those of the parse.
            ways = max(max(depth.hashed) // 4, 1)
            return MatchDepth(hashed=(ways, 2 * ways, ways, 0), above=0, lzw=True)
        _, pairs, triples, repeats = (
            (ways + 1) // 2 if control.sparseness < BUSY else ways for ways in depth.hashed
        )
        # A photograph seldom repeats itself within a row.
        return depth._replace(hashed=(0, pairs, triples, repeats if control.sparseness >= DENSE else 0))

    def _report(self, step: float) -> None:
        self._done += step
        self.engine.budget.report(self.best.quality if self.best else 0.0, 0, self._done)

    def _measured(
        self, passes: Passes, numbers: Sequence[int], labels: Sequence[Labels], size: float
    ) -> Candidate:
        palette = unpack_colors(passes.palette, self.frames.channels)
        if self.goal.max_bytes and self.goal.file_size and len(numbers) == self.frames.count:
            size = self.goal.file_size(palette, labels)
        return Candidate(
            palette, labels, passes.score(numbers, labels), size * self.frames.count / len(numbers)
        )
