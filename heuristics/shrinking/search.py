"""Rate-distortion optimisation: the labels and the palette with the least distortion plus λ times bits.

Each pass labels every pixel and measures the result. Rate control then moves λ, until the goal is just met.
The first passes seek fewer matches, refit the palette and learn what literals cost. Of a long clip they take
only an excerpt, and under a floor λ is then steered by the frames' scores, so that one whole pass is enough.
"""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from math import log

from vividq.heuristics.budget import Budget
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.frames import Frames
from vividq.heuristics.shrinking.goal import Attempt, Candidate, Goal
from vividq.heuristics.shrinking.palettes import first_scenes
from vividq.heuristics.shrinking.passes import Pass, nearest_pass
from vividq.heuristics.shrinking.rate_control import RateControl
from vividq.heuristics.shrinking.scenes import Scene, excerpt_of
from vividq.objective.arrays import Labels
from vividq.objective.perception import tuning
from vividq.objective.threads import CutShortError, ThreadPool

_MAX_PASSES, _MAX_EXCERPTS = 16, 4  # They only stop a search that does not settle.


@dataclass
class Search:
    """The search for one picture or clip. It keeps its best candidate, so it can be cut short."""

    frames: Frames
    goal: Goal
    engine: Engine
    threads: int = 1
    new_store: Callable[[], Sequence[Labels]] = list  # For each frame's labels. It must have `append`.

    def __post_init__(self) -> None:
        self._best: Candidate | None = None
        self._scenes: list[Scene] = []
        self._done, self._is_long = 0.0, self.frames.count >= tuning.LONG_CLIP

    def run(self, attempt: Attempt | None) -> Candidate | None:
        """Return the best candidate, which may miss the goal, or None if there was no time for one.

        A GIF may get a palette for each scene, joined into one.
        """
        self._pool = ThreadPool(self.threads, partial(_raise_if_out_of_time, self.engine.budget))
        with self.engine.budget.stage("shrink", 1.0), closing(self._pool), suppress(CutShortError):
            while attempt:
                self._start(attempt)
                found = self._descend(is_hopeless=self._is_long and not self._settle_on_excerpts())
                attempt = self.goal.next_attempt(attempt, found, self._best or found)
        return self._best

    def first_candidate(self, attempt: Attempt) -> Candidate:
        """Return the result of one pass over every frame, at the λ that is first guessed."""
        with closing(ThreadPool(self.threads)) as self._pool:
            self._start(attempt)
            self._steers = False
            return self._pass()

    def nearest_candidate(self, attempt: Attempt) -> Candidate:
        """Return the nearest colours of the first palettes, for when `run` had no time for a pass."""
        with closing(ThreadPool(self.threads)) as self._pool:
            if not self._scenes:
                self._start(attempt)
            return self.goal.sized(nearest_pass(self.frames, self._scenes, self._pool, self.new_store()))

    def _start(self, attempt: Attempt) -> None:
        self._plan, self._count = tuning.PLANS[attempt.plan], 0
        self._steers = self._is_long and self.goal.follows_scores and attempt.plan != "best"
        engine = self.engine._replace(budget=Budget())  # Its k-means is too short to report or to cut.
        self._scenes, counts = first_scenes(
            self.frames, attempt.colors, self._plan.palette_rounds, self.goal.gap_at(0), engine, self._pool
        )
        self._control = RateControl(self.goal, self.frames.bits, counts)

    def _settle_on_excerpts(self) -> bool:
        """Bring λ within a factor of 2, and tell whether the goal seems within reach."""
        control, tried = self._control, []
        for n in range(max(self._plan.rough_passes, _MAX_EXCERPTS)):
            log_lambda, candidate = control.log_lambda, self._pass(is_excerpt=True)
            tried.append((self.goal.merit(candidate), log_lambda))
            if control.is_out_of_reach:
                control.log_lambda = max(tried)[1]
                return False
            if n >= self._plan.rough_passes and abs(control.log_lambda - log_lambda) < log(2):
                break
        control.trail.clear()  # Those margins were of other frames.
        return True

    def _descend(self, is_hopeless: bool) -> Candidate:
        """Make passes over every frame until λ is settled or the goal is given up, and return the best."""
        goal, control = self.goal, self._control
        self._steers &= not is_hopeless
        best = before = None
        for _ in range(_MAX_PASSES):
            was_rough, candidate = self._count < self._plan.rough_passes, self._pass()
            best = max(best or candidate, candidate, key=goal.merit)
            self._best, margin = max(self._best or best, best, key=goal.merit), goal.margin(best)
            if margin < 0:
                is_over = is_hopeless or control.is_out_of_reach
            elif self._steers:
                is_over = margin < tuning.FAR_MISS or control.is_settled(margin)
            else:
                has_stalled = before is not None and before.is_like(candidate)
                is_over = not was_rough and (has_stalled or control.is_settled(margin))
            if is_over:
                break
            before = candidate._replace(labels=()) if goal.margin(candidate) >= 0 else None
        return best or candidate

    def _pass(self, is_excerpt: bool = False) -> Candidate:
        """Make a pass, and move λ."""
        frames, plan, control, n = self.frames, self._plan, self._control, self._count
        chosen = [excerpt_of(scene.numbers) if is_excerpt else scene.numbers for scene in self._scenes]
        sparseness, steers = control.scale.sparseness, self._steers and not is_excerpt
        # More matches save a film's GIF under 1%, so only `best` seeks them.
        is_film = frames.bits.name == "lzw" and sparseness < 4 and plan is not tuning.PLANS["best"]
        is_rough = is_film if self._is_long else n < plan.rough_passes
        work = Pass(
            frames,
            self._scenes,
            chosen,
            frames.model(control.quality_gap),
            partial(control.steered, frames.count) if steers else lambda _: control.log_lambda,
            control.least_slack,
            frames.bits.depth(plan.rough if is_rough else plan.fine, sparseness),
            plan.neighbors,
            learns=not steers and (n <= plan.rough_passes or control.is_at_least),
        )
        # How many passes are left is not known, so each takes a share of what remains.
        step = (1 - self._done) / max(plan.passes + 1 - n, 2) / sum(map(len, chosen))
        candidate = work.run(self._pool, self.new_store(), partial(self._report, step))
        candidate = candidate if is_excerpt else self.goal.sized(candidate)
        # A long clip gets a wide tolerance at once, since an excerpt foretells it only roughly.
        late = 2 if self._is_long else min(max(n + 2 - plan.passes, 0), 3)
        tolerance = plan.tolerance * tuning.WIDENING**late
        if self._steers and is_excerpt:  # Steering can mend only so much.
            tolerance = tuning.PLANS["normal"].tolerance
        caution = 0.02 * (is_excerpt and not self._steers)  # A whole pass that just misses costs another.
        control.update(self.goal.margin(candidate) - caution, tolerance)
        self._count += 1
        return candidate

    def _report(self, step: float) -> None:
        self._done += step
        self.engine.budget.report(self._best.quality if self._best else 0.0, 0, self._done)


def _raise_if_out_of_time(budget: Budget) -> None:
    if not budget.affords(0):
        raise CutShortError
