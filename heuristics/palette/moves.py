"""The moves on real-valued centres. Lloyd's steps follow each, so a move need only be roughly right.

A move is a function that changes, in place, each of a stack of copies of the current palette. Its
share in `DEFAULT_MOVES` says how much of each batch it gets.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.random import Generator

from vividq.heuristics.palette.move_hints import MoveHints
from vividq.objective.arrays import Centers, Floats, Indices
from vividq.objective.terms import lengths, nearest_corners

RANK_BIAS = 5  # Half of all merges and splits come from the top 1/2**5 of their rankings.
SKIPPED = 0.3  # The share of a ranking that `breathe` skips, so that its palettes differ.
SHAKEN = 6  # About the centres that touch one cluster: k-means would move fewer straight back.


def _draw_ranks(length: int, palettes: Centers, rng: Generator) -> Indices:
    """Draw a place in a ranking of that length for each palette, favouring the top."""
    return np.asarray(rng.random(len(palettes)) ** RANK_BIAS * palettes.shape[1], np.intp) % length


def _random_orders(count: int, length: int, rng: Generator) -> Indices:
    """Return `count` orders of a ranking, each with a random few of its places sent to the back."""
    return (rng.random((count, length)) < SKIPPED).argsort(kind="stable")


def _put(palettes: Centers, indices: Indices, centers: Centers) -> None:
    """Set one centre of each palette."""
    palettes[np.arange(len(palettes)), indices] = centers


def _free_center(palettes: Centers, hints: MoveHints, rng: Generator) -> Indices:
    """Merge two cheap neighbours in each palette, and return the index that this frees."""
    ranks = _draw_ranks(len(hints.pairs), palettes, rng)
    _put(palettes, hints.pairs[ranks, 0], hints.merged[ranks])
    return np.asarray(hints.pairs[ranks, 1])


def shake(palettes: Centers, hints: MoveHints, rng: Generator) -> None:
    """Add noise to the centres around one site, so that k-means can find another local optimum."""
    distances = lengths(hints.centers - hints.draw_sites(len(palettes), rng)[:, None])
    near = distances.argsort(kind="stable")[:, :SHAKEN]
    noise = rng.normal(0, hints.radius, palettes[:, :SHAKEN].shape)
    palettes[np.arange(len(palettes))[:, None], near] += noise


def relocate(palettes: Centers, hints: MoveHints, rng: Generator) -> None:
    """Move any one centre to a colour of high error. It tries what the rankings would never suggest."""
    _put(palettes, rng.integers(palettes.shape[1], size=len(palettes)), hints.draw_sites(len(palettes), rng))


def merge(palettes: Centers, hints: MoveHints, rng: Generator) -> None:
    """Merge two neighbours, and send the freed centre to a colour of high error."""
    _put(palettes, _free_center(palettes, hints, rng), hints.draw_sites(len(palettes), rng))


def split(palettes: Centers, hints: MoveHints, rng: Generator) -> None:
    """Split a wide cluster, with a centre freed by a merge."""
    wide = hints.splits[_draw_ranks(len(hints.splits), palettes, rng)]
    _put(palettes, _free_center(palettes, hints, rng), hints.halves[wide, 0])
    _put(palettes, wide, hints.halves[wide, 1])


def breathe(palettes: Centers, hints: MoveHints, rng: Generator) -> None:
    """Make at once all the merges and splits that look as if they pay, and at least two."""
    ranks = np.arange(len(hints.pairs))
    cheapest = np.full(palettes.shape[1], len(ranks))
    np.minimum.at(cheapest, hints.pairs.ravel(), ranks.repeat(2))
    disjoint = ranks[(cheapest[hints.pairs] == ranks[:, None]).all(axis=1)]
    merges = disjoint[_random_orders(len(palettes), len(disjoint), rng)]
    splits = _random_orders(len(palettes), len(hints.splits), rng)[:, : len(disjoint)]
    # Lloyd's steps will win back up to half of what a merge seems to lose.
    paying = hints.gains[splits] * rng.uniform(1, 2, (len(palettes), 1)) > hints.losses[merges]
    paying[:, :2] = True
    chosen = np.logical_and.accumulate(paying, axis=1)
    rows, merges, wide = np.nonzero(chosen)[0], merges[chosen], hints.splits[splits[chosen]]
    palettes[rows, hints.pairs[merges, 0]] = hints.merged[merges]
    palettes[rows, hints.pairs[merges, 1]] = hints.halves[wide, 0]
    palettes[rows, wide] = hints.halves[wide, 1]


def snap(palettes: Centers, hints: MoveHints, rng: Generator) -> None:
    """Put a freed centre on a corner of the cube, where colour costs nothing."""
    _put(palettes, _free_center(palettes, hints, rng), nearest_corners(hints.draw_sites(len(palettes), rng)))


def combine_moves(
    base: Centers, palettes: Centers, changes: Floats, winner: int, min_shift: float
) -> Centers | None:
    """Add to the winning palette the round's other gains, where they shifted other centres of `base`.

    A round accepts one move, but in a large palette many can gain at once, far apart. `changes` is what
    each palette did to the score. The result is None if there is nothing to add.
    """
    gaining = changes.argsort(kind="stable")[: np.count_nonzero(changes < 0)]
    shifts = palettes[[winner, *gaining]] - base
    touched = lengths(shifts) > min_shift
    taken, added = touched[0], []
    while len(apart := np.flatnonzero(touched.any(axis=1) & ~(touched @ taken))):
        taken = taken | touched[apart[0]]
        added.append(apart[0])
    return palettes[winner] + shifts[added].sum(axis=0) if added else None


Move = Callable[[Centers, MoveHints, Generator], object]
Moves = Mapping[Move, float]

# `snap` has a small share, as Lloyd's steps take centres to corners anyway.
DEFAULT_MOVES: dict[Move, float] = {shake: 4, relocate: 2, merge: 4, split: 3, breathe: 3, snap: 0.5}
