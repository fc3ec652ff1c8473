"""Sweep the labels, refit the palette, and steer the price of a bit until the goal is just met."""

from contextlib import closing, suppress
from math import exp, log
from typing import NamedTuple

import numpy as np

from vividq.heuristics.painting.painter import Painter
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.canvas import Canvas
from vividq.heuristics.shrinking.goal import Draft, Goal
from vividq.heuristics.shrinking.palettes import first_palette, flat_colors, refitted, sample_of
from vividq.objective.bound.threads import ThreadPool
from vividq.objective.perception.model import LEVEL, Inks
from vividq.objective.perception.prices import Tokens
from vividq.objective.perception.sweep import Breadth
from vividq.objective.spaces import RGB
from vividq.objective.terms import Array

LEAST_PRICE, MOST_PRICE = 0.01, 1e6  # Of a bit, in squared levels.
MOST_ROUNDS = 14
LONGEST_STRIDE = log(10)


class Effort(NamedTuple):
    """The work of a search."""

    palette: str
    rough: Breadth
    fine: Breadth
    neighbors: int
    rough_rounds: int
    refits: int
    steps: int  # Of a refit.
    rounds: int  # After these, any draft that meets the goal will do.
    tolerance: float  # Before them, it must lie this near to the goal.


EFFORTS = {
    "fast": Effort("fast", Breadth((2, 0, 1), 1, 0.0), Breadth((2, 0, 1), 1, 0.0), 16, 0, 1, 1, 3, 0.08),
    "normal": Effort("fast", Breadth((2, 0, 1), 2, 0.0), Breadth((4, 4, 1), 6, 0.0), 32, 1, 2, 3, 5, 0.02),
    "best": Effort(
        "normal", Breadth((4, 4, 1), 6, 0.0), Breadth((16, 16, 4), 18, 2.0), 32, 4, 6, 5, 10, 0.005
    ),
}


class _CutShortError(Exception):
    """Unwinds a search."""


class Search:
    """Keeps its best draft, so that it can be cut short at any moment."""

    def __init__(self, goal: Goal, effort: str, engine: Engine) -> None:
        self.goal, self.effort, self.engine = goal, EFFORTS[effort], engine
        self.best: Draft | None = None

    def run(self, frames: list[Array], weights: Array | None, colors: int, threads: int) -> Draft | None:
        """Return the best draft, which may miss the goal, or None if there was no time for one."""
        pool = ThreadPool(threads, self._pulse)
        with self.engine.budget.stage("shrink", 1.0), closing(pool), suppress(_CutShortError):
            self._steer(Canvas(frames, weights, pool), colors)
        return self.best

    def _pulse(self) -> None:
        if not self.engine.budget.affords(0):
            raise _CutShortError

    def _steer(self, canvas: Canvas, colors: int) -> None:
        goal, effort, engine = self.goal, self.effort, self.engine
        flat = flat_colors(canvas, colors)
        canvas.pin(flat)
        sample = sample_of(canvas, np.random.default_rng(engine.seed))
        palette = first_palette(
            sample, flat, colors, effort.palette, engine._replace(budget=type(engine.budget)())
        )
        painter = Painter(engine.backend, palette, RGB._replace(alpha=palette.shape[1] == 4))
        counts = Tokens.typical(canvas.guide(painter))
        price = log(1.2 * ((100.01 - goal.quality) / 15) ** 2)
        tried: list[tuple[float, float]] = []
        for n in range(MOST_ROUNDS):
            breadth = effort.rough if n < effort.rough_rounds else effort.fine
            price = min(max(price, log(LEAST_PRICE)), log(MOST_PRICE))
            prices = counts.prices(exp(price) * LEVEL)
            inks = Inks.of(palette, prices.literals, effort.neighbors)
            labels, counts = canvas.sweep(
                inks, prices, breadth._replace(slack=breadth.slack * exp(price) * LEVEL)
            )
            if True:
                palette = refitted(canvas, palette, labels, len(flat), effort.steps)
            painting = _without_unused(palette, labels)
            size = (
                goal.weigh(*painting) if goal.weigh and goal.most_bytes else counts.size() + painting[0].size
            )
            draft = Draft(*painting, *canvas.scores(*painting), size)
            engine.budget.report(draft.quality, 0, (n + 1) / (effort.rounds + 1))
            self.best = max(self.best or draft, draft, key=goal.merit)
            margin, met = goal.margin(draft), goal.margin(self.best) >= 0
            if (0 <= margin < effort.tolerance and n >= effort.rough_rounds) or (
                met and n + 1 >= effort.rounds
            ):
                break
            slope = -0.45 if goal.most_bytes else 0.27
            if tried and abs(price - tried[-1][0]) > 0.3:
                slope *= min(max((tried[-1][1] - margin) / (price - tried[-1][0]) / slope, 0.3), 2)
            tried.append((price, margin))
            aim = effort.tolerance / 2 * 2 ** max(n + 2 - effort.rounds, 0)
            if (
                n >= effort.refits
                and not log(LEAST_PRICE) < price < log(MOST_PRICE)
                and (margin / slope > 0) == (price > 0)
            ):
                break
            price += min(max((margin - aim) / slope, -LONGEST_STRIDE), LONGEST_STRIDE)


def _without_unused(palette: Array, labels: list[Array]) -> tuple[Array, list[Array]]:
    used = np.zeros(256, bool)
    for frame in labels:
        used[frame] = True
    places = bytes((np.cumsum(used) - 1).astype(np.uint8))
    return palette[used[: len(palette)]], [
        np.frombuffer(frame.tobytes().translate(places), np.uint8).reshape(frame.shape) for frame in labels
    ]
