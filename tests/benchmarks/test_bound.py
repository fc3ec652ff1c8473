"""The lower bound's targets for gap, time and memory. Each picture gets a process of its own."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests import reference
from vividq.api.certify import load_bound_kernels

MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # In the units of ru_maxrss.


@pytest.fixture
def certify(tmp_path, check):
    """Solve and certify a file by the command, check its time and memory, and return its gap in per cent."""
    load_bound_kernels()

    def certify(path, gap, most_seconds, most_gap=None, goal_seconds=None):
        command = [
            sys.executable,
            "run_solver.py",
            path,
            "--out",
            tmp_path / "out",
            "--certify",
            "--gap",
            str(gap),
        ]
        with subprocess.Popen(command, cwd=reference.ROOT) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        (entry,) = json.loads((tmp_path / "out" / "report.json").read_text())["images"]
        score, bound, name = entry["score"], entry["lower_bound"], f"bound to {gap:.2%}, {path.stem}"
        assert bound < min(score, reference.BEST_KNOWN["contest"].get(path.name, score))
        check(
            f"{name}: {bound:.2f} of {score:.2f}, gap in %",
            percent := 100 * (1 - bound / score),
            100 * (most_gap or gap),
        )
        check(
            f"{name}: seconds, with the search's {entry['seconds']:.1f}",
            entry["seconds"] + entry["bound_seconds"],
            most_seconds,
            goal=goal_seconds,
        )
        check(f"{name}: peak MB", usage.ru_maxrss / MEGABYTE, 2000)
        return percent

    return certify


@pytest.mark.parametrize("folder", ["valid_data", "train_data"])
def test_a_quarter_per_cent_within_a_minute(shared_data, certify, folder):
    paths = sorted((shared_data / "contest" / folder).iterdir())
    assert paths
    for path in paths:
        certify(path, 0.0025, 60)


def test_the_same_for_photographs(photographs, tmp_path, certify):
    for name, pixels in photographs.items():
        Image.fromarray(pixels).save(path := tmp_path / f"{name.removesuffix('.png')}.png")
        certify(path, 0.0025, 60)


def test_a_tenth_per_cent_within_ten_minutes(shared_data, certify, check):
    gaps = [certify(path, 0.001, 600) for path in sorted((shared_data / "contest" / "valid_data").iterdir())]
    check("bound to 0.10%: mean gap of the validation images, in %", np.mean(gaps), 0.1)


def test_a_hundredth_per_cent(shared_data, certify, check):
    paths = sorted((shared_data / "contest" / "valid_data").iterdir())
    gaps = [certify(path, 0.0001, 120, most_gap=0.00015, goal_seconds=60) for path in paths]
    check("bound to 0.01%: mean gap of the validation images, in 0.01%", 100 * np.mean(gaps), 1)
