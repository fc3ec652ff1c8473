"""The search loop: simulated annealing over batches of moves, with a tabu list and aspiration."""

from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from vividq.heuristics.budget import Budget
from vividq.heuristics.tabu import TabuList
from vividq.objective.arrays import Floats

State = TypeVar("State")

ANY_LOSS = 1e6  # In temperatures.


class Problem(Protocol[State]):
    """A current solution that can score its neighbours and move to one of them."""

    state: State  # Replaced on each move, never changed in place.
    score: float
    unit: float  # The score that one part of a solution is typically worth. Temperatures are in these.
    move_names: list[str]  # The move that made each of the neighbours last tried.

    def try_moves(self, thresholds: Floats, rng: np.random.Generator) -> Floats:
        """Draw a neighbour for each threshold and return their scores, which may be rough above it."""

    def accept(self, index: int) -> None:
        """Move to one of the neighbours last tried."""


class Schedule(NamedTuple):
    """The length and the temperatures of a run. It is counted in moves, so a seed fixes the result."""

    rounds: int
    batch: int  # Moves tried in one round.
    hot: float  # The first round's temperature, in the problem's units.
    cold: float  # The last round's.
    tenure: int = 8  # The number of recent solutions that are tabu.
    heat: float = 1.0  # Multiplies the temperatures. At 0 this is tabu search, or with no tenure descent.

    def temperatures(self, unit: float) -> Floats:
        """Return each round's temperature. They fall geometrically."""
        return unit * self.hot * (self.cold / self.hot) ** np.linspace(0, 1, self.rounds)

    def allowances(self, temperature: float, rng: np.random.Generator) -> Floats:
        """Return how much each of a round's moves may add to the score, by the Metropolis rule."""
        if self.tenure and not self.heat:  # Tabu search takes the best move that is allowed, however bad.
            return np.full(self.batch, ANY_LOSS * temperature)
        return self.heat * temperature * rng.exponential(size=self.batch)


def anneal(
    problem: Problem[State], schedule: Schedule, rng: np.random.Generator, budget: Budget
) -> tuple[State, float]:
    """Search from the problem's current solution, and return the best state seen and its score."""
    best_state, best = problem.state, problem.score
    tabu = TabuList(schedule.tenure, problem.score)
    budget.report(best, rounds=0)
    for temperature in schedule.temperatures(problem.unit):
        if budget.spent:
            break
        # Thresholds are drawn in advance, so that a bad move can be abandoned early.
        thresholds = problem.score + schedule.allowances(temperature, rng)
        scores = problem.try_moves(thresholds, rng)
        aspiring = scores < best  # A new best is taken even if it is tabu.
        refused = (scores < thresholds) & tabu.forbids(scores, temperature) & ~aspiring
        margins, chosen = np.where(refused, np.inf, scores - thresholds), None
        if margins.min() < 0:
            chosen = int(scores.argmin() if aspiring.any() else margins.argmin())
            problem.accept(chosen)
            tabu.add(problem.score)
        budget.statistics.log(
            problem.score, best, schedule.heat * temperature, problem.move_names, refused, chosen
        )
        if problem.score < best:
            best_state, best = problem.state, problem.score
        budget.report(best)
    return best_state, best
