"""Checks of the public functions' arguments. Each error names the argument and its value."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

MOST_COLORS = 4096
WEIGHTS_RULE = "three numbers, none negative, that add up to between 1e-30 and 1e30"


def whole_number(name: str, value: object, least: int, most: float = math.inf) -> int:
    """Return `value` as an int, if it is one within the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    """Return `value`, if it is among the choices."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def seconds_or_none(value: float | None) -> float | None:
    """Return a time limit, if it is positive or absent."""
    if value is not None and (isinstance(value, bool) or not (isinstance(value, Real) and float(value) > 0)):
        raise ValueError(f"time_limit must be a positive number of seconds or None, not {value!r}")
    return value if value is None else float(value)


def three_weights(weights: Sequence[float]) -> tuple[float, float, float]:
    """Return the weights of MSE, largest cost and mean cost, if they make an objective."""
    problem = ValueError(f"weights must be {WEIGHTS_RULE}, not {weights!r}")
    try:
        mse, largest, mean = map(float, weights)
    except (TypeError, ValueError):
        raise problem from None
    if (
        isinstance(weights, str | bytes)
        or min(mse, largest, mean) < 0
        or not 1e-30 <= mse + largest + mean <= 1e30
    ):
        raise problem
    return mse, largest, mean
