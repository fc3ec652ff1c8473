"""Sweep the labels, refit the palette, and steer the price of a bit until the goal is just met.

The first rounds shape the palette and the tokens' prices. These then stay as they are, so that quality and
size follow the price of a bit alone. Prices that went on learning would starve rare colours, which shows.
Under a ceiling on bytes the first price may be far off, so the tokens learn once and the palette throughout.
"""

from contextlib import closing, suppress
from math import exp
from typing import NamedTuple

from vividq.heuristics.budget import Budget
from vividq.heuristics.labeling.labeler import Labeler
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.canvas import Canvas
from vividq.heuristics.shrinking.goal import Candidate, Goal
from vividq.heuristics.shrinking.palettes import first_palette, flat_colors, refitted
from vividq.heuristics.shrinking.steering import CHEAPEST, Steering
from vividq.objective.perception.model import LEVEL, Inks
from vividq.objective.perception.prices import Tariff, Tokens
from vividq.objective.perception.sweep import Sources
from vividq.objective.spaces import RGB
from vividq.objective.terms import Array
from vividq.objective.threads import ThreadPool

LEARNING_ROUNDS = 2  # At most. After them the tokens' prices stay.
SPARSE = 3.0  # Pixels for each free one. Above it, a picture is mostly flat.
MOST_ROUNDS = 20
POOR = 30  # A size that allows no better quality is also tried with fewer colours.
WIDENING = 1.5  # Of the tolerance, in each round past the plan, so that one soon lands in it.


class Effort(NamedTuple):
    """The work of a search."""

    palette: str  # The effort of the first palette's own search.
    shaping: int  # The rounds that end in a refit,
    steps: int  # of this many conjugate gradients.
    rough: Sources  # For those rounds,
    fine: Sources  # and for the rest.
    neighbors: int  # The entries that a literal is chosen from.
    rounds: int
    tolerance: float  # A candidate whose margin is under this ends the search.

    def for_text(self) -> "Effort":
        """Suit a picture that is mostly flat: refits take longer and gain less, and so do far copies."""
        shaping, steps = (self.shaping + 1) // 2, (self.steps + 1) // 2
        fine = self.fine._replace(hashed=tuple(-(-ways // 2) for ways in self.fine.hashed))
        return self._replace(
            shaping=shaping, steps=steps, fine=fine, neighbors=2 * self.neighbors, rounds=self.rounds * 2 // 3
        )


EFFORTS = {
    "fast": Effort("fast", 1, 1, Sources((0, 0, 1), 3), Sources((0, 0, 1), 3), 8, 1, 0.15),
    "normal": Effort("fast", 2, 2, Sources((0, 1, 1), 3), Sources((0, 8, 8), 3), 16, 4, 0.025),
    "best": Effort("normal", 6, 6, Sources((0, 4, 4), 3), Sources((0, 16, 16), 12), 32, 10, 0.005),
}


def find_smallest(
    frames: list[Array],
    mask: Array | None,
    goal: Goal,
    colors: int,
    effort: str,
    threads: int,
    engine: Engine,
) -> Candidate | None:
    """Return the best candidate, which may miss the goal, or None if there was no time for one."""
    search = Search(goal, effort, engine)
    best = search.run(frames, mask, colors, threads)
    # In a very small file, the table and the width of an index cost more than any price on bits can save.
    while goal.max_bytes and best and colors > 2 and (goal.margin(best) < 0 or best.quality < POOR):
        best = search.run(frames, mask, colors := max(colors // 4, 2), threads)
    return best


class _CutShortError(Exception):
    """Unwinds a search."""


class Search:
    """Keeps its best candidate, so that it can be cut short at any moment."""

    def __init__(self, goal: Goal, effort: str, engine: Engine) -> None:
        self.goal, self.effort, self.engine = goal, EFFORTS[effort], engine
        self.best: Candidate | None = None

    def run(self, frames: list[Array], weights: Array | None, colors: int, threads: int) -> Candidate | None:
        """Return the best candidate, which may miss the goal, or None if there was no time for one."""
        pool = ThreadPool(threads, self._pulse)
        with self.engine.budget.stage("shrink", 1.0), closing(pool), suppress(_CutShortError):
            self._descend(Canvas(frames, weights, pool, self.goal.lzw), colors)
        return self.best

    def _pulse(self) -> None:
        if not self.engine.budget.affords(0):
            raise _CutShortError

    def _descend(self, canvas: Canvas, colors: int) -> None:
        goal = self.goal
        palette, flat, uses = self._start(canvas, colors)
        learnt, steering = Tokens.typical(uses), Steering(goal, canvas, uses.sum())
        effort = self.effort if steering.sparseness < SPARSE else self.effort.for_text()
        shaping, nearness = effort.shaping, canvas.emphasis.nearness
        for n in range(MOST_ROUNDS):
            tariff, care = Tariff.of(learnt, exp(steering.price) * LEVEL, goal.lzw), steering.care
            inks = Inks.of(palette, tariff.bits.literals * tariff.bit_price, effort.neighbors, nearness)
            sources = effort.rough if n < shaping else effort.fine
            labels, counts = canvas.sweep(inks, tariff, sources.for_lzw() if goal.lzw else sources, care)
            if n < shaping or steering.price == CHEAPEST or goal.max_bytes:
                palette = refitted(canvas, palette, labels, flat, effort.steps, care)
            if n < min(shaping, 1 if goal.max_bytes else LEARNING_ROUNDS):
                learnt = counts
            size = goal.size(palette, labels, counts.size())
            candidate = Candidate(palette, labels, *canvas.scores(palette, labels), size)
            self.best = max(self.best or candidate, candidate, key=goal.merit)
            self.engine.budget.report(candidate.quality, 0, (n + 1) / (effort.rounds + 1))
            tolerance = effort.tolerance * WIDENING ** max(n + 2 - effort.rounds, 0)
            if steering.turn(candidate, self.best, tolerance, shaping) and sources == effort.fine:
                break

    def _start(self, canvas: Canvas, colors: int) -> tuple[Array, int, Array]:
        """Return the first palette, the number of its exact entries, and each entry's free pixels."""
        engine = self.engine._replace(budget=Budget())  # Its own rounds are too short to report or to cut.
        colors = min(colors, 256 - (len(canvas.frames) > 1))  # An encoder needs an index for what is held.
        flat = flat_colors(canvas, colors)
        canvas.pin(flat)
        palette = first_palette(canvas, flat, colors, self.effort.palette, engine)
        labeler = Labeler(engine.backend, palette, RGB._replace(alpha=palette.shape[1] == 4))
        return palette, len(flat), canvas.guide(labeler)
