"""The function that the grader calls."""

import threading

import numpy as np

from vividq.heuristics.annealing import Schedule
from vividq.heuristics.budget import Budget
from vividq.heuristics.labeling.lattice_colors import assign_reserved, cheapest_colors
from vividq.heuristics.palette.moves import DEFAULT_MOVES
from vividq.heuristics.palette.start import Start, draw_palettes
from vividq.objective.arrays import Coordinates, Pixels
from vividq.objective.backends.numpy_backend import NumpyBackend, homogeneous, least_planes
from vividq.objective.terms import CONTEST_WEIGHTS, assignment_planes

COLORS = 37
STARTS = 2
CELLS = 6000
DEADLINE = 25  # Seconds. The work is fixed and takes a few, so this matters only on a far slower machine.


def your_quantization_algorithm(img: Pixels) -> Pixels:
    """Return an H x W x 3 uint8 picture in exactly 37 colours."""
    pixels, backend, budget = np.asarray(img, np.uint8).reshape(-1, 3), NumpyBackend(), Budget()
    (timer := threading.Timer(DEADLINE, budget.halt.fill, [True])).start()
    histogram, rng = backend.histogram(pixels), np.random.default_rng(0)
    terms, coarse = histogram.terms(CONTEST_WEIGHTS, COLORS), histogram.level(CELLS)
    found: list[tuple[Coordinates, float]] = []
    while len(found) < (1 if budget.spent else STARTS):
        palettes = draw_palettes(coarse, terms, min(COLORS, len(coarse)), 1, rng)
        start = Start(terms, palettes, DEFAULT_MOVES, rng, budget)
        start.enter(coarse, backend)
        start.improve(steps=20, schedule=Schedule(rounds=20, batch=16, hot=0.02, cold=0.001))
        start.enter(histogram.finest, backend)
        start.improve(steps=20)
        found.append(start.polish(Schedule(rounds=8, batch=16, hot=0.3, cold=0.03)))
    timer.cancel()

    palette, _ = min(found, key=lambda palette_and_score: palette_and_score[1])
    labels = least_planes(rows := homogeneous(pixels), assignment_planes(palette, terms.pull))
    if len(np.unique(labels)) < COLORS:
        palette, reserved = cheapest_colors(pixels, palette, labels, terms, COLORS)
        assign_reserved(labels := least_planes(rows, assignment_planes(palette, terms.pull)), reserved)
    return palette.astype(np.uint8).take(labels, axis=0).reshape(img.shape)
