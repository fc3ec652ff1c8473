"""Choosing a back end. A compiler is imported only here, and only once it has been chosen."""

import os
from collections.abc import Callable
from importlib.util import find_spec

from objective.backend import Backend
from objective.numpy_backend import NumpyBackend

BACKENDS = ("auto", "numpy", "numba")
MOST_THREADS = 8  # By default. A round's batch is too small to keep more of them busy.


class BackendError(RuntimeError):
    """The back end that was asked for cannot run here."""


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_backend(
    name: str, threads: int | None = None, dims: int = 3, on_compile: Callable[[], object] | None = None
) -> Backend:
    """Return a back end with its kernels loaded. `on_compile` is called first if they must be compiled."""
    if name not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(BACKENDS)}, not {name!r}")
    if name == "numpy" or (name == "auto" and not find_spec("numba")):
        return NumpyBackend()
    try:
        from objective.numba_backend import NumbaBackend, load_kernels
    except ImportError as error:
        raise BackendError(f"The numba back end needs a working `pip install numba` ({error}).") from error
    load_kernels(dims, on_compile)
    return NumbaBackend(threads or min(_usable_cores(), MOST_THREADS))
