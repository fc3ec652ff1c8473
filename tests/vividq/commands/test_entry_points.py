import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests import reference
from vividq.objective.kernels import library
from vividq.objective.kernels.compiler.platforms import PLATFORMS, host

ROOT = Path(__file__).parents[3]
TOP = ("vividq", "objective", "heuristics", "io_utils")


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


def clone(folder, links):
    """Copy the checkout. Where git cannot make a link, it leaves a file that holds the link's target."""
    if not (ROOT / "objective").is_dir():
        pytest.skip("The tests are running without the source.")
    made = "*.egg-info", "build", "dist", "*_data", "results", "*venv*", "__pycache__", "node_modules"
    shutil.copytree(ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", *made))
    for link in [] if links else [path for path in (folder / "vividq").iterdir() if path.is_symlink()]:
        target = link.readlink()
        link.unlink()
        link.write_text(str(target))
    return folder


def test_a_clone_without_links_runs_as_it_is(tmp_path):
    source = clone(tmp_path / "source", links=False)
    alone = {"PYTHONPATH": sysconfig.get_path("purelib")}  # With -S, that leaves out our editable install.
    arguments = sys.executable, "-S", source / "run_solver.py", "--effort", "fast", "--backend", "numpy"
    subprocess.run(arguments, cwd=tmp_path, env=os.environ | alone, check=True)
    images = json.loads((tmp_path / "results/report.json").read_text())["images"]
    assert [Path(image["input"]).parent for image in images] == [source / "data/samples"] * 3


@pytest.fixture
def solve_in_a_clone(tmp_path):
    """Run run_solver.py in a clone that has no libraries, beside an installed vividq and no compiler."""
    library.load("pixels", "relax", "tiles", "png_filters", "run_parse")
    source, site = clone(tmp_path / "source", links=False), tmp_path / "site"
    (site / "vividq/objective/kernels").mkdir(parents=True)
    shutil.move(source / "objective/kernels/compiled", site / "vividq/objective/kernels")
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['numba'] = None")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, site]))}

    def solve(edited, edit):
        (source / edited).write_bytes(edit((source / edited).read_bytes()))
        arguments = sys.executable, source / "run_solver.py", ROOT / "data/samples/lake.jpg", "--effort=fast"
        run = subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, check=False)
        assert run.returncode == 0, run.stderr
        (entry,) = json.loads((tmp_path / "results/report.json").read_text())["images"]
        assert reference.count_colors(reference.contest_pixels(tmp_path / "results/lake.png")) == 37
        return entry["backend"], run.stderr.decode()

    return solve


def test_a_clone_uses_the_installed_libraries_whatever_its_line_endings(solve_in_a_clone):
    backend, messages = solve_in_a_clone("objective/terms.py", lambda text: re.sub(rb"\r?\n", b"\r\n", text))
    assert backend == "numba"
    assert "changed" not in messages


@pytest.mark.parametrize("edited", ["objective/terms.py", "objective/arrays.py"])
def test_an_edited_clone_that_cannot_compile_solves_with_numpy_and_says_so(solve_in_a_clone, edited):
    backend, messages = solve_in_a_clone(edited, lambda text: text + b"# Another cost.\n")
    assert backend == "numpy"
    assert messages.count("The kernels have changed") == 1


@pytest.mark.parametrize(
    ("pretence", "sentence"),
    [
        ("sys.platform = 'freebsd14'", "but not freebsd14"),
        ("sys.maxsize = 2**31 - 1", "64-bit CPython"),
        ("sys.version_info = (3, 10, 0)", "Python 3.11 or later"),
    ],
)
@pytest.mark.skipif(
    sys.platform == "win32" or not (ROOT / "setup.py").exists(), reason="It needs the source."
)
def test_a_python_that_cannot_work_gets_one_sentence_from_the_build(pretence, sentence):
    program = f"import runpy, setuptools.command.build_py, sys; {pretence}; runpy.run_path('setup.py')"
    run = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=False
    )
    (line,) = run.stderr.splitlines()
    assert sentence in line


@pytest.mark.parametrize("links", [True, False])
def test_a_wheel_holds_only_vividq_and_solves_the_samples_outside_the_checkout(tmp_path, links):
    source, environment = clone(tmp_path / "source", links), tmp_path / "environment"
    modules = {
        path.relative_to(source).as_posix().removeprefix("vividq/")
        for top in TOP
        for path in source.glob(f"{top}/**/*.py")
    }
    build = sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path
    output_of(*build, "--sdist", source, cwd=tmp_path)
    shutil.rmtree(source)
    with tarfile.open(*tmp_path.glob("*.tar.gz")) as sdist:
        sdist.extractall(source, filter="data")
    (unpacked,) = source.iterdir()
    # Our libraries spare the wait. The sdist must have none, and these serve only if it has the same source.
    output_of(sys.executable, ROOT / "objective/kernels/compiler", cwd=tmp_path)
    libraries = shutil.copytree(library.COMPILED, unpacked / "objective/kernels/compiled")
    compiled = {path.name for path in (libraries / host()).iterdir()}
    output_of(*build, "--wheel", unpacked, cwd=tmp_path)
    shutil.rmtree(source)

    # The new environment borrows our dependencies by path, which leaves out our editable install.
    output_of(sys.executable, "-m", "venv", "--without-pip", environment, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    names = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert {name.partition("/")[0] for name in names} == {"vividq"}
    assert {name.removeprefix("vividq/") for name in names if name.endswith(".py")} == modules
    assert {Path(name).name for name in names if "/compiled/" in name} == compiled
    assert wheel.name.endswith(f"-cp311-abi3-{PLATFORMS[host()].tag}.whl")
    pip = (sys.executable, "-m", "pip", "--python", environment)
    output_of(*pip, "install", "--no-deps", "--no-index", wheel, cwd=tmp_path)
    (site_packages,) = environment.glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    for compiler in ("llvmlite", "numba", "ziglang"):
        (site_packages / f"{compiler}.py").write_text("raise SystemExit('a compiler was imported')")
    output_of(environment / "bin/vividq", "solve", "--effort", "fast", cwd=tmp_path)
    assert {path.name for path in site_packages.glob("vividq/objective/kernels/compiled/*/*")} == compiled
    for name in TOP[1:]:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a user has a module of this name')")
    output_of(environment / "bin/python", "-c", "import vividq.commands", cwd=tmp_path)
    images = json.loads((tmp_path / "results/report.json").read_text())["images"]
    assert [Path(image["input"]).parent for image in images] == [site_packages / "vividq/samples"] * 3
