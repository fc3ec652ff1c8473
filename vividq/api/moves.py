"""`MOVES`, and the checks on a user's own moves."""

import math
import reprlib
from collections.abc import Mapping
from copy import copy
from types import MappingProxyType

import numpy as np

from vividq.arguments import ArgumentError, number
from vividq.heuristics.palette.move_hints import MoveHints
from vividq.heuristics.palette.moves import DEFAULT_MOVES, Move, Moves
from vividq.objective.arrays import Centers

MOVES: Moves = MappingProxyType(DEFAULT_MOVES)
OTHER_NAMES = ("combine", "refit", "nudge", "combine_integers")  # The statistics also count these.
MAX_COORDINATE = 10_000  # Far outside every colour space, and still safe for distances in float32.


def checked_moves(moves: Moves | None) -> Moves:
    """Return the moves that have a share. Each of the user's gets a name of its own, and a check."""
    if moves is None:
        return DEFAULT_MOVES
    if not isinstance(moves, Mapping) or not all(map(callable, moves)):
        raise ArgumentError(
            "moves", "a dict of functions and their shares, such as {**MOVES, mine: 4}", moves
        )
    checked, names = {}, [*OTHER_NAMES, *(move.__name__ for move in moves if move in DEFAULT_MOVES)]
    for move, share in moves.items():
        name = getattr(getattr(move, "func", move), "__name__", type(move).__name__)  # A partial has `func`.
        number(f"the share of {name}", share, "a finite number of at least 0", lambda n: 0 <= n < math.inf)
        if move in DEFAULT_MOVES:
            checked[move] = share
        else:
            checked[_with_check(move, f"{name}_{names.count(name) + 1}" if name in names else name)] = share
            names.append(name)
    if not 0 < sum(checked.values()) < math.inf:
        raise ArgumentError("the sum of the shares in moves", "above 0 and finite", sum(checked.values()))
    return checked


def _with_check(move: Move, name: str) -> Move:
    def checked(palettes: Centers, hints: MoveHints, rng: np.random.Generator) -> None:
        hints = copy(hints)
        for field, value in vars(hints).items():
            if isinstance(value, np.ndarray):  # A read-only view, as the search goes on using the array.
                setattr(hints, field, np.broadcast_to(value, value.shape))
        returned = move(palettes, hints, rng)
        if returned is not None and returned is not palettes:
            raise ValueError(
                f"the move {name} must change palettes in place, as in palettes[:] = ..., "
                f"and return None, not {reprlib.repr(returned)}"
            )
        if len(bad := palettes[~(np.abs(palettes) <= MAX_COORDINATE)]):
            raise ValueError(f"the move {name} must keep coordinates within ±{MAX_COORDINATE}, not {bad[0]}")

    checked.__name__ = name
    return checked
