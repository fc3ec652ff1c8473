"""What each effort does. The figures are tuned for 37 colours and scaled from there.

A coarse level ranks near-equal palettes wrongly, so a longer search pays only on finer cells. Beyond
that, a small palette gains most from fresh starts, and a large one from one long run.
"""

from collections.abc import Callable
from functools import partial
from math import ceil, inf
from typing import Literal, NamedTuple, get_args

import numpy as np

from vividq.heuristics.annealing import Schedule
from vividq.heuristics.palette.moves import DEFAULT_MOVES, Moves
from vividq.objective.arrays import Pixels

Effort = Literal["fast", "normal", "best"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
MIN_CELLS = 8  # For each colour, on any level.
MAX_EXTRA = 2.5  # The factor on rounds, and then on their batches, for a picture of few colours.
SMALL_PALETTE = 64  # A larger one has many places to improve, so it needs more rounds and narrower batches.
# Below this many pixels times colours, `normal` plain k-means does only a share of its search. On a thumbnail
# a fifth comes within about 0.1% of the whole's error. Under 16 colours, rounds get no cheaper.
FULL_SEARCH, MIN_SHARE, MIN_COUNTED_COLORS = 2**20, 0.2, 16
FEW_COLORS = 4  # For each centre. With so few, k-means alone is poor, so any picture gets the whole search.
SAMPLE_STRIDE = (5 + 5**0.5) / 2  # Like the golden ratio, it spreads a sample evenly.
NO_MOVES = Schedule(rounds=0, batch=0, hot=1.0, cold=1.0)


class Stage(NamedTuple):
    """The work on one histogram level."""

    name: str
    cells: float
    steps: int  # Of Lloyd's, on arrival and after each move.
    schedule: Schedule = NO_MOVES


class Plan(NamedTuple):
    """The work on one picture."""

    stages: list[Stage]
    polish: Schedule = NO_MOVES  # For integer colours, on the last stage's level.
    starts: int = 1  # At most.
    patience: int = 5  # The search has stalled when this many starts in a row bring nothing better.
    draws: int = 1  # Independent runs of k-means, of which a start takes the best.
    min_sample: float = inf  # A search may see only a sample of the pixels, if that is this large.
    moves: Moves = DEFAULT_MOVES
    share: float = 1.0  # Of the first stage's cells and rounds, and of the polish, that a small picture gets.

    @property
    def rounds(self) -> int:
        """The most rounds in all."""
        return self.starts * (sum(stage.schedule.rounds for stage in self.stages) + self.polish.rounds)

    def sample(self, pixels: Pixels) -> Pixels:
        """Return pixels that stand for the picture. The stride is irrational, so no pattern keeps step."""
        if len(pixels) < SAMPLE_STRIDE * self.min_sample:
            return pixels
        return pixels.take(np.arange(0, len(pixels) - 1, SAMPLE_STRIDE).astype(np.intp), axis=0)

    def with_schedules(self, change: Callable[[Schedule], Schedule]) -> "Plan":
        """Return the plan with each of its schedules changed."""
        stages = [stage._replace(schedule=change(stage.schedule)) for stage in self.stages]
        return self._replace(stages=stages, polish=change(self.polish))

    def scaled_to(self, colors: int, distinct: int) -> "Plan":
        """Apply `share`, and do more for few distinct colours, where rounds are cheap and optima many."""
        if distinct <= colors:  # Each colour has a centre to itself.
            return Plan([all_colors(steps=2)])
        (first, *rest), share = self.stages, min(max(self.share, FEW_COLORS * colors / distinct), 1)
        cells, schedule = max(int(share * first.cells), MIN_CELLS * colors), first.schedule
        longer = min(max(cells / distinct, 1), MAX_EXTRA)
        wider = min(max(cells / distinct / longer, 1), MAX_EXTRA)
        rounds, batch = int(ceil(share * schedule.rounds) * longer), int(schedule.batch * wider)
        first = first._replace(cells=cells, schedule=schedule._replace(rounds=rounds, batch=batch))
        polish = self.polish._replace(rounds=int(share * self.polish.rounds))
        return self._replace(stages=[first, *rest], polish=polish)


def _cells(count: int, colors: int) -> int:
    """Scale a number of cells from 37 colours to another palette size."""
    return max(int(count * (colors / 37) ** 0.5), MIN_CELLS * colors)


def all_colors(steps: int) -> Stage:
    """Return the stage of Lloyd's steps on the finest level."""
    return Stage("all colours", inf, steps)


def elbow_plan(colors: int, pixels: int) -> Plan:
    """Return the plan for each of many palette sizes: a short search from the best of some k-means runs."""
    cells = _cells(min(max(pixels // 16, 6000), 16000), colors)  # A larger picture can afford finer ones.
    moves = Schedule(rounds=min(colors // 3, 5), batch=20, hot=0.003, cold=0.001)
    stages = [Stage("coarse", cells, steps=25, schedule=moves), all_colors(steps=30)]
    return Plan(stages, polish=Schedule(rounds=1, batch=6, hot=0.03, cold=0.03), draws=8)


def plan_for(effort: str, colors: int, plain: bool, pixels: float = inf) -> Plan:
    """Return the plan for a palette size. `plain` k-means loses little to rounding, so it polishes less."""
    size, cells = (colors / 37) ** 0.5, partial(_cells, colors=colors)
    if effort == "fast" and plain:
        # A small palette's moves would take longer than all the passes over the pixels.
        moves = Schedule(rounds=2, batch=8, hot=0.001, cold=0.001) if colors > 24 else NO_MOVES
        return Plan([Stage("coarse", cells(1200), steps=12, schedule=moves)])
    if effort == "fast":
        moves = Schedule(rounds=5, batch=18, hot=0.005, cold=0.001)
        stages = [Stage("coarse", cells(1300), steps=8, schedule=moves), all_colors(steps=6)]
        return Plan(stages, min_sample=1000 * colors)
    rounds = ceil(20 / max(size, 1))
    if effort == "normal" and plain:
        share = max(pixels * max(colors, MIN_COUNTED_COLORS) / FULL_SEARCH, MIN_SHARE)
        moves = Schedule(rounds=rounds, batch=16, hot=0.02, cold=0.001)
        stages = [Stage("coarse", cells(6000), steps=20, schedule=moves), all_colors(steps=rounds)]
        return Plan(stages, polish=Schedule(rounds=2, batch=4, hot=0.03, cold=0.03), share=share)
    if effort == "normal":
        moves = Schedule(rounds=rounds, batch=18, hot=0.02, cold=0.001)
        stages = [Stage("coarse", cells(5000), steps=20, schedule=moves), all_colors(steps=rounds)]
        return Plan(stages, polish=Schedule(rounds=8, batch=20, hot=0.3, cold=0.03))
    # Wide batches keep threads, or a GPU, busy between the rounds' serial steps.
    small, longer = colors <= SMALL_PALETTE, max(size, 1)
    batch = 100 if small else 56
    coarse = Schedule(rounds=ceil((15 if small else 24) * longer), batch=batch, hot=0.03, cold=0.002)
    fine = Schedule(rounds=ceil((3 if small else 8) * longer), batch=batch, hot=0.003, cold=0.0003)
    stages = [
        Stage("coarse", cells(12000), steps=30, schedule=coarse),
        Stage("fine", cells(50000), steps=30, schedule=fine),
        all_colors(steps=60),
    ]
    polish = Schedule(rounds=8 if small else 14, batch=160 if small else 96, hot=1.0, cold=0.03)
    return Plan(stages, polish, starts=min(16, ceil(16 / size**3)))
