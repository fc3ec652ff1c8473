"""Print what each part of the search is worth: ``python -m tests.benchmarks.ablation FOLDER...``.

Every variant tries the same number of moves from the same starts, and ends with the same integer phase.
Restarted k-means gets the CPU time of those moves instead, as its palettes take longer to settle.
"""

import sys
import time
from contextlib import ExitStack
from math import inf
from pathlib import Path
from unittest import mock

import numpy as np

from tests import reference
from vividq import MOVES
from vividq.heuristics.annealing import Schedule
from vividq.heuristics.budget import Budget
from vividq.heuristics.palette import center_problem, moves, search
from vividq.heuristics.palette.efforts import NO_MOVES, Plan, Stage
from vividq.heuristics.reduction import reduce_colors
from vividq.heuristics.request import Engine, Request
from vividq.objective.backends.choice import open_backend
from vividq.objective.backends.protocol import Relaxation
from vividq.objective.score import palette_score

POLISH = Schedule(rounds=8, batch=16, hot=0.3, cold=0.03)
# Weights, colours, cells, rounds of 16 moves, seeds and the best known scores.
JOBS = {
    "Contest, 96 moves": (reference.CONTEST, 37, 6000, 6, 6, reference.BEST_KNOWN["contest"]),
    "Contest, 960 moves": (reference.CONTEST, 37, 6000, 60, 6, reference.BEST_KNOWN["contest"]),
    "MSE at K=256, 480 moves": (reference.MSE, 256, 16_000, 30, 3, reference.BEST_KNOWN["mse"]["256"]),
}


def measure(pictures, job, patches=(), polish=POLISH, shares=MOVES, **changes):
    """Return the mean gap to the best known scores as text, and the CPU seconds of one run."""
    weights, colors, cells, rounds, seeds, best = job
    schedule = Schedule(rounds=rounds, batch=16, hot=0.03, cold=0.002)._replace(**changes)
    plan = Plan([Stage("coarse", cells, 20, schedule), Stage("all colours", inf, 20)], polish, moves=shares)

    def gap(name, seed):
        engine, pixels = Engine(open_backend("numba", 1), Budget(), seed), pictures[name]
        request = Request(colors, weights, plan, exact=True)
        found = reduce_colors(pixels, engine.backend.histogram(pixels), request, engine)
        return palette_score(weights, found.palette, found.counts, found.squared_error).total - best[name]

    with ExitStack() as stack:
        for patch in patches:
            stack.enter_context(patch)
        started = time.process_time()
        gaps = np.array([[gap(name, seed) for seed in range(seeds)] for name in pictures if name in best])
    error = np.sqrt(gaps.var(axis=1, ddof=1).mean() / gaps.size)
    return f"{gaps.mean():.3f} ± {error:.3f}", (time.process_time() - started) / gaps.size


def restarts(seconds):
    """Replace the seeding by the best of as many k-means runs as fit in the time."""
    draw = search.draw_palettes

    def best_run(level, terms, free, _count, rng):
        deadline, runs = time.process_time() + seconds, []
        partition = open_backend("numba", 1).partition(level, terms, draw(level, terms, free, 1, rng)[0])
        how = Relaxation(
            steps=100, tolerance=terms.scale * 50, patience=1.0, momentum=center_problem.MOMENTUM
        )
        while not runs or time.process_time() < deadline:
            runs.append(
                partition.relax(draw(level, terms, free, 1, rng), np.full(1, inf), how, np.zeros(1, bool))
            )
        return min(runs, key=lambda run: run.scores[0]).centers

    return [mock.patch.object(search, "draw_palettes", best_run)]


def main(folders):
    paths = [path for folder in folders for path in sorted(Path(folder).glob("*.jpg"))]
    pictures = {path.name: reference.contest_pixels(path).reshape(-1, 3) for path in paths}
    open_backend("numba")

    def row(name, patches=(), patches_by_job=None, **options):
        each = zip(JOBS.values(), patches_by_job or [patches] * len(JOBS), strict=True)
        texts, seconds = zip(*(measure(pictures, *pair, **options) for pair in each), strict=True)
        print(f"| {name} | {' | '.join(texts)} |", flush=True)
        return np.array(seconds)

    print(f"| Search | {' | '.join(JOBS)} |\n|---|---|---|---|")
    full = row("Everything")
    for move in MOVES:
        row(f"No `{move.__name__}`", shares={**MOVES, move: 0})
    row("`relocate` alone", shares={moves.relocate: 1})
    row("No combining of moves", [mock.patch.object(center_problem, "combine_moves", return_value=None)])
    row("No tabu list", tenure=0)
    row("No annealing: downhill only", hot=1e-9, cold=1e-9)
    row("No search among integers", polish=NO_MOVES)
    once = row("Weighted k-means, once", rounds=0)
    row("Weighted k-means, restarted", patches_by_job=list(map(restarts, full - once)), rounds=0)


if __name__ == "__main__":
    main(sys.argv[1:])
