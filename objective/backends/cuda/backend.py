"""The GPU back end. Levels and their assignments live on the device; passes over pixels stay on the host."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from vividq.objective.backends.protocol import (
    EVALUATION,
    Backend,
    BackendError,
    Relaxation,
    Relaxed,
    unreached,
)
from vividq.objective.histogram import Histogram, Level
from vividq.objective.terms import MSE_WEIGHTS, Array, Terms, assignment_planes

DeviceArray: TypeAlias = Any
RawModule: TypeAlias = Any

TILE = 32  # As in kernels.cu.
BLOCK_THREADS = 256  # Four such blocks fill one of a T4's multiprocessors.
LONE_BLOCK_THREADS = 1024  # For a single palette, which has a multiprocessor to itself.
SCRATCH_BYTES = 1 << 28  # For all blocks together. Past that, a block takes several palettes in turn.


def kernel_source() -> str:
    """Return the CUDA source of the kernels."""
    return (files(__package__) / "kernels.cu").read_text("utf-8")


@cache
def _kernels(cupy: ModuleType, dims: int) -> RawModule:
    return cupy.RawModule(code=kernel_source(), options=("--std=c++17", f"-DDIMS={dims}"))


@contextmanager
def _device_errors() -> Iterator[None]:
    """Turn whatever the driver, the compiler or the allocator raises into one sentence."""
    try:
        yield
    except MemoryError as error:
        raise BackendError(
            "The GPU has too little free memory; free some, or use the numba back end."
        ) from error
    except Exception as error:  # CuPy's errors have no common base.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        need = (
            "CUDA's compiler, which CuPy's [ctk] extra installs"
            if "nvrtc" in cause.lower()
            else "a working NVIDIA GPU and driver"
        )
        raise BackendError(f"The cupy back end needs {need} ({cause}).") from error


class CupyPartition:
    """A histogram level in tiles, and its assignment, in device memory."""

    @_device_errors()
    def __init__(self, backend: "CupyBackend", level: Level, terms: Terms, centers: Array) -> None:
        self.cupy, self.terms = backend.cupy, terms
        self.cells, (self.colors, self.dims) = len(level), centers.shape
        self.tiles = -(-self.cells // TILE)
        totals, planes = (
            self._upload(level.totals, np.int64),
            self._upload(assignment_planes(centers, terms.pull).T, np.float32),
        )
        points = self.cupy.empty((self.tiles, self.dims, TILE), np.float32)
        boxes = self.cupy.empty((self.tiles, 2, self.dims), np.float32)
        labels = self.cupy.empty(self.tiles * TILE, np.uint16)
        sums = self.cupy.zeros((self.colors, self.dims + 1), np.int64)
        grid = -(-self.cells // BLOCK_THREADS), BLOCK_THREADS
        self._launch("load_level", *grid, totals, self.cells, planes, self.colors, points, labels, sums)
        self._launch("enclose_tiles", grid[0] // 8 + 1, BLOCK_THREADS, points, self.tiles, boxes)
        self.level = totals, points, boxes, self.cells, self.colors
        self.base = self._upload(centers, np.float64), planes, labels, sums

    def _upload(self, array: Array, dtype: type) -> DeviceArray:
        return self.cupy.asarray(np.ascontiguousarray(array, dtype))

    def _launch(self, kernel: str, blocks: int, threads: int, *arguments: object) -> None:
        """Start a kernel. CuPy would pass a Python int as 64 bits, whatever the kernel expects."""
        typed = [
            np.int32(a) if isinstance(a, int) else np.float64(a) if isinstance(a, float) else a
            for a in arguments
        ]
        _kernels(self.cupy, self.dims).get_function(kernel)((blocks,), (threads,), tuple(typed))

    def _relax(self, palettes: Array, thresholds: Array, how: Relaxation) -> tuple[DeviceArray, ...]:
        """Relax a batch in one launch. Return its centres, sums and scores, and blocks' labels and planes."""
        batch, colors, dims = palettes.shape
        rows = [
            (self.tiles * TILE, np.uint16),  # Labels.
            (3 * colors * (dims + 1), np.float32),  # Planes, and the old and new ones of moved centres.
            (self.tiles, np.int32),  # Dirty tiles.
            (colors * (2 * dims + 1), np.float64),  # Distances to corners, and two steps' targets.
        ]
        blocks = min(batch, SCRATCH_BYTES // sum(size * np.dtype(kind).itemsize for size, kind in rows) + 1)
        scratch = [self.cupy.empty((blocks, size), kind) for size, kind in rows]
        sums, scores = (
            self.cupy.empty((batch, colors, dims + 1), np.int64),
            self.cupy.empty(batch, np.float64),
        )
        out = self._upload(palettes, np.float64), sums, scores
        settings = (
            *map(float, self.terms[:-1]),
            len(self.terms.fixed),
            how.steps,
            *map(float, how[1:]),
            batch,
            self._upload(thresholds, np.float64),
        )
        threads = BLOCK_THREADS if batch > 1 else LONE_BLOCK_THREADS
        self._launch("relax_batch", blocks, threads, *self.level, *self.base, *settings, *out, *scratch)
        return *out, *scratch[:2]

    @_device_errors()
    def adopt(self, centers: Array) -> Array:
        """Make `centers` the base palette and return its clusters' sums."""
        on_device, sums, _, labels, planes = self._relax(centers[None], np.zeros(1), EVALUATION)
        self.base = on_device, planes, labels, sums
        return np.asarray(sums.get()[0])

    @_device_errors()
    def labels(self) -> Array:
        """Return each cell's cluster under the base palette."""
        return np.ravel(self.base[2].get())[: self.cells]

    @_device_errors()
    def relax(self, palettes: Array, thresholds: Array, relaxation: Relaxation, halt: Array) -> Relaxed:
        """Run Lloyd's steps from all palettes at once. A launch cannot be halted once it has begun."""
        if halt[0]:
            return unreached(palettes)
        return Relaxed(*(array.get() for array in self._relax(palettes, thresholds, relaxation)[:3]))


class CupyBackend:
    """Partitions on the GPU, beside a `host` back end for the pixels."""

    name = "cupy"
    breadth = (
        8  # That makes the `best` effort's batches 448 and 768 palettes: several for each multiprocessor.
    )

    def __init__(self, host: Backend, dims: int) -> None:
        """Start the GPU and compile the kernels by trying them on one pixel, or raise BackendError."""
        try:
            import cupy
        except ImportError as error:
            advice = "`pip install 'cupy-cuda12x[ctk]'`, or cupy-cuda13x for CUDA 13"
            raise BackendError(f"The cupy back end needs a working CuPy: {advice}.") from error
        self.cupy, self.host = cupy, host
        histogram, center = (
            Histogram.of(np.zeros(1), np.zeros((1, dims), np.uint8), np.ones(1, np.int64)),
            np.zeros((1, dims)),
        )
        self.partition(histogram.finest, histogram.terms(MSE_WEIGHTS, 1), center).adopt(center)

    def histogram(self, pixels: Array) -> Histogram:
        """Count the distinct colours, on the host."""
        return self.host.histogram(pixels)

    def partition(self, level: Level, terms: Terms, centers: Array) -> CupyPartition:
        """Send a histogram level to the device and assign it to `centers`."""
        return CupyPartition(self, level, terms, centers)

    def label(self, pixels: Array, planes: Array) -> Array:
        """Return the index of each pixel's best column of `planes`, on the host."""
        return self.host.label(pixels, planes)

    def paint(self, pixels: Array, palette: Array, labels: Array) -> tuple[Array, Array, int]:
        """Paint and score the pixels on the host, so that no reported score rests on the device."""
        return self.host.paint(pixels, palette, labels)
