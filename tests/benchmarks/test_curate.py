"""The curator's targets, on stand-in data."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

import vividq
from tests import reference
from tests.benchmarks.curator import Draw
from tests.clusters import centroids

DRAWS = range(100, 110)
BUDGET = 300
TARGETS = {"accuracy": 83.5, "rare": 84, "purity": 99.7, "borderline": 49}


def at_random(draw):
    return np.random.default_rng([draw.number, 1]).choice(len(draw.pool), BUDGET, replace=False)


def nearest_to_seeds(draw):
    similarities = draw.pool @ centroids(draw.seeds, draw.seed_labels, draw.classes).T
    return np.unique(similarities.argsort(axis=0)[-BUDGET // draw.classes :])


def measure(name, choose, folder):
    """Print and return a method's mean subscores, and return its longest CPU time."""
    rows, seconds = [], []
    for number in DRAWS:
        draw = Draw(folder / "curator", number)
        started = time.process_time()
        chosen = choose(draw)
        seconds.append(time.process_time() - started)
        rows.append(draw.subscores(chosen))
    columns = {key: [row[key] for row in rows] for key in TARGETS}
    print(
        name, *(f"{key} {np.mean(c):.2f} ± {np.std(c, ddof=1):.1f}" for key, c in columns.items()), sep=", "
    )
    return {key: np.mean(column) for key, column in columns.items()}, max(seconds)


@pytest.mark.parametrize(("baseline", "accuracy"), [(at_random, 69.6), (nearest_to_seeds, 79.4)])
def test_the_scorer_reproduces_the_datas_baselines(shared_data, check, baseline, accuracy):
    means, _ = measure(baseline.__name__, baseline, shared_data)
    check(
        f"curate, {baseline.__name__}: accuracy's distance from {accuracy}",
        abs(means["accuracy"] - accuracy),
        2,
    )


@pytest.mark.parametrize("target", TARGETS)
def test_each_target_is_reached(shared_data, check, target):
    def choose(draw):
        return vividq.curate(draw.pool, draw.seeds, draw.seed_labels, budget=BUDGET, target=target)

    means, seconds = measure(target, choose, shared_data)
    check(f"curate, {target}: mean of ten draws", means[target], at_least=TARGETS[target])
    check(f"curate, {target}: CPU seconds of the longest run", seconds, 30)


def test_the_command_is_quick_and_small(shared_data, tmp_path, check):
    files = {"--pool": "pool_emb.npy", "--seed-emb": "seed_emb.npy", "--seed-labels": "seed_labels.npy"}
    options = [f"{option}={shared_data / 'curator' / name}" for option, name in files.items()]
    with subprocess.Popen(
        [sys.executable, "-m", "vividq", "curate", *options, "-o", tmp_path / "selection.csv"],
        cwd=reference.ROOT,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    check("curate, the command: CPU seconds", usage.ru_utime + usage.ru_stime, 30)
    check("curate, the command: peak MB", usage.ru_maxrss * 1024 / 1e6, 1000)
