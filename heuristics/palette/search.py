"""From a histogram to a palette: the best of several starts, each taken through the plan's stages."""

from functools import partial
from math import ceil

import numpy as np
from numpy.random import Generator

from vividq.heuristics.budget import Budget
from vividq.heuristics.palette.alpha import with_clear_entry, with_opaque_entries
from vividq.heuristics.palette.efforts import Plan
from vividq.heuristics.palette.start import Start, draw_palettes
from vividq.heuristics.request import Engine, Request
from vividq.objective.arrays import Centers, Colors
from vividq.objective.backends.protocol import Backend
from vividq.objective.histogram import Histogram
from vividq.objective.terms import Terms

STAGE_SHARE = 0.85  # Of the time left. A stage that is cut short leaves the rest for finer ones.
PASSES_TO_LEAVE = 3  # Ending a step and rounding to integers take as long as labelling a level this often.
INTEGER_STAGE = "integer colours"  # The one stage whose scores a finished picture can have.


def find_palette(histogram: Histogram, request: Request, engine: Engine) -> Colors:
    """Return the best palette that the plan finds, with the fixed colours first. Some may go unused."""
    engine.budget.statistics.offered = [move.__name__ for move in request.plan.moves]
    if request.plain and (own := request.own_palette(histogram)) is not None:
        return own
    space, size = request.space, request.size_for(histogram)
    fixed = request.fixed.reshape(len(request.fixed), histogram.dims)
    if space.alpha:
        fixed = with_clear_entry(fixed, histogram.colors()[:, 3], size)
    if len(fixed) == size:
        return fixed
    points = space.histogram(histogram)
    terms = points.terms(request.weights, size).with_fixed(space.encode(fixed))
    search = PaletteSearch(points, terms, size - len(fixed), engine.backend, engine.budget)
    centers = search.run(request.plan, engine.seed)
    if space.is_coarse:
        from vividq.heuristics.palette.coarse_problem import search_coarse

        centers = search_coarse(points, terms, centers, space, request.plan, engine)
    if space.alpha:
        return with_opaque_entries(histogram, fixed, centers, space, engine.backend)
    return np.vstack([fixed, space.decode(centers[len(fixed) :])])


class PaletteSearch:
    """The search for whole-numbered centres among a histogram's points, from several starts."""

    def __init__(
        self, histogram: Histogram, terms: Terms, free: int, backend: Backend, budget: Budget
    ) -> None:
        self.histogram, self.terms, self.backend, self.budget = histogram, terms, backend, budget
        self.free = min(free, len(histogram.keys))

    def run(self, plan: Plan, seed: int) -> Centers:
        """Return the best integer palette of the plan's starts."""
        plan, rng = plan.scaled_to(self.free, len(self.histogram.keys)), np.random.default_rng(seed)
        self.budget.planned_rounds = plan.rounds
        rngs = [rng, *rng.spawn(plan.starts - 1)]
        room = ceil(self.backend.capacity / max(plan.stages[0].schedule.batch, 1))
        found: list[tuple[Centers, float]] = []
        best = 0
        # Starts run together only if each would be run whatever the others find.
        while due := rngs[len(found) : best + 1 + plan.patience]:
            if found and not self.budget.affords(self.budget.seconds / len(found) / 2):
                break
            found += self._run_starts(plan, due[:room])
            best = int(np.argmin([score for _, score in found]))
        return found[best][0]

    def _run_starts(self, plan: Plan, rngs: list[Generator]) -> list[tuple[Centers, float]]:
        """Take some starts from the coarsest level to integer colours."""
        budget, backend, coarsest = self.budget, self.backend, self.histogram.level(plan.stages[0].cells)
        draw = partial(draw_palettes, coarsest, self.terms, self.free, plan.draws)
        starts = [Start(self.terms, draw(rng), plan.moves, rng, budget) for rng in rngs]
        for stage in plan.stages:
            one_pass = budget.seconds_per_point * min(stage.cells, len(self.histogram.keys))
            if stage is not plan.stages[0] and not budget.affords((1 + PASSES_TO_LEAVE) * one_pass):
                break
            level = self.histogram.level(stage.cells)
            for start in starts:
                start.enter(level, backend)
            with budget.stage(stage.name, STAGE_SHARE, PASSES_TO_LEAVE * one_pass):
                backend.run_starts([partial(start.improve, stage.steps, stage.schedule) for start in starts])
        with budget.stage(INTEGER_STAGE, 1.0):
            return backend.run_starts([partial(start.polish, plan.polish) for start in starts])
