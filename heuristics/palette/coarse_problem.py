"""Colours of few bits, as a problem for the annealing loop. Every palette that it scores is on their lattice.

Rounding real centres afterwards wastes entries: several round to one colour, and each moves away from its
neighbours' clusters. Here Lloyd's steps round each mean, and so the clusters settle around what is shown.
"""

import numpy as np
from numpy.random import Generator

from vividq.heuristics.annealing import anneal
from vividq.heuristics.palette.center_problem import CenterProblem
from vividq.heuristics.palette.efforts import Plan
from vividq.heuristics.palette.move_hints import MoveHints
from vividq.heuristics.palette.moves import Moves, combine_moves
from vividq.heuristics.request import Engine
from vividq.objective.arrays import Centers, Flags, Floats, pack_colors
from vividq.objective.backends.protocol import EVALUATION, Partition, Relaxed
from vividq.objective.bit_depths import top_levels
from vividq.objective.histogram import Histogram, Level
from vividq.objective.spaces import Space
from vividq.objective.terms import Terms, cluster_means, partition_scores

STEPS = 3  # Of Lloyd's, after a move. On a lattice they soon stop moving.
MAX_STEPS = 30  # Of Lloyd's, on all colours.
LONGER = 3  # Times the first stage's rounds and cells.
NUDGE_SHARE = 0.5  # Of each batch.


class CoarseProblem(CenterProblem):
    """Centres that are colours of few bits, on one histogram level."""

    def __init__(
        self,
        partition: Partition,
        level: Level,
        terms: Terms,
        centers: Centers,
        space: Space,
        moves: Moves,
        rng: Generator,
        halt: Flags,
    ) -> None:
        self.space = space
        moves = {**moves, self.nudge: NUDGE_SHARE / (1 - NUDGE_SHARE) * sum(moves.values())}
        super().__init__(partition, level, terms, centers, STEPS, moves, rng, halt)
        self.score = float(partition_scores(terms, self.sums, centers))

    def nudge(self, palettes: Centers, hints: MoveHints, rng: Generator) -> None:
        """Move one centre to another of the colours around its cluster's mean."""
        entries = rng.integers(palettes.shape[1], size=len(palettes))
        spacing = self.space.scale / top_levels(self.space.bits, palettes.shape[2])
        noise = spacing * rng.uniform(-0.5, 0.5, palettes[:, 0].shape)
        palettes[np.arange(len(palettes)), entries] = (
            2 * hints.means[entries] - hints.centers[entries] + noise
        )

    def try_moves(self, thresholds: Floats, rng: Generator) -> Floats:
        """Make a move for each threshold, and return the scores that they relax to."""
        palettes, no_limits = self.propose(len(thresholds), rng), np.full(len(thresholds), np.inf)
        for _ in range(STEPS):
            palettes = _on_lattice(palettes, self.space, self.terms)
            _, sums, reached = self.partition.relax(palettes, no_limits, EVALUATION, self.halt)
            scores = np.where(np.isinf(reached), np.inf, partition_scores(self.terms, sums, palettes))
            self.tried = Relaxed(palettes, sums, scores)
            palettes = np.where(sums[..., -1:] > 0, cluster_means(sums), palettes)
        return self.tried.scores

    def accept(self, index: int) -> None:
        """Move to one of the palettes last tried."""
        before, changes = self.state, self.tried.scores - self.score
        super().accept(index)
        self.combined = combine_moves(before, self.tried.centers, changes, index, 0)


def search_coarse(
    histogram: Histogram, terms: Terms, centers: Centers, space: Space, plan: Plan, engine: Engine
) -> Centers:
    """Return the best palette of few bits that is found from a histogram's real-valued centres."""
    budget, stage, rng = engine.budget, plan.stages[0], np.random.default_rng(engine.seed)
    centers = _on_lattice(centers, space, terms)
    finest = engine.backend.partition(histogram.finest, terms, centers)
    with budget.stage("few bits", 1.0):
        found = [_descend(finest, histogram.finest, terms, centers, space, budget.halt)]
        if (rounds := LONGER * stage.schedule.rounds) and not budget.spent:
            level, centers = histogram.level(LONGER * stage.cells), found[0][0]
            partition = engine.backend.partition(level, terms, centers)
            problem = CoarseProblem(partition, level, terms, centers, space, plan.moves, rng, budget.halt)
            centers, _ = anneal(problem, stage.schedule._replace(rounds=rounds), rng, budget)
            found.append(_descend(finest, histogram.finest, terms, centers, space, budget.halt))
    return min(found, key=lambda each: each[1])[0]


def _on_lattice(centers: Centers, space: Space, terms: Terms) -> Centers:
    """Return a palette, or a batch, with each centre that is not fixed at its nearest colour."""
    colors = space.decode(centers.reshape(-1, centers.shape[-1]))
    nearest = space.encode(colors).astype(float).reshape(centers.shape)
    nearest[..., : len(terms.fixed), :] = terms.fixed
    return nearest


def _descend(
    partition: Partition, level: Level, terms: Terms, centers: Centers, space: Space, halt: Flags
) -> tuple[Centers, float]:
    """Take Lloyd's steps, in which unused entries go to the colours that would gain most."""
    cells, first = level.sums(), len(terms.fixed)
    colors = space.decode(points := cluster_means(cells))
    _, firsts, groups = np.unique(pack_colors(colors), return_index=True, return_inverse=True)
    sites = space.encode(colors[firsts]).astype(float)
    least = ((points - sites[groups]) ** 2).sum(axis=1)
    best, lowest = centers, np.inf
    for _ in range(MAX_STEPS):
        sums = partition.adopt(centers)
        if (score := float(partition_scores(terms, sums, centers))) >= lowest or halt[0]:
            break
        best, lowest = centers, score
        centers = _on_lattice(np.where(sums[:, -1:] > 0, cluster_means(sums), best), space, terms)
        if len(unused := first + np.flatnonzero(sums[first:, -1] == 0)[: len(sites)]):
            errors = ((points - best[partition.labels()]) ** 2).sum(axis=1)
            gains = np.bincount(groups, cells[:, -1] * (errors - least).clip(0))
            centers[unused] = sites[np.argsort(-gains, kind="stable")[: len(unused)]]
    return best, lowest
