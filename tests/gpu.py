"""Test and time the CuPy back end on a real GPU: ``python -m tests.gpu``.

It needs only NumPy, Pillow, CuPy, pytest and the `kernels` extra, and makes its own pictures.
"""

import sys
import time

import numpy as np
import pytest

import vividq
from tests import reference
from vividq.heuristics.palette.center_problem import CenterProblem
from vividq.objective.backends.choice import open_backend

JOBS = [("contest", 37, reference.CONTEST), ("MSE", 37, reference.MSE), ("MSE", 256, reference.MSE)]


def palettes_a_second(backend, image, start, weights, batch, seconds):
    """Relax the search's own moves on the `best` effort's first level. Only the back end is timed."""
    pixels, rng = image.reshape(-1, 3), np.random.default_rng(0)
    histogram = backend.histogram(pixels)
    terms = histogram.terms(weights, len(start))
    level = histogram.level(int(12_000 * (len(start) / 37) ** 0.5))
    partition = backend.partition(level, terms, start)
    problem = CenterProblem(partition, level, terms, start, 30, vividq.MOVES, rng, np.zeros(1, bool))
    job = problem.propose(batch, rng), np.full(batch, problem.score), problem.relaxation, problem.halt
    partition.relax(*job)
    started, launches = time.perf_counter(), 0
    while not launches or time.perf_counter() < started + seconds:
        partition.relax(*job)
        launches += 1
    return launches * batch / (time.perf_counter() - started), problem.score


def compare(image, jobs=JOBS, batch=400, seconds=1.0, effort="best"):
    """Print the GPU beside two Numba threads, and return whether its scores are right."""
    heading = "| Job | Palettes/s, Numba | CuPy | Ratio | Solve, Numba | CuPy | Ratio (target 3) |"
    print(f"{heading}\n{'|---' * 7}|")
    right = True
    for name, colors, weights in jobs:
        options = {"colors": colors, "weights": weights, "effort": effort, "threads": 2}
        cpu, gpu = (vividq.solve(image, backend=backend, **options) for backend in ("numba", "cupy"))
        (slow, expected), (fast, score) = (
            palettes_a_second(
                open_backend(backend, 2), image, cpu.palette.astype(float), weights, batch, seconds
            )
            for backend in ("numba", "cupy")
        )
        right &= abs(score - expected) <= 1e-7 * expected and gpu.score.total <= cpu.score.total + 0.25
        solves = " | ".join(f"{result.score.total:.2f} in {result.seconds:.1f} s" for result in (cpu, gpu))
        rates = f"{slow:,.0f} | {fast:,.0f} | {fast / slow:.1f}"
        print(f"| {name}, K={colors} | {rates} | {solves} | {cpu.seconds / gpu.seconds:.1f} |", flush=True)
    return right


def longest_wait(image, codewords=1024, limit=3):
    """Return the seconds by which a time limit is overrun where one palette's steps take longest."""
    options = {"block": (4, 4), "effort": "best", "backend": "cupy"}
    vividq.vq_encode(image[:8, :8], 2, **options)  # Compiles the kernels.
    started = time.perf_counter()
    vividq.vq_encode(image, codewords, time_limit=limit, **options)
    return time.perf_counter() - started - limit


def run_contract_tests(backend):
    folder = reference.ROOT / "tests" / "objective" / "backends"
    return pytest.main(
        ["-q", f"--confcutdir={folder}", "-k", backend, str(folder / "test_backend_contract.py")]
    )


def main():
    try:
        runtime = open_backend("cupy").device.cupy.cuda.runtime
    except vividq.BackendError as error:
        return str(error)
    failed = run_contract_tests("cupy")
    print(runtime.getDeviceProperties(runtime.getDevice())["name"].decode())
    print(f"vq, 1,024 blocks of 4×4: {longest_wait(reference.picture(0, 2048)):.2f} s past its time limit")
    return failed or (0 if compare(reference.picture(0, 512)) else "The GPU's scores are off.")


if __name__ == "__main__":
    sys.exit(main())
