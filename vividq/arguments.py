"""Checks of the public functions' arguments. Each error names the argument and its value."""

import math
import os
import reprlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from vividq.io_utils.palettes.colors import parse_color
from vividq.objective.arrays import Colors
from vividq.objective.terms import Weights

ColorsLike = Sequence[str | Sequence[int]] | NDArray[np.integer]

Choice = TypeVar("Choice", bound=str)

MAX_COLORS = 4096


class UsageError(ValueError):
    """A command that cannot work as it was given. It is raised before any work is done."""


class ArgumentError(ValueError):
    """An argument that breaks its rule. It is made from the argument's name, the rule and the value."""

    def __str__(self) -> str:
        name, rule, value = self.args
        return f"{name} must be {rule}, not {reprlib.repr(value)}"


def whole_number(name: str, value: object, least: int, most: float = math.inf) -> int:
    """Return `value` as an int, if it is one within the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ArgumentError(name, f"a whole number {span}", value)
    return int(value)


def number(name: str, value: object, rule: str, keeps_rule: Callable[[float], bool]) -> float:
    """Return `value` as a float, if it is a number that keeps the rule."""
    if isinstance(value, bool) or not isinstance(value, Real) or not keeps_rule(float(value)):
        raise ArgumentError(name, rule, value)
    return float(value)


def one_of(name: str, value: object, choices: Sequence[Choice]) -> Choice:
    """Return `value`, if it is among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(name, f"one of {', '.join(choices)}", value)
    return choices[choices.index(value)]


def path_of(name: str, value: object) -> Path:
    """Return `value` as a path, if it is one."""
    if not isinstance(value, str | os.PathLike):
        raise ArgumentError(name, "a path", value)
    return Path(os.fsdecode(value))


def three_weights(weights: Sequence[float]) -> Weights:
    """Return the weights of MSE, largest cost and mean cost, if they make an objective."""
    with suppress(TypeError, ValueError):
        mse, largest, mean = three = tuple(map(float, weights))
        if not isinstance(weights, str | bytes) and min(three) >= 0 and 1e-30 <= sum(three) <= 1e30:
            return mse, largest, mean
    raise ArgumentError(
        "weights", "three numbers, none negative, that add up to between 1e-30 and 1e30", weights
    )


def rgba_colors(name: str, colors: ColorsLike) -> Colors:
    """Return colours, given as hex strings or as three or four numbers, as rows of RGBA."""
    if isinstance(colors, str) or not isinstance(colors, Sequence | np.ndarray):
        raise ArgumentError(name, 'a list of colours, such as ["#ff0000"]', colors)
    rows = []
    for color in colors:
        row = np.asarray(parse_color(color) if isinstance(color, str) else color)
        if row.shape not in ((3,), (4,)) or row.dtype.kind not in "iu" or row.min() < 0 or row.max() > 255:
            raise ArgumentError(f"a colour in {name}", "three or four whole numbers from 0 to 255", color)
        rows.append([*row, 255][:4])
    return np.array(rows, np.uint8).reshape(-1, 4)
