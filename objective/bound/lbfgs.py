"""Limited-memory BFGS for a smooth convex function."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from vividq.objective.arrays import Floats, Singles

MEMORY = 8  # Steps remembered. More saves fewer evaluations than it costs.
SUFFICIENT = 1e-4  # The share of the promised descent that a step must deliver.
STRAIGHT = 0.1  # A step that flattens the slope by less than this share was too short to learn from.


def dot(a: Floats | Singles, b: Floats | Singles) -> float:
    """Return a dot product without waking the threads of BLAS."""
    return float(np.einsum("i,i", a, b))


def descent(
    function: Callable[[Floats], tuple[float, Singles]], x: Floats, scales: Floats
) -> Iterator[Floats]:
    """Yield the best point so far before each evaluation. `scales` guesses the inverse Hessian's diagonal."""
    history: deque[tuple[Singles, Singles, float]] = deque(maxlen=MEMORY)
    value, gradient = function(x)
    diagonal = scales.astype(np.float32)
    step = -diagonal * gradient
    while True:
        yield x
        slope = dot(step, gradient)
        if not slope < 0:
            continue
        new_value, new_gradient = function(x + step)
        if not new_value < value + SUFFICIENT * slope:
            parabola_low = -slope / (2 * (new_value - value - slope))
            step *= min(max(parabola_low, 0.1), 0.5)
            continue
        change = new_gradient - gradient
        x, value, gradient = x + step, new_value, new_gradient
        if (curvature := dot(step, change)) > -STRAIGHT * slope:
            history.append((step, change, curvature))
            step = _direction(gradient, history, diagonal)
        else:
            step *= 3


def _direction(gradient: Singles, history: deque[tuple[Singles, Singles, float]], scales: Singles) -> Singles:
    """Return the quasi-Newton step, by the two-loop recursion."""
    result, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(dot(step, result) / curvature)
        result -= shares[-1] * change
    result *= scales
    _, change, curvature = history[-1]
    result *= curvature / dot(change, scales * change)
    for step, change, curvature in history:
        result += (shares.pop() - dot(change, result) / curvature) * step
    return result
