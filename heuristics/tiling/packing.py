"""Palettes that hold art exactly: each tile's set of colours must lie within one of them.

That is bin packing with items that overlap, and greedy packers often miss a packing that exists. This is a
local search with weights. Each step forces a set that fits nowhere into the palette where that harms least,
and the sets that still fit nowhere gain weight, so that no arrangement holds the search for long.
"""

from itertools import count

import numpy as np
from numpy.random import Generator

from vividq.heuristics.budget import Budget
from vividq.heuristics.labeling.tones import LUMA
from vividq.heuristics.tiling.grid import Grid, TileRequest, Tiling
from vividq.objective.arrays import Colors, Flags, Singles, pack_colors, unpack_colors
from vividq.objective.bit_depths import rounded

# The steps without a better packing after which the search ends, if one set is left over. Tens are usually
# enough. There are fewer by the root of the sets left over, and in proportion beyond `USUAL_SETS`.
PATIENCE, USUAL_SETS = {"fast": 2000, "normal": 10_000, "best": 40_000}, 1000
WIDENING = 3  # Ways to widen a level differ by up to this much.
OFF_LATTICE = 8  # Art whose colours are further from their levels is less likely to fit, and gets less time.
ART_COLORS = 2  # A picture with more than this many colours for each entry is no art that was made to fit.
BACKDROPS = 4  # The likeliest are tried.


class Art:
    """A picture of few colours, as the set of them in each of its distinct tiles."""

    def __init__(self, grid: Grid, request: TileRequest) -> None:
        self.grid, self.request = grid, request
        codes = pack_colors(rounded(grid.pixels[..., :3], request.space.bits))
        given = [] if request.backdrop is None else [pack_colors(request.backdrop)]
        listed = np.unique(
            np.append(codes[grid.shown], np.array(given or [0][: not grid.shown.any()], np.uint32))
        )
        self.colors: Colors = unpack_colors(listed, 3)
        self.backdrop = int(listed.searchsorted(given[0])) if given else None
        self.places = np.where(grid.shown, listed.searchsorted(codes), 0)  # Each pixel's colour in that list.
        cells = self.places + len(listed) * np.arange(len(codes))[:, None]
        weights = np.bincount(cells[grid.shown], grid.weights[grid.shown], len(codes) * len(listed))
        self.weights = weights.reshape(len(codes), -1)  # Of each colour in each tile.
        gaps = np.abs(self.colors[self.places].astype(int) - grid.pixels[..., :3]).max(axis=2)
        self.has_levels = np.count_nonzero((gaps > WIDENING) & grid.shown) <= 0.01 * grid.shown.sum()

    @staticmethod
    def is_art(grid: Grid, request: TileRequest) -> bool:
        """Tell whether a picture has few enough colours to fit, most of which its bits can tell apart."""
        codes = np.sort(pack_colors(grid.pixels[..., :3])[grid.shown])
        codes = np.append(codes[:1], codes[1:][codes[1:] != codes[:-1]])
        if len(codes) > ART_COLORS * request.palettes * request.colors:
            return False
        apart = len(np.unique(rounded(unpack_colors(codes, 3), request.space.bits), axis=0))
        return len(codes) <= max(2 * apart, request.colors)

    def changed(self, tiling: Tiling) -> Flags:
        """Tell which tiles a tiling changes by more than the rounding of their colours."""
        painted = tiling.palettes[tiling.assignment[:, None], tiling.labels]
        differs = (painted != self.colors[self.places]).any(axis=2) & self.grid.shown
        return np.asarray((differs | (self.grid.shown != (tiling.labels >= 0))).any(axis=1))

    def packed(self, budget: Budget, rng: Generator) -> Tiling:
        """Return the tiling that keeps the most tiles exact. The others take their nearest entries."""
        request = self.request
        packed = np.unique(np.packbits(self.weights > 0, axis=1), axis=0)
        sets = np.unpackbits(packed, axis=1, count=len(self.colors)).astype(bool)
        steps = PATIENCE[request.effort] * min(USUAL_SETS / len(sets), 1)
        steps /= 1 if self.has_levels else OFF_LATTICE
        held, backdrop = np.zeros((request.palettes, len(self.colors)), bool), self.backdrop
        if backdrop is None:
            held, left = pack(sets, held, request.colors, steps, budget, rng)
        if request.shared:
            # The likeliest backdrop is in most palettes of a packing that has none, or has room there.
            welcome = (held | (held.sum(axis=1, keepdims=True) < request.colors)).sum(axis=0)
            likely = np.lexsort([-self.weights.sum(axis=0), -sets.sum(axis=0), -welcome])
            tries = []
            for color in likely[:BACKDROPS] if backdrop is None else [backdrop]:
                others = np.arange(len(self.colors)) != color
                start = held & others & ((held & others).sum(axis=1, keepdims=True) < request.colors)
                found, missed = pack(sets & others, start, request.colors - 1, steps, budget, rng)
                tries.append((missed, int(color), found))
                if backdrop is not None or left or not missed:
                    break
            _, backdrop, held = min(tries, key=lambda each: each[0])
        return self._painted(held, backdrop)

    def _painted(self, held: Flags, backdrop: int | None) -> Tiling:
        """Paint the tiles with sets of colours, whose spare entries go to the colours of most error."""
        points = self.grid.encode(self.colors).astype(float)
        gaps = ((points[:, None] - points) ** 2).sum(axis=2) + 0.01 * ~np.eye(len(points), dtype=bool)
        first = [] if backdrop is None else [backdrop]
        members = [[*first, *np.flatnonzero(row)] for row in held]
        while True:
            errors = np.column_stack([gaps[:, some].min(axis=1, initial=gaps.max() + 1) for some in members])
            assignment = (self.weights @ errors).argmin(axis=1)
            losses = np.eye(len(members))[assignment].T @ self.weights * errors.T
            losses[[len(some) == self.request.colors for some in members]] = 0
            if not losses.any():
                break
            p, color = divmod(int(losses.argmax()), len(points))
            members[p].append(color)
        palettes = np.zeros((len(members), self.request.colors, 3), np.uint8)
        entries = np.zeros((len(members), len(points)), np.intp)
        for p, some in enumerate(members):
            some[len(first) :] = sorted(some[len(first) :], key=lambda color: self.colors[color] @ LUMA)
            palettes[p, : len(some)], entries[p] = self.colors[some], gaps[:, some or [0]].argmin(axis=1)
        labels = entries[assignment[:, None], self.places]
        return Tiling(palettes, assignment, np.where(self.grid.shown, labels, -1))


