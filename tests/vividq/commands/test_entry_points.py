import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def output_of(*arguments, cwd):
    run = subprocess.run(arguments, cwd=cwd, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout + run.stderr


@pytest.mark.parametrize("program", [["-m", "vividq"], ["run_solver.py"]])
def test_help_loads_nothing_heavy(program):
    output = output_of(sys.executable, "-X", "importtime", *program, "--help", cwd=ROOT)
    imported = {line.split("|")[-1].strip() for line in output.splitlines() if line.startswith("import time")}
    assert "Usage:" in output
    assert "click" in imported
    assert not imported & {"distributed", "joblib", "matplotlib", "numba", "rich"}


def test_an_installed_wheel_solves_the_samples_outside_the_checkout(tmp_path):
    source, environment = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(
        ROOT,
        source,
        ignore=shutil.ignore_patterns(
            ".*", "__pycache__", "*.egg-info", "build", "*_data", "results", "*venv*"
        ),
    )
    output_of(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source, cwd=tmp_path)
    shutil.rmtree(source)

    # The new environment borrows our dependencies by path, which leaves out our editable install.
    output_of(sys.executable, "-m", "venv", "--without-pip", environment, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    pip = (sys.executable, "-m", "pip", "--python", environment)
    output_of(*pip, "install", "--no-deps", "--no-index", wheel, cwd=tmp_path)
    (site_packages,) = environment.glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    output_of(environment / "bin/vividq", "solve", "--effort", "fast", "--backend", "numpy", cwd=tmp_path)
    images = json.loads((tmp_path / "results/report.json").read_text())["images"]
    assert [Path(image["input"]).parent for image in images] == [site_packages / "vividq/samples"] * 3
