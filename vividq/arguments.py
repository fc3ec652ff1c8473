"""Checks of the public functions' arguments. Each error names the argument and its value."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np

from io_utils.palettes import parse_color
from objective.terms import Array

Colors = Sequence[str | Sequence[int]] | Array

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


def rgba_colors(name: str, colors: Colors) -> Array:
    """Return colours, given as hex strings or as three or four levels, as rows of RGBA."""
    if isinstance(colors, str) or not isinstance(colors, Sequence | np.ndarray):
        raise ValueError(f'{name} must be a list of colours, such as ["#ff0000"], not {colors!r}')
    rows = []
    for color in colors:
        levels = np.asarray(parse_color(color) if isinstance(color, str) else color)
        if (
            levels.shape not in ((3,), (4,))
            or levels.dtype.kind not in "iu"
            or levels.min() < 0
            or levels.max() > 255
        ):
            raise ValueError(
                f"a colour in {name} must be three or four whole numbers from 0 to 255, not {color!r}"
            )
        rows.append([*levels, 255][:4])
    return np.array(rows, np.uint8).reshape(-1, 4)
