"""The search for tiled palettes: a first guess, annealing of real centres, and annealing on the lattice."""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vividq.heuristics.annealing import Schedule, anneal
from vividq.heuristics.budget import Budget
from vividq.heuristics.labeling.tones import LUMA
from vividq.heuristics.tiling.grid import Grid, TileRequest, Tiling
from vividq.heuristics.tiling.problem import TileProblem, share_color
from vividq.objective.arrays import Singles
from vividq.objective.kernels.tiling.palettes import Tiles

MAX_SAMPLE = 1200  # Of the tiles, for the annealing. Only the last descent sees more.


class TilePlan(NamedTuple):
    """The work for 8 palettes of 16 colours."""

    steps: int  # The most in a descent over all palettes.
    real: Schedule  # For real-valued centres, which move freely.
    lattice: Schedule  # For the colours that can be shown.


PLANS = {
    "fast": TilePlan(5, Schedule(2, 1, 0.002, 0.002), Schedule(0, 2, 0.002, 0.002)),
    "normal": TilePlan(60, Schedule(25, 4, 0.02, 0.002), Schedule(30, 4, 0.02, 0.002)),
    "best": TilePlan(100, Schedule(380, 3, 0.1, 0.008), Schedule(300, 3, 0.05, 0.003)),
}


def search_palettes(grid: Grid, request: TileRequest, budget: Budget, threads: int, rng: Generator) -> Tiling:
    """Return the tiling of least error that is found."""
    plan, tiles = PLANS[request.effort], grid.tiles
    if len(tiles.squares) > MAX_SAMPLE:
        some = rng.permutation(np.flatnonzero(grid.shown.any(axis=1)))[:MAX_SAMPLE]
        tiles = Tiles(tiles.points[some], tiles.squares[some])
    # More palettes have more places to improve, and smaller ones have cheaper moves.
    longer = min(request.palettes / 8, 2) * (16 / max(request.colors, 4)) ** (1 / 3)
    real, lattice = (request.tune(each._replace(rounds=ceil(longer * each.rounds))) for each in plan[1:])
    budget.planned_rounds = real.rounds + lattice.rounds
    problem = TileProblem(
        tiles, first_palettes(tiles, request.palettes, request.colors, rng), threads, budget.halt
    )
    if request.shared:
        _add_backdrop(problem, None if request.backdrop is None else grid.encode(request.backdrop), rng)
    budget.statistics.offered = problem.moves
    for name, schedule, share in (("real", real, 0.4), ("lattice", lattice, 0.8)):
        with budget.stage(name, share):
            problem.lattice = grid.lattice if name == "lattice" else None
            problem.settle(rng, plan.steps)
            if problem.fixed < request.colors:
                problem.adopt(anneal(problem, schedule, rng, budget)[0])
    if tiles is not grid.tiles:
        problem = TileProblem(grid.tiles, problem.state, threads, budget.halt)
        problem.fixed, problem.lattice = int(request.shared), grid.lattice
        with budget.stage("all tiles", 0.5):
            problem.settle(rng, plan.steps)
    palettes = grid.decode(problem.state)
    for palette in palettes[:, problem.fixed :]:  # Like entries get like numbers, so more tiles are equal.
        palette[:] = palette[(palette @ LUMA).argsort(kind="stable")]
    if request.backdrop is not None:
        palettes[:, 0] = request.backdrop
    problem.adopt(grid.encode(palettes))
    labels = problem.solution.labels[:, : grid.shown.shape[1]].astype(np.intp) % request.colors
    return Tiling(palettes, problem.solution.assignment.astype(np.intp), np.where(grid.shown, labels, -1))


def _add_backdrop(problem: TileProblem, color: Singles | None, rng: Generator) -> None:
    """Share a colour between the palettes. If none is given, take the entry that all come nearest."""
    if color is None:
        problem.settle(rng, steps=5)
        entries, weights = problem.state.reshape(-1, 3), problem.solution.sums[:, 3]
        costs = weights * ((entries[:, None] - entries) ** 2).sum(axis=2)
        color = entries[costs.reshape(len(entries), len(problem.state), -1).min(axis=2).sum(axis=1).argmin()]
        problem.moves.append("backdrop")
    share_color(centers := problem.state.copy(), color)
    problem.fixed = 1
    problem.adopt(centers)


def first_palettes(tiles: Tiles, palettes: int, colors: int, rng: Generator) -> Singles:
    """Split the tiles into groups by their mean colours, and draw each group's palette from its pixels."""
    points, weights = tiles.points[:, :3], tiles.points[:, 3]
    means = np.einsum("tdn,tn->td", points, weights) / np.maximum(weights.sum(axis=1), 1e-9)[:, None]
    groups, spreads = [np.flatnonzero(weights.any(axis=1))], [1.0]
    while len(groups) < palettes and spreads[widest := int(np.argmax(spreads))] > 0:
        group, _ = groups.pop(widest), spreads.pop(widest)
        offsets = means[group] - means[group].mean(axis=0)
        side = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1] > 0
        for half in (group[side], group[~side]) if 0 < side.sum() < len(side) else [group]:
            groups.append(half)
            spreads.append(float(means[half].var(axis=0).sum()) * len(half) * (half is not group))
    centers = np.empty((palettes, colors, 3), np.float32)
    for p in range(palettes):
        group = groups[p % len(groups)]
        running = weights[group].cumsum(dtype=float)
        some, pixels = np.divmod(
            running.searchsorted((1 - rng.random(4 * colors)) * running[-1]), weights.shape[1]
        )
        drawn = points[group[some], :, pixels]
        centers[p] = drawn[drawn.sum(axis=1).argsort(kind="stable")[2::4]]
    return centers
