"""What each effort does. The figures are tuned for 37 colours and scaled from there.

A coarse level ranks near-equal palettes wrongly, so a longer search pays only on finer cells. Beyond
that, a small palette gains most from fresh starts, and a large one from one long run.
"""

from dataclasses import replace
from functools import partial
from math import ceil, inf
from typing import Literal, NamedTuple, get_args

import numpy as np

from vividq.heuristics.annealing import Schedule
from vividq.objective.terms import Array

Effort = Literal["fast", "normal", "best"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
LEAST_CELLS = 8  # For each colour, on any level.
MOST_EXTRA = 2.5  # The factor on rounds, and then on their batches, for a picture of few colours.
SMALL_PALETTE = 64  # A larger one has many places to improve, so it needs more rounds and narrower batches.
SAMPLE_STRIDE = (5 + 5**0.5) / 2  # Like the golden ratio, it spreads a sample evenly.
NO_MOVES = Schedule(0, 0, 1.0, 1.0)


class Stage(NamedTuple):
    """The work on one histogram level."""

    name: str
    cells: float
    steps: int  # Of Lloyd's, on arrival and after each move.
    schedule: Schedule = NO_MOVES


class Plan(NamedTuple):
    """The work on one picture."""

    stages: list[Stage]
    polish: Schedule  # For integer colours, on the last stage's level.
    starts: int = 1  # At most.
    patience: int = 5  # The search has stalled when this many starts in a row bring nothing better.
    draws: int = 1  # Independent runs of k-means, of which a start takes the best.
    least_sample: float = inf  # A search may see only a sample of the pixels, if that is this large.

    @property
    def rounds(self) -> int:
        """The most rounds in all."""
        return self.starts * (sum(stage.schedule.rounds for stage in self.stages) + self.polish.rounds)

    def sample(self, pixels: Array) -> Array:
        """Return pixels that stand for the picture. The stride is irrational, so no pattern keeps step."""
        if len(pixels) < SAMPLE_STRIDE * self.least_sample:
            return pixels
        return pixels.take(np.arange(0, len(pixels) - 1, SAMPLE_STRIDE).astype(np.intp), axis=0)

    def fitted(self, colors: int, distinct: int) -> "Plan":
        """Adapt the plan to a picture of few distinct colours, whose rounds are cheap and optima many."""
        if distinct <= colors:  # Each colour has a centre to itself.
            return Plan([Stage("all colours", inf, 2)], NO_MOVES)
        first, schedule = self.stages[0], self.stages[0].schedule
        longer = min(max(first.cells / distinct, 1), MOST_EXTRA)
        wider = min(max(first.cells / distinct / longer, 1), MOST_EXTRA)
        schedule = replace(schedule, rounds=int(schedule.rounds * longer), batch=int(schedule.batch * wider))
        return self._replace(stages=[first._replace(schedule=schedule), *self.stages[1:]])


def _cells(count: int, colors: int) -> int:
    """Scale a number of cells from 37 colours to another palette size."""
    return max(int(count * (colors / 37) ** 0.5), LEAST_CELLS * colors)


def elbow_plan(colors: int, pixels: int) -> Plan:
    """Return the plan for each of many palette sizes: a short search from the best of some k-means runs."""
    cells = _cells(min(max(pixels // 16, 6000), 16000), colors)  # A larger picture can afford finer ones.
    coarse = Stage("coarse", cells, 25, Schedule(min(colors // 3, 5), 20, 0.003, 0.001))
    return Plan([coarse, Stage("all colours", inf, 30)], Schedule(1, 6, 0.03, 0.03), draws=8)


def plan_for(effort: str, colors: int, plain: bool) -> Plan:
    """Return the plan for a palette size. `plain` k-means loses little to rounding, so it polishes less."""
    size, cells = (colors / 37) ** 0.5, partial(_cells, colors=colors)
    if effort == "fast" and plain:
        # A small palette's moves would take longer than all the passes over the pixels.
        moves = Schedule(2, 8, 0.001, 0.001) if colors > 24 else NO_MOVES
        return Plan([Stage("coarse", cells(1200), 12, moves)], NO_MOVES)
    if effort == "fast":
        coarse = Stage("coarse", cells(1300), 8, Schedule(5, 18, 0.005, 0.001))
        return Plan([coarse, Stage("all colours", inf, 6)], NO_MOVES, least_sample=1000 * colors)
    if effort == "normal":
        if plain:
            count, batch, polish = 6000, 16, Schedule(2, 4, 0.03, 0.03)
        else:
            count, batch, polish = 5000, 18, Schedule(8, 20, 0.3, 0.03)
        rounds = ceil(20 / max(size, 1))
        coarse = Stage("coarse", cells(count), 20, Schedule(rounds, batch, 0.02, 0.001))
        return Plan([coarse, Stage("all colours", inf, rounds)], polish)
    # Wide batches keep threads, or a GPU, busy between the rounds' serial steps.
    small = colors <= SMALL_PALETTE
    coarse_rounds, fine_rounds, batch = (15, 3, 100) if small else (24, 8, 56)
    stages = [
        Stage("coarse", cells(12000), 30, Schedule(ceil(coarse_rounds * max(size, 1)), batch, 0.03, 0.002)),
        Stage("fine", cells(50000), 30, Schedule(ceil(fine_rounds * max(size, 1)), batch, 0.003, 0.0003)),
        Stage("all colours", inf, 60),
    ]
    polish = Schedule(8, 160, 1.0, 0.03) if small else Schedule(14, 96, 1.0, 0.03)
    return Plan(stages, polish, starts=min(16, ceil(16 / size**3)))