def pack(
    sets: Flags, held: Flags, room: int, patience: float, budget: Budget, rng: Generator
) -> tuple[Flags, int]:
    """Return the palettes that leave the fewest sets over, and how many. Both are rows of a flag a colour.

    The search starts from the palettes `held`, and none gets more than `room` colours.
    """
    members, palettes = sets[sets.sum(axis=1) <= room].astype(np.float32), held.astype(np.float32)
    sizes, weights = members.sum(axis=1), np.ones(len(members), np.float32)
    missing, best, fewest, last = sizes - palettes @ members.T, held, len(members) + 1, -1
    too_large = len(sets) - len(members)
    for step in count():
        least, second = np.partition(np.vstack([missing, sizes]), 1, axis=0)[:2]
        if len(left := np.flatnonzero(least)) < fewest:
            best, fewest, found = palettes > 0, len(left), step
        if not fewest or budget.spent or (step - found) * (fewest + too_large) ** 0.5 > patience:
            break
        weights[left] += 1
        forced, elsewhere = members[rng.choice(left)], np.asarray(np.where(missing == least, second, least))
        # Each palette takes the set in, and then keeps the colours that are worth most to the sets near it.
        wider = sizes - np.maximum(palettes, forced) @ members.T
        worth = (weights * np.maximum(_cost(elsewhere) - _cost(wider), 0.02 * (wider <= elsewhere))) @ members
        worth = (worth + 1e12 * forced > 0) * (worth + 1e12 * forced + 0.01 * rng.random(worth.shape))
        trials = ((worth > 0) & ((-worth).argsort(axis=1).argsort(axis=1) < room)).astype(np.float32)
        after = sizes - trials @ members.T
        totals = _cost(np.minimum(after, elsewhere)) @ weights + 0.1 * rng.random(len(trials))
        totals[np.arange(len(trials)) == last] = np.inf  # Or the last step would be undone.
        last = int(totals.argmin())
        palettes[last], missing[last] = trials[last], after[last]
    return best, fewest + too_large


def _cost(missing: np.ndarray) -> Singles:
    """Return what it costs a set to lack so many colours. The first counts most."""
    return np.asarray(np.minimum(missing, 1 + 0.3 * missing))
