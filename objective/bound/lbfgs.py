"""Limited-memory BFGS for a smooth convex function."""

from collections import deque
from collections.abc import Callable

import numpy as np

from vividq.objective.terms import Array

MEMORY = 8  # Steps remembered. More saves fewer evaluations than it costs.
SUFFICIENT = 1e-4  # The share of the promised descent that a step must deliver.
STRAIGHT = 0.1  # A step that flattens the slope by less than this share was too short to learn from.


def dot(a: Array, b: Array) -> float:
    """Return a dot product without waking the threads of BLAS."""
    return float(np.einsum("i,i", a, b))


def descend(
    function: Callable[[Array], tuple[float, Array]], x: Array, scales: Array, evaluations: int
) -> Array:
    """Return the best of so many points tried from `x`. `scales` guesses the inverse Hessian's diagonal."""
    history: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)
    value, gradient = function(x)
    scales = scales.astype(np.float32)
    step = -scales * gradient
    for _ in range(evaluations):
        slope = dot(step, gradient)
        if not slope < 0:
            break
        new_value, new_gradient = function(x + step)
        if not new_value < value + SUFFICIENT * slope:
            step *= min(
                max(-slope / (2 * (new_value - value - slope)), 0.1), 0.5
            )  # To a parabola's low point.
            continue
        change = new_gradient - gradient
        x, value, gradient = x + step, new_value, new_gradient
        if (curvature := dot(step, change)) > -STRAIGHT * slope:
            history.append((step, change, curvature))
            step = _direction(gradient, history, scales)
        else:
            step *= 3
    return x


def _direction(gradient: Array, history: deque[tuple[Array, Array, float]], scales: Array) -> Array:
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
