"""All that can be shown of the GPU back end without a GPU."""

import subprocess
import sys

import numpy as np
import pytest

import vividq
from tests import gpu, reference
from tests.objective.backends.emulation.cupy import EmulatedCupy, checked_arrays
from tests.objective.backends.test_backend_contract import RUNNING, Case
from vividq.commands import main
from vividq.objective.backends.cuda import backend as cupy_backend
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
    program = nvrtc.createProgram(cupy_backend.kernel_source(), "kernels.cu", [], [])
    nvrtc.compileProgram(program, ["--std=c++17", f"-DDIMS={dims}", f"--gpu-architecture={architecture}"])
    assert not nvrtc.getProgramLog(program).strip("\0")
    assert all(name in nvrtc.getCUBIN(program) for name in (b"load_level", b"enclose_tiles", b"relax_batch"))


@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
@pytest.mark.parametrize(
    "problem", [{}, {"seed": 4, "colors": 1100, "weights": reference.MSE, "pixels": 1500}]
)
def test_the_kernels_run_clean_under_sanitizers_and_match_numba(monkeypatch, sanitizer, problem):
    monkeypatch.setattr(
        cupy_backend, "SCRATCH_BYTES", 0 if problem else 1 << 28
    )  # One block for all, or one each.
    emulated = relax_some(EmulatedCupy(40, sanitizer).open(), **problem)
    assert emulated.scores == pytest.approx(
        relax_some(EmulatedCupy().open("numba"), **problem).scores, rel=1e-6
    )


@pytest.mark.parametrize(
    ("sanitizer", "right", "wrong"),
    [
        ("thread", "__syncthreads(); // Rivals are complete.", ""),
        ("thread", "atomicAdd(moved, 2)", "((*moved += 2) - 2)"),
        ("address", "min(cell, cells - 1)", "cell"),
    ],
)
def test_the_sanitizers_catch_a_planted_fault(sanitizer, right, wrong):
    assert right in cupy_backend.kernel_source()
    with pytest.raises(BackendError, match="Sanitizer"):
        relax_some(EmulatedCupy(40, sanitizer, lambda code: code.replace(right, wrong)).open())


@pytest.mark.parametrize("wrong", [7, np.int64(7), np.zeros(1, np.int32)])
def test_an_argument_of_the_wrong_type_is_caught(wrong):
    floats = EmulatedCupy().zeros(1, np.float32)
    checked_arrays(cupy_backend.kernel_source(), "enclose_tiles", (floats, np.int32(7), floats))
    with pytest.raises(AssertionError, match="int tiles"):
        checked_arrays(cupy_backend.kernel_source(), "enclose_tiles", (floats, wrong, floats))


def test_a_whole_solve_uses_wide_batches_and_is_as_good_as_the_cpus(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := EmulatedCupy(threads=1))
    result = vividq.solve(PICTURE, colors=12, effort="normal", backend="cupy")
    assert (result.backend, reference.count_colors(result.image)) == ("cupy", 12)
    assert max(cupy.batches) > 100
    assert result.score.total == pytest.approx(reference.score(PICTURE, result.image))
    assert result.score.total <= vividq.solve(PICTURE, colors=12, backend="numba").score.total + 0.25


def test_auto_takes_the_gpu_for_best_effort_only(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", EmulatedCupy())
    assert [vividq.warm_up(effort=effort) for effort in vividq.EFFORTS] == ["numba", "numba", "cupy"]


@pytest.mark.parametrize(
    ("failure", "words"), [(MemoryError(), "memory"), (RuntimeError("lost\nmore"), "(lost).")]
)
def test_a_gpu_that_fails_midway_is_left_by_auto_and_reported_otherwise(
    monkeypatch, tmp_path, capsys, failure, words
):
    class Failing(EmulatedCupy):
        def empty(self, shape, dtype):
            if shape == 448:  # The scores of the first wide batch.
                raise failure
            return super().empty(shape, dtype)

    monkeypatch.setitem(sys.modules, "cupy", Failing(threads=1))
    result = vividq.solve(PICTURE, colors=5)
    assert result.backend == "numba"
    assert np.array_equal(result.image, vividq.solve(PICTURE, colors=5, backend="numba").image)
    result.save(tmp_path / "a.png")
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


def test_importing_and_short_jobs_never_touch_cupy():
    script = "import sys, vividq; vividq.warm_up(effort='normal'); sys.exit('cupy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=reference.ROOT)


def test_the_gpu_benchmark_prints_its_table(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cupy", EmulatedCupy(threads=1))
    assert gpu.compare(PICTURE, [("MSE", 4, reference.MSE)], batch=8, seconds=0, effort="normal")
    assert capsys.readouterr().out.splitlines()[-1].startswith("| MSE, K=4 | ")


def test_without_nvrtc_the_error_says_what_to_install(monkeypatch):
    def missing(**_):
        raise RuntimeError('Failure finding "libnvrtc.so"')

    monkeypatch.setattr(cupy := EmulatedCupy(), "RawModule", missing)
    with pytest.raises(BackendError, match=r"\[ctk\]"):
        cupy.open()
