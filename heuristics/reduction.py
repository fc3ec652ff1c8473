"""The one way from pixels to a painting: find a palette, label the pixels, make the count exact."""

from time import perf_counter

import numpy as np

from vividq.heuristics.painting.exact_count import use_every_entry
from vividq.heuristics.painting.painter import Painter, Painting
from vividq.heuristics.palette.search import find_palette
from vividq.heuristics.request import Engine, Request
from vividq.objective.histogram import Histogram
from vividq.objective.terms import Array, assignment_planes

PASSES_TO_FINISH = 4  # The last integer palette and the painting take about as long as labelling this often.
SECONDS_PER_COLOR = 2e-4  # Rounding and further colours also take this, whatever the picture's size.
TIMING_SAMPLE = 8192  # Pixels labelled to learn how long the last pass will take.


def reduce_colors(pixels: Array, histogram: Histogram, request: Request, engine: Engine) -> Painting:
    """Paint a flat uint8 array, whose colours `histogram` counts, as `request` asks."""
    if engine.budget.time_limit is not None:
        _keep_time_to_paint(pixels, request.colors, engine)
    palette = find_palette(histogram, request, engine)
    painter = Painter(engine.backend, palette, request.space, histogram.terms(request.weights, 1).pull)
    painting = painter.paint(pixels, painter.label(pixels))
    return use_every_entry(pixels, histogram, request, painter, painting)


def _keep_time_to_paint(pixels: Array, colors: int, engine: Engine) -> None:
    """Time the labelling and painting of a sample, strided so that it is no easier than the picture."""
    sample, (backend, budget, _) = pixels[:: len(pixels) // TIMING_SAMPLE + 1].copy(), engine
    palette = sample[np.arange(colors) * len(sample) // colors]
    planes, started = assignment_planes(palette, 0), perf_counter()
    backend.paint(sample, palette, backend.label(sample, planes))
    budget.pace = (perf_counter() - started) / len(sample)
    budget.reserve = PASSES_TO_FINISH * budget.pace * len(pixels) + SECONDS_PER_COLOR * colors
