"""From a histogram to a palette: weighted k-means, annealing on ever finer levels, then integers."""

import numpy as np

from vividq.heuristics.annealing import anneal
from vividq.heuristics.palette.alpha import settle_alpha, with_clear_entry
from vividq.heuristics.palette.center_problem import CenterProblem, settle
from vividq.heuristics.palette.efforts import Plan
from vividq.heuristics.palette.lattice_problem import LatticeProblem
from vividq.heuristics.request import Engine, Request
from vividq.objective.histogram import Histogram, Level
from vividq.objective.terms import Array, Terms, best_cap, cluster_means, pulled_centers

STAGE_SHARE = 0.85  # Of the time left. A stage that is cut short leaves the rest for finer ones.
PASSES_TO_LEAVE = 3  # Ending a step and rounding to integers take as long as labelling a level this often.


def find_palette(histogram: Histogram, request: Request, engine: Engine) -> Array:
    """Return the best palette that the plan finds, with the fixed colours first. Some may go unused."""
    if request.plain and (own := request.own_palette(histogram)) is not None:
        return own
    space, size = request.space, request.size_for(histogram)
    fixed = request.fixed.reshape(len(request.fixed), histogram.dims)
    if space.alpha:
        fixed = with_clear_entry(fixed, histogram.colors()[:, 3], size)
    if len(fixed) == size:
        return fixed
    points = space.histogram(histogram)
    terms = points.terms(request.weights, size, space.encode(fixed))
    centers = PaletteSearch(points, terms, size, engine).run(request.plan, np.random.default_rng(engine.seed))
    if space.alpha:
        return settle_alpha(histogram, fixed, centers, space, engine.backend)
    return np.vstack([fixed, space.decode(centers[len(fixed) :])])


class PaletteSearch:
    """The search for whole-numbered centres among a histogram's points."""

    def __init__(self, histogram: Histogram, terms: Terms, colors: int, engine: Engine) -> None:
        self.backend, self.budget = engine.backend, engine.budget
        self.histogram, self.terms = histogram, terms
        self.free = min(colors - len(terms.fixed), len(histogram.keys))

    def run(self, plan: Plan, rng: np.random.Generator) -> Array:
        """Return the best integer palette of the plan's starts."""
        plan = plan.fitted(self.free, len(self.histogram.keys)).widened(self.backend.breadth)
        self.budget.planned_rounds = plan.rounds
        best_score, stalled = np.inf, 0
        for start in range(1, plan.starts + 1):
            palette, score = self._descend(plan, rng)
            stalled += 1
            if score < best_score:
                best, best_score, stalled = palette, score, 0
            last = start == plan.starts or stalled == plan.patience
            if last or not self.budget.affords(self.budget.seconds / start / 2):
                break
        return best

    def seeds(self, level: Level, count: int, rng: np.random.Generator) -> Array:
        """Draw palettes with a cell from each stretch of the curve: even cells lie as centres should."""
        bounds = np.arange(self.free + 1) * len(level) // self.free
        cells, terms = level.sums(), self.terms
        means = cluster_means(cells[rng.integers(bounds[:-1], bounds[1:], (count, self.free))])
        cap = best_cap(terms._replace(fixed=terms.fixed[:0]), cells)
        free = means if terms.plain else pulled_centers(means, terms.pull, cap)
        return np.concatenate([np.tile(terms.fixed, (count, 1, 1)), free], axis=1)

    def _descend(self, plan: Plan, rng: np.random.Generator) -> tuple[Array, float]:
        """Take one start from the coarsest level to integer colours."""
        budget = self.budget
        palettes = self.seeds(self.histogram.level(plan.stages[0].cells), plan.draws, rng)
        for stage in plan.stages:
            one_pass = budget.pace * min(stage.cells, len(self.histogram.keys))
            if stage is not plan.stages[0] and not budget.affords((1 + PASSES_TO_LEAVE) * one_pass):
                break
            level = self.histogram.level(stage.cells)
            partition = self.backend.partition(level, self.terms, palettes[0])
            with budget.stage(stage.name, STAGE_SHARE, PASSES_TO_LEAVE * one_pass):
                centers = settle(partition, self.terms, palettes, stage.steps, budget.halt)
                if stage.schedule.rounds and not budget.spent:
                    problem = CenterProblem(partition, level, self.terms, centers, rng, budget.halt)
                    centers, _ = anneal(problem, stage.schedule, rng, budget)
            palettes = centers[None]
        with budget.stage("integer colours", 1.0):
            return anneal(
                LatticeProblem(partition, self.terms, centers, budget.halt), plan.polish, rng, budget
            )
