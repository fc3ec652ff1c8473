"""Print what each part of the search is worth: ``python -m tests.benchmarks.ablation FOLDER...``.

Every variant tries the same number of moves from the same starts, and ends with the same integer phase.
Restarted k-means is given the full search's CPU time instead, as its palettes take longer to settle.
"""

import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from math import inf
from pathlib import Path
from unittest import mock

import numpy as np

from heuristics import center_problem, moves, search
from heuristics.annealing import Schedule
from heuristics.budget import Budget
from heuristics.efforts import NO_MOVES, Plan, Stage
from objective.backends import open_backend
from objective.score import palette_score
from tests import reference

SEEDS = range(8)
CELLS = 6000
SCHEDULE = Schedule(rounds=60, batch=16, hot=0.03, cold=0.002)
POLISH = Schedule(rounds=8, batch=16, hot=0.3, cold=0.03)


def run(pixels, weights, seed, schedule=SCHEDULE, polish=POLISH):
    plan = Plan([Stage("coarse", CELLS, 20, schedule), Stage("all colours", inf, 20)], polish)
    painting = search.find_painting(
        pixels, 37, weights, plan, search.Engine(open_backend("numba", 1), Budget(), seed)
    )
    return palette_score(weights, painting.palette, painting.counts, painting.squared_error).total


def without(*dropped):
    tables = moves.CENTER_MOVES, moves.CORNER_MOVES
    return [mock.patch.dict(table, {move: 0 for move in dropped if move in table}) for table in tables]


def restarts(seconds):
    """Replace the first stage's seeding by the best of as many k-means runs as fit in the time."""
    draw = search.PaletteSearch.seed

    def seed(self, level, rng):
        deadline, runs = time.process_time() + seconds, []
        partition = self.backend.partition(level, self.terms, draw(self, level, rng))
        while time.process_time() < deadline:
            starts = np.array([draw(self, level, rng) for _ in range(4)])
            how = center_problem.Relaxation(100, self.terms.scale * 50, 1.0, center_problem.MOMENTUM)
            relaxed = partition.relax(starts, np.full(4, inf), how, self.budget.halt)
            runs += zip(relaxed.scores, relaxed.centers, strict=True)
        return min(runs, key=lambda run: run[0])[1]

    return [mock.patch.object(search.PaletteSearch, "seed", seed)]


def main(folders):
    paths = [path for folder in folders for path in sorted(Path(folder).glob("*.jpg"))]
    pictures = {path.name: reference.contest_pixels(path).reshape(-1, 3) for path in paths}
    open_backend("numba")

    def measure(weights, best, options):
        names = [name for name in pictures if name in best]
        gaps = np.array(
            [[run(pictures[n], weights, seed, **options) - best[n] for seed in SEEDS] for n in names]
        )
        return f"{gaps.mean():.3f} ± {np.sqrt(gaps.var(axis=1, ddof=1).mean() / gaps.size):.3f}"

    def row(name, patches=(), **options):
        with ExitStack() as stack:
            for patch in patches:
                stack.enter_context(patch)
            started = time.process_time()
            contest = measure(reference.CONTEST, reference.BEST_KNOWN["contest"], options)
            seconds = (time.process_time() - started) / len(pictures) / len(SEEDS)
            plain = measure(reference.MSE, reference.BEST_KNOWN["mse"]["37"], options)
        print(f"| {name} | {contest} | {plain} | {seconds * 1e3:.0f} |", flush=True)
        return seconds

    print("| Search | Contest | Plain MSE | CPU ms |\n|---|---|---|---|")
    full = row("Everything")
    for move in moves.CENTER_MOVES | moves.CORNER_MOVES:
        row(f"No `{move.__name__}`", without(move))
    others = [move for move in moves.CENTER_MOVES | moves.CORNER_MOVES if move is not moves.relocate]
    row("`relocate` alone", without(*others))
    row("No combining of moves", [mock.patch.object(center_problem, "combine_moves", return_value=None)])
    row("No tabu list", schedule=replace(SCHEDULE, tenure=0))
    row("No annealing: downhill only", schedule=replace(SCHEDULE, hot=1e-9, cold=1e-9))
    row("No search among integers", polish=NO_MOVES)
    once = row("Weighted k-means, once", schedule=NO_MOVES)
    row("Weighted k-means, restarted", restarts(full - once), schedule=NO_MOVES)


if __name__ == "__main__":
    main(sys.argv[1:])
