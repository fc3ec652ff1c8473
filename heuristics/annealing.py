"""The search loop: simulated annealing over batches of moves, with a tabu list and aspiration."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vividq.heuristics.budget import Budget
from vividq.heuristics.tabu import TabuList
from vividq.objective.terms import Array


class Problem(Protocol):
    """A current solution that can score its neighbours and move to one of them."""

    state: Array  # Replaced on each move, never changed in place.
    score: float
    unit: float  # The score that one part of a solution is typically worth. Temperatures are in these.

    def try_moves(self, thresholds: Array, rng: np.random.Generator) -> Array:
        """Draw a neighbour for each threshold and return their scores, which may be rough above it."""

    def accept(self, index: int) -> None:
        """Move to one of the neighbours last tried."""


@dataclass(frozen=True)
class Schedule:
    """How much to search, and how boldly. It is counted in moves, so a seed fixes the result."""

    rounds: int
    batch: int  # Moves tried in one round.
    hot: float
    cold: float
    tenure: int = 8  # The number of recent solutions that are tabu.

    def temperatures(self, unit: float) -> Array:
        """Return each round's temperature. They fall geometrically."""
        return unit * self.hot * (self.cold / self.hot) ** np.linspace(0, 1, self.rounds)


def anneal(
    problem: Problem, schedule: Schedule, rng: np.random.Generator, budget: Budget
) -> tuple[Array, float]:
    """Search from the problem's current solution, and return the best state seen and its score."""
    best_state, best = problem.state, problem.score
    tabu = TabuList(schedule.tenure, problem.score)
    budget.report(best, rounds=0)
    for temperature in schedule.temperatures(problem.unit):
        if budget.spent:
            break
        # Metropolis' rule with the dice thrown first, so that a hopeless move can be given up early.
        thresholds = problem.score + temperature * rng.exponential(size=schedule.batch)
        scores = problem.try_moves(thresholds, rng)
        margins = np.where(tabu.forbids(scores, temperature), np.inf, scores - thresholds)
        aspiring = scores.min() < best  # A new best is taken even if it is tabu.
        if aspiring or margins.min() < 0:
            problem.accept(int(scores.argmin() if aspiring else margins.argmin()))
            tabu.add(problem.score)
        if problem.score < best:
            best_state, best = problem.state, problem.score
        budget.report(best)
    return best_state, best
