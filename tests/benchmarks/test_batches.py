"""The commands as whole processes: how soon they answer, and how a batch grows with its size."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vividq

# A child's peak memory starts at its parent's, so the command is started from a small process.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(*arguments):
    """Run ``vividq``, and return its seconds and its peak memory."""
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "vividq", *map(str, arguments)]
    return np.array(subprocess.check_output(command, cwd=Path(__file__).parents[2]).split(), float)


def test_the_command_answers_soon(photographs, tmp_path, check, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # An installed package has its bytecode.
    Image.fromarray(photographs["astronaut"]).save(tmp_path / "in.png")
    whole = ["quantize", tmp_path / "in.png", "-o", tmp_path / "out.png", "--force"]
    measure(*whole)
    for what, arguments, most in [("--help", ["--help"], 0.3), ("quantize, 512×512, K=256", whole, 1.5)]:
        check(f"vividq {what}: seconds", np.median([measure(*arguments)[0] for _ in range(5)]), most)


def test_a_check_of_10000_tiny_files_that_were_shrunk(tmp_path, check):
    random = np.random.default_rng(0)
    icons = (
        random.integers(256, size=(6, 4), dtype=np.uint8)[random.integers(6, size=(16, 16))]
        for _ in range(100)
    )
    for number, content in enumerate([vividq.shrink(icon).data for icon in icons] * 100):
        (tmp_path / f"{number}.png").write_bytes(content)
    check("shrink --check, 10,000 tiny files: seconds", measure("shrink", tmp_path, "--check")[0], at_most=10)


@pytest.mark.parametrize("jobs", [1, 2])
def test_ten_times_the_pictures_take_ten_times_as_long_in_the_same_memory(photographs, tmp_path, check, jobs):
    photograph, corners = photographs["astronaut"], np.random.default_rng(0).integers(448, size=(1000, 2))
    figures = {}
    vividq.warm_up()
    for count in (100, 1000):
        (folder := tmp_path / str(count)).mkdir()
        for number, (top, left) in enumerate(corners[:count]):
            Image.fromarray(photograph[top : top + 64, left : left + 64]).save(folder / f"{number}.png")
        options = ["-k", 16, "--effort", "fast", "--jobs", jobs]
        figures[count] = measure("quantize", folder, "-o", folder / "out", *options)
    seconds, memory = figures[1000] / figures[100]
    check(f"batch, --jobs {jobs}: time for 1,000 pictures over that for 100", seconds, 11)
    check(f"batch, --jobs {jobs}: peak memory for 1,000 pictures over that for 100", memory, 1.1)


def test_checking_a_thousand_files_that_were_shrunk(shared_data, tmp_path, check):
    shrunk = [vividq.shrink(path).data for path in sorted(shared_data.glob("published/s*/*.png"))]
    for number in range(1000):
        (tmp_path / f"{number}.png").write_bytes(shrunk[number % len(shrunk)])
    check(
        "shrink --check, 1,000 shrunk screenshots and sprites: seconds",
        measure("shrink", tmp_path, "--check")[0],
        3,
    )
