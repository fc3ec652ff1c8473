"""Whole commands on a tiny picture, from an installed wheel and with an empty, read-only home."""

import os
import shutil
import subprocess
import sys
import sysconfig
import time

import numpy as np
import pytest
from PIL import Image

from tests import reference

COMMANDS = {
    "quantize": ["quantize", "in.png", "--effort", "fast"],
    "shrink": ["shrink", "in.png", "--effort", "fast", "--quality", "50"],
    "dithered remap": ["remap", "in.png", "--palette", "pico8", "--dither", "floyd-steinberg"],
}
TURNS = 15


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, reference.ROOT]
    started = time.perf_counter()
    subprocess.run(build, check=True, capture_output=True)  # By way of an sdist, so every kernel is compiled.
    return next(folder.glob("*.whl")), time.perf_counter() - started


@pytest.fixture
def programs(wheel, tmp_path):
    """A new environment that has never run vividq. It borrows our dependencies by path."""
    environment = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    pip = [sys.executable, "-m", "pip", "--python", environment, "install", "--no-deps", "--no-index"]
    subprocess.run([*pip, wheel[0]], check=True, capture_output=True, env=os.environ | {"PYTHONPATH": ""})
    (site_packages,) = environment.glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return environment / "bin"


def test_the_build(wheel, check):
    check("Seconds to build a wheel", wheel[1], at_most=75)


@pytest.mark.parametrize("name", COMMANDS)
def test_start_up(programs, tmp_path, check, name):
    home = tmp_path / "home"
    home.mkdir(0o555)
    Image.fromarray(reference.picture(0, 32)).save(tmp_path / "in.png")
    installed = set(programs.parent.rglob("*"))

    def seconds(*command):
        (tmp_path / "out.png").unlink(missing_ok=True)
        started = time.perf_counter()
        subprocess.run(command, cwd=tmp_path, env={"HOME": str(home)}, check=True, capture_output=True)
        return time.perf_counter() - started

    commands = [
        [programs / "vividq", *COMMANDS[name], "-o", "out.png"],
        [programs / "python", "-c", "import numpy, PIL.Image, click"],
    ]
    if pngquant := shutil.which("pngquant"):
        commands.append([pngquant, "in.png", "-o", "out.png"])
    times = np.array([[seconds(*command) for command in commands] for _ in range(TURNS)])
    ours, imports, *peer = np.median(times[1:], axis=0)
    check(
        f"{name}, 32×32: time over importing NumPy, Pillow and click", ours / imports, at_most=1.8, goal=1.6
    )
    check(f"{name}, 32×32: the first run over a later one", times[0, 0] / ours, at_most=2)
    for who, figure in zip(("vividq", "pngquant"), (ours, *peer), strict=False):
        check(f"{name}, 32×32: seconds, {who}", figure, at_least=0)
    assert not any(home.iterdir())
    assert set(programs.parent.rglob("*")) == installed
