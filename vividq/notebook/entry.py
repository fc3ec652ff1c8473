"""The function that the grader calls."""

import numpy as np

from vividq.heuristics.budget import Budget
from vividq.heuristics.palette.efforts import plan_for
from vividq.heuristics.reduction import reduce_colors
from vividq.heuristics.request import Engine, Request
from vividq.objective.backends.numpy_backend import NumpyBackend
from vividq.objective.terms import CONTEST_WEIGHTS, Array


def your_quantization_algorithm(img: Array) -> Array:
    """Return an H x W x 3 uint8 picture in exactly 37 colours."""
    # The work is fixed and takes a few seconds, so every call gives the same picture. The deadline
    # matters only on a machine several times slower.
    plan = plan_for("normal", 37, plain=False)._replace(starts=2)
    engine = Engine(NumpyBackend(), Budget(time_limit=30), seed=0)
    pixels = np.ascontiguousarray(img, dtype=np.uint8).reshape(-1, 3)
    request = Request(37, CONTEST_WEIGHTS, plan, exact=True)
    return reduce_colors(pixels, engine.backend.histogram(pixels), request, engine).pixels.reshape(img.shape)
