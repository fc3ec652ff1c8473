"""From pixels to a painted picture: histogram, weighted k-means, annealing, integers, labels."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from heuristics.annealing import anneal
from heuristics.budget import Budget
from heuristics.center_problem import CenterProblem, settle
from heuristics.efforts import Plan
from heuristics.lattice_problem import LatticeProblem
from heuristics.spares import add_spares
from objective.backend import Backend
from objective.histogram import Histogram
from objective.terms import Array, Terms, Weights, assignment_planes, best_cap, cluster_means, pulled_centers

STAGE_SHARE = 0.6  # Of the time left. A stage that is cut short leaves the rest for finer ones.
PASSES_TO_ENTER = 5  # Loading and leaving a level takes about as long as labelling it this often.
PASSES_TO_FINISH = 4  # So do the last integer palette, the painting and any spare colours.
SECONDS_PER_COLOR = 2e-4  # Rounding and spare colours also take this, whatever the picture's size.
TIMING_SAMPLE = 8192  # Pixels labelled to learn how long the last pass will take.


class Painting(NamedTuple):
    """A picture in few colours, as flat arrays."""

    palette: Array
    labels: Array
    pixels: Array
    counts: Array
    squared_error: int


class Engine(NamedTuple):
    """What a search runs on."""

    backend: Backend
    budget: Budget
    seed: int


class PaletteSearch:
    """The search for one histogram's palette."""

    def __init__(self, histogram: Histogram, terms: Terms, colors: int, engine: Engine) -> None:
        self.backend, self.budget, self.histogram, self.terms = (
            engine.backend,
            engine.budget,
            histogram,
            terms,
        )
        self.free = min(colors - len(terms.fixed), len(histogram.keys))
        self.seconds_per_point = 0.0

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

    def seeds(self, level: Array, count: int, rng: np.random.Generator) -> Array:
        """Draw palettes with a cell from each stretch of the curve: even cells lie as centres should."""
        bounds = np.arange(self.free + 1) * (len(level) - 1) // self.free
        cells, terms = np.diff(level, axis=0), self.terms
        means = cluster_means(cells[rng.integers(bounds[:-1], bounds[1:], (count, self.free))])
        cap = best_cap(terms._replace(fixed=terms.fixed[:0]), cells)
        free = means if terms.plain else pulled_centers(means, terms.pull, cap)
        return np.concatenate([np.tile(terms.fixed, (count, 1, 1)), free], axis=1)

    def _descend(self, plan: Plan, rng: np.random.Generator) -> tuple[Array, float]:
        """Take one start from the coarsest level to integer colours."""
        budget = self.budget
        palettes = self.seeds(self.histogram.level(plan.stages[0].cells), plan.draws, rng)
        for stage in plan.stages:
            seconds = PASSES_TO_ENTER * self.seconds_per_point * min(stage.cells, len(self.histogram.keys))
            if stage is not plan.stages[0] and not budget.affords(seconds):
                break
            level = self.histogram.level(stage.cells)
            partition = self.backend.partition(level, self.terms, palettes[0])
            with budget.stage(stage.name, STAGE_SHARE):
                centers = settle(partition, self.terms, palettes, stage.steps, budget.halt)
                if stage.schedule.rounds and not budget.spent:
                    problem = CenterProblem(partition, level, self.terms, centers, rng, budget.halt)
                    centers = anneal(problem, stage.schedule, rng, budget)
            palettes = centers[None]
        with budget.stage("integer colours", 1.0):
            lattice = LatticeProblem(partition, self.terms, centers, budget.halt)
            palette = anneal(lattice, plan.polish, rng, budget)
        return palette, budget.trace[-1].score


def _seconds_per_pixel(backend: Backend, pixels: Array, colors: int) -> float:
    """Time the labelling and painting of a sample, strided so that it is no easier than the picture."""
    sample = pixels[:: len(pixels) // TIMING_SAMPLE + 1].copy()
    palette = sample[np.arange(colors) * len(sample) // colors]
    planes, started = assignment_planes(palette, 0), perf_counter()
    backend.paint(sample, palette, backend.label(sample, planes))
    return (perf_counter() - started) / len(sample)


def search_palette(
    histogram: Histogram, terms: Terms, colors: int, plan: Plan, engine: Engine, pixels: Array
) -> Array:
    """Return up to `colors` whole-numbered centres, leaving time within the limit to paint `pixels`."""
    search = PaletteSearch(histogram, terms, colors, engine)
    if engine.budget.time_limit is not None:
        search.seconds_per_point = each = _seconds_per_pixel(engine.backend, pixels, colors)
        engine.budget.reserve = PASSES_TO_FINISH * each * len(pixels) + SECONDS_PER_COLOR * colors
    return search.run(plan, np.random.default_rng(engine.seed))


def paint(backend: Backend, pixels: Array, palette: Array, labels: Array) -> Painting:
    """Paint a flat array of pixels by their labels."""
    return Painting(palette, labels, *backend.paint(pixels, palette, labels))


def find_painting(
    pixels: Array,
    colors: int,
    weights: Weights,
    plan: Plan,
    engine: Engine,
    histogram: Histogram | None = None,
) -> Painting:
    """Paint a flat uint8 array of at least `colors` pixels with exactly that many colours."""
    backend = engine.backend
    histogram = histogram or backend.histogram(pixels)
    terms = histogram.terms(weights, colors)
    palette = search_palette(histogram, terms, colors, plan, engine, pixels).clip(0, 255).astype(np.uint8)
    painting = paint(backend, pixels, palette, backend.label(pixels, assignment_planes(palette, terms.pull)))
    if np.count_nonzero(painting.counts) == colors:
        return painting
    return paint(backend, pixels, *add_spares(backend, terms, pixels, palette, painting.labels, colors))
