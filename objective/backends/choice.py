"""Choosing a back end."""

import logging
import os
from functools import cache

from vividq.objective.backends.numba_backend import NumbaBackend
from vividq.objective.backends.numpy_backend import NumpyBackend
from vividq.objective.backends.protocol import Backend
from vividq.objective.kernels import library

BACKENDS = ("auto", "numpy", "numba", "cupy")
MAX_THREADS = 8  # By default. A round's batch is too small to keep more of them busy.
_KERNELS = ("pixels", "relax", "tiles")


def default_threads() -> int:
    """Return one thread for each core that this process may run on, up to `MAX_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_THREADS)


def open_backend(name: str, threads: int | None = None, dims: int = 3) -> Backend:
    """Return a back end with its kernels loaded for `dims` dimensions.

    ``"auto"`` stays on the CPU, as no card has yet been measured to beat it on a whole solve. It is NumPy
    where the source has been edited and nothing can compile it.
    """
    name = _automatic() if name == "auto" else name
    host = NumpyBackend() if name == "numpy" else _open_numba(threads)
    if name != "cupy":
        return host
    from vividq.objective.backends.cuda.backend import CupyBackend

    return CupyBackend(host, dims)


@cache
def _automatic() -> str:
    if library.can_load(*_KERNELS):
        return "numba"
    logging.getLogger(__name__).warning("%s Until then, the slower NumPy back end runs.", library.STALE)
    return "numpy"


def _open_numba(threads: int | None) -> Backend:
    library.load(*_KERNELS)
    return NumbaBackend(threads or default_threads())
