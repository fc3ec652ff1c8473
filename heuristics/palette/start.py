"""One start of the search: weighted k-means, annealing on ever finer levels, then integers."""

import numpy as np
from numpy.random import Generator

from vividq.heuristics.annealing import Schedule, anneal
from vividq.heuristics.budget import Budget
from vividq.heuristics.palette.center_problem import CenterProblem, run_kmeans
from vividq.heuristics.palette.lattice_problem import LatticeProblem
from vividq.heuristics.palette.moves import Moves
from vividq.objective.arrays import Centers
from vividq.objective.backends.protocol import Backend
from vividq.objective.histogram import Level
from vividq.objective.terms import Terms, best_cap, cluster_means, pulled_centers


def draw_palettes(level: Level, terms: Terms, free: int, count: int, rng: Generator) -> Centers:
    """Draw initial palettes by stratified sampling: one cell from each equal stretch of the curve."""
    bounds, cells = np.arange(free + 1) * len(level) // free, level.sums()
    palettes = cluster_means(cells[rng.integers(bounds[:-1], bounds[1:], (count, free))])
    if not terms.plain:
        palettes = pulled_centers(palettes, terms.pull, best_cap(terms, cells))
    if len(terms.fixed):
        palettes = np.concatenate([np.tile(terms.fixed, (count, 1, 1)), palettes], axis=1)
    return palettes


class Start:
    """One independent run, from the best of some initial palettes."""

    def __init__(self, terms: Terms, palettes: Centers, moves: Moves, rng: Generator, budget: Budget) -> None:
        self.terms, self.palettes, self.moves, self.rng, self.budget = terms, palettes, moves, rng, budget

    def enter(self, level: Level, backend: Backend) -> None:
        """Go on to a finer level of the histogram."""
        self.level, self.partition = level, backend.partition(level, self.terms, self.palettes[0])

    def improve(self, steps: int, schedule: Schedule | None = None) -> None:
        """Take some steps of weighted k-means, and then anneal the real-valued centres."""
        terms, rng, halt = self.terms, self.rng, self.budget.halt
        centers = run_kmeans(self.partition, terms, self.palettes, steps, halt)
        if schedule and schedule.rounds and not self.budget.spent:
            problem = CenterProblem(self.partition, self.level, terms, centers, steps, self.moves, rng, halt)
            centers, _ = anneal(problem, schedule, rng, self.budget)
        self.palettes = centers[None]

    def polish(self, schedule: Schedule) -> tuple[Centers, float]:
        """Anneal among integer colours, and return the best palette and its score."""
        problem = LatticeProblem(self.partition, self.terms, self.palettes[0], self.budget.halt)
        return anneal(problem, schedule, self.rng, self.budget)
