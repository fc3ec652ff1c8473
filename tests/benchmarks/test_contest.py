"""The contest's targets for score and time."""

import time
from functools import partial

import numpy as np
import pytest

import vividq
from tests import reference
from tests.benchmarks import peers
from tests.vividq.test_scores import solve_folder
from vividq.heuristics.statistics import Statistics

BEST = reference.BEST_KNOWN["contest"]


@pytest.mark.parametrize("seed", range(3))
def test_best_matches_the_best_known(shared_data, tmp_path, check, seed):
    valid = solve_folder(shared_data / "contest" / "valid_data", tmp_path, seed)
    scores = valid | solve_folder(shared_data / "contest" / "train_data", tmp_path, seed)
    check(f"contest, best, seed {seed}: validation mean", np.mean(list(valid.values())), 6496.19)
    check(
        f"contest, best, seed {seed}: worst of 15 above best known",
        max(scores[n] - BEST[n] for n in scores),
        0.25,
    )


@pytest.mark.parametrize("pictures", ["validation", "photographs"])
def test_fast_beside_faiss(request, race, check, pictures):
    images = request.getfixturevalue(pictures)
    best = np.mean([BEST.get(name) or vividq.solve(image).score.total for name, image in images.items()])
    gaps, seconds = [], np.zeros(2)
    for seed in range(10):
        ours = partial(vividq.solve, effort="fast", threads=1, seed=seed)
        (results, _), times = race([ours, partial(peers.faiss_kmeans, colors=37)], images, turns=3)
        mean = np.mean([reference.score(a, b.image) for a, b in zip(images.values(), results, strict=True)])
        gaps.append(mean - best)
        seconds += times / 10
    check(f"contest, fast, {pictures}: above best known, over ten seeds", np.mean(gaps), 0.65)
    check(f"contest, fast, {pictures}: the worst seed (seed 0 gives {gaps[0]:.2f})", max(gaps), 2.0)
    check(f"contest, fast, {pictures}: {seconds[0] * 1e3:.0f} ms / faiss", seconds[0] / seconds[1], 0.33)


@pytest.mark.parametrize("effort", vividq.EFFORTS)
def test_the_cost_of_statistics(validation, check, monkeypatch, effort):
    """The log and its sums are timed directly, as their cost is far below the noise between two runs."""
    log, spent = Statistics.log, []

    def timed(function, *arguments):
        started = time.perf_counter()
        function(*arguments)
        spent.append(time.perf_counter() - started)

    monkeypatch.setattr(Statistics, "log", lambda *arguments: timed(log, *arguments))
    results = [vividq.solve(image, effort=effort, threads=1) for image in validation.values()]
    for result in results:
        timed(getattr, result.statistics, "moves")
    share = sum(spent) / sum(result.seconds for result in results)
    check(f"contest, {effort}: statistics, in % of the time", 100 * share, 2)
