"""The GPU back end. Levels and their assignments live on the card; passes over pixels stay on the host."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from vividq.objective.arrays import (
    Centers,
    Colors,
    Flags,
    Floats,
    Integers,
    Labels,
    Pixels,
    Points,
    Singles,
    Sums,
)
from vividq.objective.backends.cuda.device import Device, device_errors
from vividq.objective.backends.cuda.in_step import InStep
from vividq.objective.backends.cuda.launches import (
    MAX_THREADS,
    MIN_THREADS,
    Answer,
    Base,
    DeviceLevel,
    Job,
)
from vividq.objective.backends.protocol import EVALUATION, Backend, Outcome, Relaxation, Relaxed
from vividq.objective.histogram import Histogram, Level
from vividq.objective.terms import MSE_WEIGHTS, Terms

WAVES = 2  # Of blocks, to fill the card. Most moves are given up early, and others should take their place.


class CupyPartition:
    """One start's assignment of a level."""

    def __init__(self, in_step: InStep, level: DeviceLevel, terms: Terms, centers: Centers) -> None:
        self.in_step, self.level, self.terms = in_step, level, terms
        self.base = level.assign(centers, terms.pull)
        self.last: Answer | None = None

    def adopt(self, centers: Centers) -> Sums:
        """Make `centers` the base palette and return its clusters' sums."""
        if not self._adopt_relaxed(centers):
            self.relax(centers[None], np.zeros(1), EVALUATION, np.zeros(1, bool))
            self._adopt_relaxed(centers)
        return self.base.sums

    @device_errors()
    def _adopt_relaxed(self, centers: Centers) -> bool:
        """Adopt `centers` without a launch, if they came out of the last one."""
        if self.last is None or (labels := self.last.labels) is None:
            return False
        relaxed = self.last.relaxed
        if not (same := (relaxed.centers == centers).all(axis=(1, 2)) & (relaxed.scores < np.inf)).any():
            return False
        row = int(same.argmax())
        with labels.device:  # The current card is a setting of each thread.
            self.base = Base(centers.copy(), relaxed.sums[row], labels[row].copy())
        return True

    @device_errors()
    def labels(self) -> Labels:
        """Return each cell's cluster under the base palette."""
        return np.asarray(self.base.labels.get()[: self.level.cells])

    def relax(self, palettes: Centers, thresholds: Floats, relaxation: Relaxation, halt: Flags) -> Relaxed:
        """Run Lloyd's steps from all palettes at once."""
        job = Job(self.level, self.terms, self.base, palettes, thresholds, relaxation, halt)
        self.last = None  # Its memory is free for the launch.
        self.last = self.in_step.ask(job)
        return self.last.relaxed


class CupyBackend:
    """Partitions on the GPU, beside a `host` back end for the pixels."""

    name = "cupy"

    def __init__(self, host: Backend, dims: int) -> None:
        """Start the GPU and compile the kernels by trying them on one pixel, or raise BackendError."""
        self.host, self.device, self.in_step = host, Device(), InStep()
        self.capacity = WAVES * self.device.multiprocessors * MAX_THREADS // MIN_THREADS
        self.levels: WeakKeyDictionary[Level, DeviceLevel] = WeakKeyDictionary()
        histogram = Histogram.of(np.zeros(1, int), np.zeros((1, dims), np.uint8), np.ones(1, np.int64))
        center = np.zeros((1, dims))
        self.partition(histogram.finest, histogram.terms(MSE_WEIGHTS, 1), center).adopt(center)

    def run_starts(self, starts: Sequence[Callable[[], Outcome]]) -> list[Outcome]:
        """Call the functions in step, so that their batches share launches."""
        return self.in_step.run(starts)

    def histogram(self, pixels: Pixels) -> Histogram:
        """Count the distinct colours, on the host."""
        return self.host.histogram(pixels)

    def partition(self, level: Level, terms: Terms, centers: Centers) -> CupyPartition:
        """Assign a level to `centers`. It stays on the card for as long as its histogram lives."""
        if level not in self.levels:
            self.levels[level] = DeviceLevel(self.device, level)
        return CupyPartition(self.in_step, self.levels[level], terms, centers)

    def label(self, pixels: Points, planes: Singles) -> Labels:
        """Return the index of each pixel's best column of `planes`, on the host."""
        return self.host.label(pixels, planes)

    def paint(self, pixels: Pixels, palette: Colors, labels: Labels) -> tuple[Pixels, Integers, int]:
        """Paint and score the pixels on the host, so that no reported score rests on the device."""
        return self.host.paint(pixels, palette, labels)
