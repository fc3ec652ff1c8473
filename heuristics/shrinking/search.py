"""Sweep the labels, refit the palette, and steer the price of a bit until the goal is just met.

The first rounds shape the palette and the tokens' prices. These then stay as they are, so that quality and
size follow the price of a bit alone. Prices that went on learning would starve rare colours, which shows.
"""

from contextlib import closing, suppress
from math import exp, log
from typing import NamedTuple

import numpy as np

from vividq.heuristics.budget import Budget
from vividq.heuristics.painting.painter import Painter
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.canvas import Canvas
from vividq.heuristics.shrinking.goal import Draft, Goal
from vividq.heuristics.shrinking.palettes import first_palette, flat_colors, refitted, sample_of
from vividq.objective.bound.threads import ThreadPool
from vividq.objective.perception.masking import Care
from vividq.objective.perception.model import LEVEL, Inks
from vividq.objective.perception.prices import Tariff, Tokens
from vividq.objective.perception.sweep import Sources
from vividq.objective.spaces import RGB
from vividq.objective.terms import Array

CHEAPEST, DEAREST = log(0.003), log(1e6)  # The log of a bit's price, in squared levels.
MOST_RISE = log(10)  # Over the first guess. Dearer bits would spoil whatever the score overlooks.
THRIFTY_PRICE = 5.0
LONGEST_STRIDE = log(16)
LEARNING_ROUNDS = 2  # Those after which the tokens' prices are renewed.
MOST_ROUNDS = 16


class Effort(NamedTuple):
    """The work of a search."""

    palette: str  # The effort of the first palette's own search.
    shaping: int  # The rounds that end in a refit,
    steps: int  # of this many conjugate gradients.
    rough: Sources  # For those rounds,
    fine: Sources  # and for the rest.
    neighbors: int
    rounds: int  # After these, any draft that meets the goal will do.
    tolerance: float  # Before, its margin must be less than this.


EFFORTS = {
    "fast": Effort("fast", 1, 1, Sources((0, 1, 0), 1), Sources((0, 1, 1), 2), 16, 2, 0.1),
    "normal": Effort("fast", 2, 3, Sources((0, 1, 1), 3), Sources((0, 4, 4), 3), 24, 4, 0.03),
    "best": Effort("normal", 6, 6, Sources((0, 4, 4), 3), Sources((0, 16, 8), 12), 32, 12, 0.004),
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
            self._descend(Canvas(frames, weights, pool, self.goal.lzw), colors)
        return self.best

    def _pulse(self) -> None:
        if not self.engine.budget.affords(0):
            raise _CutShortError

    def _descend(self, canvas: Canvas, colors: int) -> None:
        goal, effort, engine = self.goal, self.effort, self.engine
        colors = min(colors, 256 - (len(canvas.frames) > 1))  # An encoder needs an index for what is held.
        flat = flat_colors(canvas, colors)
        canvas.pin(flat)
        sample = sample_of(canvas, np.random.default_rng(engine.seed))
        palette = first_palette(sample, flat, colors, effort.palette, engine._replace(budget=Budget()))
        uses = canvas.guide(Painter(engine.backend, palette, RGB._replace(alpha=palette.shape[1] == 4)))
        learnt, price = Tokens.typical(uses), goal.first_price(uses.sum(), canvas.size) + log(canvas.stay)
        dearest = DEAREST if goal.most_bytes else price + MOST_RISE
        trail: list[tuple[float, float]] = []
        for n in range(MOST_ROUNDS):
            price = max(min(price, dearest), CHEAPEST)
            tariff, shaping = Tariff.of(learnt, exp(price) * LEVEL, goal.lzw), n < effort.shaping
            inks = Inks.of(palette, tariff.bits.literals * tariff.bit_price, effort.neighbors)
            care = Care(min(exp(price) / canvas.stay / THRIFTY_PRICE, 1), goal.silk_weight(price - log(canvas.stay)))
            sources = effort.rough if shaping else effort.fine
            labels, counts = canvas.sweep(inks, tariff, sources.for_lzw() if goal.lzw else sources, care)
            if shaping or price == CHEAPEST:
                palette = refitted(canvas, palette, labels, len(flat), effort.steps, care)
            if n < min(LEARNING_ROUNDS, effort.shaping):
                learnt = counts
            draft = Draft(
                palette, labels, *canvas.scores(palette, labels), goal.size(palette, labels, counts.size())
            )
            self.best = max(self.best or draft, draft, key=goal.merit)
            engine.budget.report(draft.quality, 0, (n + 1) / (effort.rounds + 1))
            trail.append((price, goal.margin(draft)))
            if not shaping and self._is_done(trail, goal.margin(self.best)):
                break
            # Each round past the plan aims further inside the goal, so that one soon lands there.
            price += self._stride(trail, effort.tolerance / 2 * 1.5 ** max(n + 2 - effort.rounds, 0))

    def _is_done(self, trail: list[tuple[float, float]], best_margin: float) -> bool:
        (last_price, last_margin), (price, margin) = trail[-2:]
        if best_margin < 0:  # Give up at the end of the range, unless refits are closing in.
            return last_price == price and margin + 4 * (margin - last_margin) < 0
        late = len(trail) >= self.effort.rounds and best_margin < 4 * self.effort.tolerance
        return (
            0 <= margin < self.effort.tolerance
            or late
            or last_price == price
            or len(trail) >= self.effort.rounds + 3
        )

    def _stride(self, trail: list[tuple[float, float]], aim: float) -> float:
        """Take a secant step towards a margin, within reason of the usual slope."""
        (price, margin), slope = trail[-1], self.goal.slope
        if len(trail) > 1 and abs(price - trail[-2][0]) > (
            0.7 if len(trail) <= self.effort.shaping + 1 else 0.1
        ):
            slope *= min(max((margin - trail[-2][1]) / (price - trail[-2][0]) / slope, 0.2), 2)
        return min(max((aim - margin) / slope, -LONGEST_STRIDE), LONGEST_STRIDE)
