"""All that can be shown of the GPU back end without a GPU."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import vividq
from tests import gpu, reference
from tests.objective.backends.emulation.cupy import EmulatedCupy, checked_arrays
from tests.objective.backends.test_backend_contract import RUNNING, Case
from vividq.commands import main
from vividq.heuristics.annealing import Schedule
from vividq.heuristics.budget import Budget
from vividq.heuristics.palette.efforts import Plan, Stage
from vividq.heuristics.palette.search import PaletteSearch
from vividq.objective.backends.cuda import launches
from vividq.objective.backends.cuda.device import kernel_source
from vividq.objective.backends.protocol import BackendError, Relaxation

PICTURE = reference.picture(0, 24)


def relax_some(backend, seed=0, colors=37, weights=reference.CONTEST, pixels=700):
    case = Case(backend, seed, 3, colors, weights, pixels)
    palettes = np.array([case.moved(case.centers, count) for count in (0, 1, 60)])
    case.partition.adopt(palettes[1])
    return case.partition.relax(palettes, np.full(3, np.inf), Relaxation(4, 1e-3, 8.0, 0.75), RUNNING)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("dims", [1, 3, 4, 48])
def test_nvrtc_compiles_the_kernels(architecture, dims):
    nvrtc = pytest.importorskip("cupy.cuda").nvrtc
    program = nvrtc.createProgram(kernel_source(), "kernels.cu", [], [])
    nvrtc.compileProgram(program, ["--std=c++17", f"-DDIMS={dims}", f"--gpu-architecture={architecture}"])
    assert not nvrtc.getProgramLog(program).strip("\0")
    assert all(name in nvrtc.getCUBIN(program) for name in (b"load_level", b"assign_level", b"relax_batch"))


@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
@pytest.mark.parametrize(
    "problem", [{}, {"seed": 4, "colors": 1100, "weights": reference.MSE, "pixels": 1500}]
)
def test_the_kernels_run_clean_under_sanitizers_and_match_numba(monkeypatch, sanitizer, problem):
    monkeypatch.setattr(
        launches, "SCRATCH_BYTES", 0 if problem else 1 << 28
    )  # A launch each, or one for all.
    monkeypatch.setattr(launches, "LAUNCH_CYCLES", 4)  # Blocks pause, and carry on in another launch.
    emulated = relax_some(EmulatedCupy(40, sanitizer).open(), **problem)
    assert emulated.scores == pytest.approx(
        relax_some(EmulatedCupy().open("numba"), **problem).scores, rel=1e-6
    )


@pytest.mark.parametrize(
    ("sanitizer", "right", "wrong"),
    [
        ("thread", "__syncthreads(); // Rivals are complete.", ""),
        ("thread", "atomicAdd(moved, 2)", "((*moved += 2) - 2)"),
        ("address", "min(tile * TILE + lane, cells - 1)", "(tile * TILE + lane)"),
    ],
)
def test_the_sanitizers_catch_a_planted_fault(sanitizer, right, wrong):
    assert right in kernel_source()
    with pytest.raises(BackendError, match="Sanitizer"):
        relax_some(EmulatedCupy(40, sanitizer, lambda code: code.replace(right, wrong)).open())


@pytest.mark.parametrize("wrong", [7, np.int64(7), np.zeros(1, np.int32)])
def test_an_argument_of_the_wrong_type_is_caught(wrong):
    totals, floats = (EmulatedCupy().zeros(1, kind) for kind in (np.int64, np.float32))
    checked_arrays(kernel_source(), "load_level", (totals, np.int32(7), floats, floats))
    with pytest.raises(AssertionError, match="int cells"):
        checked_arrays(kernel_source(), "load_level", (totals, wrong, floats, floats))


def test_a_whole_solve_is_as_good_as_the_cpus(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", EmulatedCupy(threads=1))
    result = vividq.solve(PICTURE, colors=12, effort="normal", backend="cupy")
    assert (result.backend, reference.count_colors(result.image)) == ("cupy", 12)
    assert result.score.total == pytest.approx(reference.score(PICTURE, result.image))
    assert result.score.total <= vividq.solve(PICTURE, colors=12, backend="numba").score.total + 0.25


def search(cupy, on_progress=None):
    """Make up to four short starts on two levels. Return the best palette."""
    backend, moves = cupy.open(), Schedule(2, 8, 0.03, 0.03)
    plan = Plan([Stage("coarse", 99, 5, moves), Stage("all", np.inf, 5)], moves, starts=4, patience=2)
    histogram = backend.histogram(PICTURE.reshape(-1, 3))
    cupy.launches.clear()
    terms = histogram.terms(reference.CONTEST, 9)
    return PaletteSearch(histogram, terms, 9, backend, Budget(None, on_progress)).run(plan, 0)


def launched(cupy, kernel):
    return [(blocks, threads) for name, blocks, threads in cupy.launches if name == kernel]


def test_starts_share_launches_on_a_large_card_and_do_the_work_that_they_would_do_alone():
    small, large = (EmulatedCupy(threads=1, multiprocessors=count) for count in (1, 40))
    assert np.array_equal(search(small), search(large))
    alone, shared = (launched(cupy, "relax_batch") for cupy in (small, large))
    assert (max(alone), max(shared)) == ((8, 256), (24, 1024))
    assert sum(blocks for blocks, _ in alone) == sum(blocks for blocks, _ in shared)
    assert len(shared) < len(alone) * 0.6
    assert len(launched(small, "load_level")) == len(launched(large, "load_level")) == 2


def test_batches_split_for_lack_of_memory_give_the_same_palette(monkeypatch):
    whole = search(EmulatedCupy(threads=1))
    monkeypatch.setattr(launches, "SCRATCH_BYTES", 12_000)
    assert np.array_equal(search(cupy := EmulatedCupy(threads=1)), whole)
    assert max(launched(cupy, "relax_batch"))[0] < 16


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize("place", ["start", "launch"])
def test_a_failure_in_one_start_or_launch_ends_them_all(monkeypatch, failure, place):
    def fail(*_):
        raise failure

    cupy, threads = EmulatedCupy(threads=1), threading.active_count()
    with pytest.raises(BackendError if (place, failure) == ("launch", ZeroDivisionError) else failure):
        search(cupy, fail if place == "start" else lambda _: monkeypatch.setattr(cupy, "launch", fail))
    assert threading.active_count() <= threads


def test_pauses_change_nothing(monkeypatch):
    whole = relax_some(EmulatedCupy().open())
    monkeypatch.setattr(launches, "LAUNCH_CYCLES", 0)
    paused = relax_some((cupy := EmulatedCupy()).open())
    assert launched(cupy, "relax_batch").count((3, 1024)) == 8  # Four steps, each in two pieces.
    assert all(np.array_equal(*pair) for pair in zip(whole, paused, strict=True))


def test_a_batch_is_halted_between_two_launches(monkeypatch):
    monkeypatch.setattr(launches, "LAUNCH_CYCLES", 0)
    case, halt = Case((cupy := EmulatedCupy()).open(), 0, 3, 37, reference.CONTEST), np.zeros(1, bool)
    launch = cupy.launch
    monkeypatch.setattr(cupy, "launch", lambda *arguments: (launch(*arguments), halt.fill(True)))
    cupy.launches.clear()
    out = case.partition.relax(case.moved(case.centers, 9)[None], np.zeros(1), Relaxation(9, 0, 8, 0), halt)
    assert (len(cupy.launches), out.scores[0]) == (1, np.inf)


def test_auto_stays_on_the_cpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", EmulatedCupy())
    assert {vividq.warm_up(effort=effort) for effort in vividq.EFFORTS} == {"numba"}


@pytest.mark.parametrize(
    ("failure", "words"), [(MemoryError(), "memory"), (RuntimeError("lost\nmore"), "(lost).")]
)
def test_a_gpu_that_fails_midway_is_reported(monkeypatch, tmp_path, capsys, failure, words):
    class Failing(EmulatedCupy):
        def empty(self, shape, dtype):
            if dtype is np.float64 and np.ravel(shape)[0] > 50:  # The scores of a batch of moves.
                raise failure
            return super().empty(shape, dtype)

    monkeypatch.setitem(sys.modules, "cupy", Failing(threads=1))
    vividq.solve(PICTURE, effort="fast").save(tmp_path / "a.png")
    assert main(["solve", str(tmp_path / "a.png"), "-o", str(tmp_path / "out"), "--backend", "cupy"]) == 1
    assert words in capsys.readouterr().err


def test_without_cupy_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(BackendError, match="cupy-cuda12x"):
        vividq.solve(PICTURE, backend="cupy")


def test_the_real_cupy_without_a_device_gives_one_sentence():
    if pytest.importorskip("cupy").cuda.is_available():
        pytest.skip("there is a GPU")
    with pytest.raises(
        BackendError, match=r"^The cupy back end needs a working NVIDIA GPU and driver \(cuda.*\)\.$"
    ):
        vividq.warm_up("cupy")
    assert vividq.warm_up() == "numba"


def test_nothing_touches_cupy_unless_asked():
    script = "import sys, vividq; vividq.warm_up(); sys.exit('cupy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=reference.ROOT)


def test_the_gpu_benchmark_prints_its_table(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cupy", EmulatedCupy(threads=1))
    assert gpu.compare(PICTURE, [("MSE", 4, reference.MSE)], batch=8, seconds=0, effort="normal")
    assert capsys.readouterr().out.splitlines()[-1].startswith("| MSE, K=4 | ")


@pytest.mark.parametrize(
    "message",
    [
        'Failure finding "libnvrtc.so"',
        "Failed to find CUDA headers. Please install CUDA toolkit headers.",
        "Failed to auto-detect CUDA root directory. Please specify `CUDA_PATH`.",
    ],
)
def test_without_the_toolkit_the_error_says_what_to_install(monkeypatch, message):
    def missing(**_):
        raise RuntimeError(message)

    monkeypatch.setattr(cupy := EmulatedCupy(), "RawModule", missing)
    with pytest.raises(BackendError, match=r"needs the CUDA toolkit: .*\[ctk\]"):
        cupy.open()


def test_a_cupy_that_has_no_folder_to_write_to_gives_a_sentence(monkeypatch, tmp_path):
    (tmp_path / "cupy.py").write_text("raise PermissionError(13, 'Permission denied', '/home/.cupy')")
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(BackendError, match="CUPY_CACHE_DIR"):
        vividq.warm_up("cupy")
