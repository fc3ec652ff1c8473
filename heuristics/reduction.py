"""The one way from pixels to a labeling: find a palette, label the pixels, make the count exact."""

import numpy as np

from vividq.heuristics.labeling.exact_count import use_every_entry
from vividq.heuristics.labeling.labeler import Labeler, Labeling
from vividq.heuristics.palette.search import find_palette
from vividq.heuristics.request import Engine, Request
from vividq.objective.arrays import Pixels
from vividq.objective.histogram import Histogram

# What follows the search, in passes: the time that it takes to label and paint as many pixels.
PASSES_TO_FINISH = 1.25  # Over the pixels. The quarter is for fresh memory and the score.
PASSES_FOR_ALPHA = 5  # Over the distinct colours, to decide which entries are opaque.
SECONDS_PER_COLOR = 5e-5  # To fit integers under a cap, whatever the picture's size.
LARGE_PALETTE = 512  # Colour costs leave entries of a larger one unused, so the picture is painted twice.
TIMED_RUNS = 64  # Of pixels. Neighbours are labelled together, so scattered ones would seem slow.
TIMED_SHARE, MIN_RUN = 0.01, 128  # In a short sample, the calls would cost more than the work.


def reduce_colors(pixels: Pixels, histogram: Histogram, request: Request, engine: Engine) -> Labeling:
    """Paint a flat uint8 array, whose colours `histogram` counts, as `request` asks."""
    if engine.budget.time_limit is not None:
        _reserve_time_to_paint(pixels, histogram, request, engine)
    palette = find_palette(histogram, request, engine)
    labeler = Labeler(engine.backend, palette, request.space, histogram.terms(request.weights, 1).pull)
    labeling = labeler.paint(pixels, labeler.label(pixels))
    return use_every_entry(pixels, histogram, request, labeler, labeling)


def _reserve_time_to_paint(pixels: Pixels, histogram: Histogram, request: Request, engine: Engine) -> None:
    """Time the labeling of runs of pixels from all over the picture, and keep enough back for the rest."""
    step = max(len(pixels) // TIMED_RUNS, MIN_RUN)
    run = max(int(TIMED_SHARE * step), MIN_RUN)
    sample = np.concatenate([pixels[start : start + run] for start in range(0, len(pixels), step)])
    palette = sample[np.arange(request.colors) * len(sample) // request.colors]
    labeler, budget = Labeler(engine.backend, palette, request.space), engine.budget

    def seconds_to_paint() -> float:
        started = budget.seconds
        labeler.paint(sample, labeler.label(sample))
        return budget.seconds - started

    each = min(seconds_to_paint(), seconds_to_paint()) / len(sample)  # Either run may be held up.
    passes = PASSES_TO_FINISH * (2 if request.colors > LARGE_PALETTE and not request.plain else 1)
    points = passes * len(pixels) + PASSES_FOR_ALPHA * len(histogram.keys) * request.space.alpha
    budget.seconds_per_point = each
    budget.reserve = each * points + (0 if request.plain else SECONDS_PER_COLOR * request.colors)
