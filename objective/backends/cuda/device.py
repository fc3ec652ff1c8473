"""The card: its memory, its kernels and its failures."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from vividq.objective.backends.protocol import BackendError

DeviceArray: TypeAlias = Any
RawModule: TypeAlias = Any

INSTALL = "`pip install 'cupy-cuda12x[ctk]'`, or cupy-cuda13x for CUDA 13"
TOOLKIT_SIGNS = ("nvrtc", "cuda headers", "cuda root")  # What CuPy names when the toolkit is missing.


def kernel_source() -> str:
    """Return the CUDA source of the kernels."""
    return (files(__package__) / "kernels.cu").read_text("utf-8")


@cache
def _kernels(cupy: ModuleType, dims: int) -> RawModule:
    return cupy.RawModule(code=kernel_source(), options=("--std=c++17", f"-DDIMS={dims}"))


@contextmanager
def device_errors() -> Iterator[None]:
    """Turn whatever the driver, the compiler or the allocator raises into one sentence."""
    try:
        yield
    except MemoryError as error:
        raise BackendError(
            "The GPU has too little free memory; free some, or use the numba back end."
        ) from error
    except Exception as error:  # CuPy's errors have no common base.
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        need = (
            f"the CUDA toolkit: {INSTALL}"
            if any(sign in cause.lower() for sign in TOOLKIT_SIGNS)
            else "a working NVIDIA GPU and driver"
        )
        raise BackendError(f"The cupy back end needs {need} ({cause}).") from error


class Device:
    """The current card."""

    def __init__(self) -> None:
        try:
            import cupy
        except ImportError as error:
            raise BackendError(f"The cupy back end needs a working CuPy: {INSTALL}.") from error
        except OSError as error:
            raise BackendError(
                f"CuPy cannot start ({error}); set CUPY_CACHE_DIR to a writable folder."
            ) from error
        self.cupy = cupy
        with device_errors():
            self.multiprocessors: int = cupy.cuda.Device().attributes["MultiProcessorCount"]

    def upload(self, values: ArrayLike, dtype: type) -> DeviceArray:
        """Copy an array to the card."""
        return self.cupy.asarray(np.ascontiguousarray(values, dtype))

    def launch(self, kernel: str, dims: int, blocks: int, threads: int, *arguments: object) -> None:
        """Start a kernel. CuPy would pass a Python int as 64 bits, whatever the kernel expects."""
        typed = [
            np.int32(a) if isinstance(a, int) else np.float64(a) if isinstance(a, float) else a
            for a in arguments
        ]
        _kernels(self.cupy, dims).get_function(kernel)((blocks,), (threads,), tuple(typed))
