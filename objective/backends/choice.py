"""Choosing a back end. A compiler is imported only here, and only once it has been chosen."""

import os
from importlib.util import find_spec

from vividq.objective.backends.cuda.backend import CupyBackend
from vividq.objective.backends.numpy_backend import NumpyBackend
from vividq.objective.backends.protocol import Backend, BackendError

BACKENDS = ("auto", "numpy", "numba", "cupy")
MOST_THREADS = 8  # By default. A round's batch is too small to keep more of them busy.


def default_threads() -> int:
    """Return one thread for each core that this process may run on, up to `MOST_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_THREADS)


def open_backend(name: str, threads: int | None = None, dims: int = 3) -> Backend:
    """Return a back end with its kernels loaded for `dims` dimensions.

    ``"auto"`` stays on the CPU, as no card has yet been measured to beat it on a whole solve.
    """
    compiled = name == "numba" or (name != "numpy" and find_spec("numba") is not None)
    host = _open_numba(threads, dims) if compiled else NumpyBackend()
    return CupyBackend(host, dims) if name == "cupy" else host


def _open_numba(threads: int | None, dims: int) -> Backend:
    try:
        from vividq.objective.backends.cpu.backend import NumbaBackend, load_kernels
    except ImportError as error:
        raise BackendError(f"The numba back end needs a working `pip install numba` ({error}).") from error
    load_kernels(dims)
    return NumbaBackend(threads or default_threads())
