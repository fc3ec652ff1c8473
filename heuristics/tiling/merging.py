"""Fewer patterns, with the least error. A *pattern* is a tile as video memory holds it: its entry numbers.

The patterns that their tiles would miss least go first, as in Ward's method. Between those rounds and after
them come Lloyd's steps: each tile takes its best pattern, flip and palette, each pixel of a pattern takes the
best entry for all its tiles, and each entry moves to the mean of its pixels.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vividq.heuristics.budget import Budget
from vividq.heuristics.tiling.grid import Grid, TileRequest, Tiling, distinct_tiles
from vividq.heuristics.tiling.problem import blank_solution
from vividq.objective.arrays import Indices, Singles
from vividq.objective.kernels.tiling import relax
from vividq.objective.kernels.tiling.patterns import Choices, Targets, entry_costs, match


class MergePlan(NamedTuple):
    """The work of merging."""

    spare: int  # The patterns to start from, beyond the limit.
    share: float  # Of the patterns, that go in one round.
    steps: int  # Of Lloyd's, at the end.
    tiles: int  # With more, matches are tried in proportionally more haste.


PLANS = {
    "fast": MergePlan(400, 0.4, 2, 500),
    "normal": MergePlan(1000, 0.3, 3, 2000),
    "best": MergePlan(6000, 0.12, 15, 8000),
}
MAX_HASTE = 4.0  # That adds about 4% to the error, and halves the time.
CLEAR = 4  # A transparent pixel lies this many times the space's extent along a fourth axis.


class Merger:
    """A tiling in which tiles share patterns. In those, transparency is a last entry."""

    def __init__(self, grid: Grid, request: TileRequest, tiling: Tiling) -> None:
        self.grid, self.request, self.palettes = grid, request, tiling.palettes
        labels = tiling.labels % (request.colors + 1)
        firsts, sets, flips = distinct_tiles(labels.astype(np.uint16), grid.orders)
        self.patterns: Indices = labels[firsts]
        self.chosen = Choices(
            sets.copy(), flips.copy(), tiling.assignment.copy(), np.zeros(len(sets), np.float32)
        )
        self.weights, (count, size) = grid.weights.mean(axis=1), labels.shape
        self.axes = 3 if grid.shown.all() else 4
        own = grid.tiles.points[:, : self.axes, :size] * grid.shown[:, None]
        own[:, 3:] = CLEAR * grid.space.scale * ~grid.shown[:, None]
        points = np.zeros((count, len(grid.orders), self.axes, grid.tiles.points.shape[2]), np.float32)
        weights = np.zeros_like(points[:, :, 0], order="C")
        points[..., :size], weights[..., :size] = (
            own[..., grid.orders].swapaxes(1, 2),
            grid.weights[:, grid.orders],
        )
        relax.assign(grid.tiles, solution := blank_solution(grid.tiles, grid.encode(self.palettes)))
        floors = np.ascontiguousarray(solution.errors.T / self.weights[:, None])
        haste = min(max(count / PLANS[request.effort].tiles, 1.0), MAX_HASTE)
        self.targets = Targets(points, weights, floors, floors.argmin(axis=1), size, haste)

    def run(self, limit: int, budget: Budget, rng: Generator) -> Tiling:
        """Return a tiling of at most `limit` patterns."""
        spare, share, steps, _ = PLANS[self.request.effort]
        self._sample(limit + spare, rng)
        while len(self.patterns) > limit:
            if budget.spent:
                self._sample(limit, rng)
            else:
                self._merge(min(int(share * len(self.patterns)) + 1, len(self.patterns) - limit))
                budget.report(self._score(), rounds=0)
        for _ in range(steps):
            if not budget.spent:
                self._fit_palettes()
                self._measure()
                match(
                    self.targets, self._centers(), self.patterns, np.full(len(self.weights), -1), self.chosen
                )
                self._fit_patterns()
                budget.report(self._score(), rounds=0)
        labels = np.take_along_axis(
            self.patterns[self.chosen.patterns], self.grid.orders[self.chosen.flips], axis=1
        )
        return Tiling(
            self.palettes, self.chosen.palettes, np.where(labels == self.request.colors, -1, labels)
        )

    def _centers(self) -> Singles:
        centers = np.zeros((len(self.palettes), self.request.colors + self.axes - 3, self.axes), np.float32)
        centers[:, : self.request.colors, :3] = self.grid.encode(self.palettes)
        centers[:, -1, 3:] = CLEAR * self.grid.space.scale
        return centers

    def _score(self) -> float:
        return float(self.chosen.errors @ self.weights / (3 * self.grid.weights.sum()))

    def _best_others(self, barred: Indices) -> Choices:
        patterns, flips, palettes = np.zeros((3, len(barred)), np.intp)
        others = Choices(patterns, flips, palettes, np.full(len(barred), np.inf, np.float32))
        match(self.targets, self._centers(), self.patterns, barred, others)
        return others

    def _sample(self, count: int, rng: Generator) -> None:
        """Keep at most `count` patterns, drawn by their tiles' weight and detail. So time stays linear."""
        if len(self.patterns) <= count:
            self._measure()
            return
        detail = np.sqrt(self.targets.points[:, 0, :, : self.targets.size].var(axis=2).sum(axis=1) + 1)
        odds = np.bincount(self.chosen.patterns, self.weights * detail)
        odds[(self.patterns == self.request.colors).all(axis=1)] = np.inf  # Empty space must stay empty.
        self.patterns = self.patterns[(rng.exponential(size=len(odds)) / odds).argsort(kind="stable")[:count]]
        self.chosen = self._best_others(np.full(len(self.weights), -1))
        self._fit_patterns()

    def _merge(self, quota: int) -> None:
        """Drop up to `quota` patterns whose tiles lose least by going to others, which must then stay."""
        own, others = self.chosen.patterns, self._best_others(self.chosen.patterns)
        masses = np.bincount(own, self.weights)
        # The other pattern will move towards its new tiles, and the more so the less weight it has.
        damping = masses[others.patterns] / (masses[own] + masses[others.patterns])
        losses = np.bincount(own, self.weights * damping * (others.errors - self.chosen.errors))
        order = own.argsort(kind="stable")
        needs = np.split(others.patterns[order], np.bincount(own).cumsum()[:-1])
        dropped, needed = set[int](), set[int]()
        for n in losses.argsort(kind="stable")[: 2 * quota].tolist():
            if len(dropped) < quota and n not in needed and dropped.isdisjoint(some := needs[n].tolist()):
                dropped.add(n)
                needed.update(some)
        moving = np.isin(own, list(dropped))
        self.chosen = Choices._make(np.where(moving, others[n], self.chosen[n]) for n in range(len(others)))
        self._fit_patterns()

    def _fit_patterns(self) -> None:
        """Drop the patterns that no tile has, and make each of the others the best for its tiles."""
        used = np.bincount(self.chosen.patterns) > 0
        self.chosen.patterns[:] = (used.cumsum() - 1)[self.chosen.patterns]
        centers = self._centers()
        costs = np.zeros((used.sum(), centers.shape[1], self.targets.points.shape[3]), np.float32)
        entry_costs(self.targets, centers, self.chosen, costs)
        self.patterns = np.ascontiguousarray(costs[..., : self.targets.size].argmin(axis=1))
        self._measure()

    def _pixels(self) -> tuple[Indices, Singles, Singles]:
        """Return each pixel's entry, counted through all palettes, and its point and weight."""
        turned, size = (np.arange(len(self.weights)), self.chosen.flips), self.targets.size
        entries = (
            self.patterns[self.chosen.patterns]
            + (self.request.colors + self.axes - 3) * self.chosen.palettes[:, None]
        )
        return entries, self.targets.points[turned][..., :size], self.targets.weights[turned][:, :size]

    def _measure(self) -> None:
        entries, points, _ = self._pixels()
        offsets = self._centers().reshape(-1, self.axes).T.take(entries, axis=1) - points.swapaxes(0, 1)
        self.chosen.errors[:] = np.einsum("dtn,dtn->t", offsets, offsets)

    def _fit_palettes(self) -> None:
        """Move each entry but the backdrop to the colour nearest its pixels' mean."""
        (entries, points, weights), centers, first = self._pixels(), self._centers(), int(self.request.shared)
        weights = weights * (points[:, 3:] == 0).all(axis=1)
        *sums, masses = (
            np.bincount(entries.ravel(), (weights * part).ravel(), centers[..., 0].size).reshape(
                *centers.shape[:2], 1
            )
            for part in (*points.swapaxes(0, 1)[:3], 1)
        )
        means = np.where(masses > 0, np.dstack(sums) / np.maximum(masses, 1e-9), centers[..., :3])
        self.palettes = self.palettes.copy()
        self.palettes[:, first:] = self.grid.decode(means[:, first : self.request.colors])
