"""A histogram level on the card, and the launches that relax the palettes of several starts on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Centers, Flags, Floats, Indices, Sums
from vividq.objective.backends.cuda.device import Device, DeviceArray, device_errors
from vividq.objective.backends.protocol import Relaxation, Relaxed
from vividq.objective.histogram import Level
from vividq.objective.terms import Terms, assignment_planes

TILE, FINISHED = 32, -1  # As in kernels.cu.
MAX_THREADS = 1024  # Of a block. The kernel's registers let a multiprocessor hold as many.
MIN_THREADS = 256  # Of a block. Smaller ones would spend more of their time at barriers.
LAUNCH_CYCLES = 200_000_000  # A launch pauses after these: a fifth of a second at 1 GHz.
SCRATCH_BYTES = 1 << 29  # For one launch. A batch that needs more is split.


class Base(NamedTuple):
    """A palette and the clusters that it draws. Only the labels are large enough to stay on the card."""

    centers: Centers
    sums: Sums
    labels: DeviceArray


class Job(NamedTuple):
    """One start's batch of palettes to relax."""

    level: "DeviceLevel"
    terms: Terms
    base: Base
    palettes: Centers
    thresholds: Floats
    how: Relaxation
    halt: Flags


class Answer(NamedTuple):
    """What became of a job."""

    relaxed: Relaxed
    labels: DeviceArray | None  # A row for each palette, unless they were too many to keep.


class DeviceLevel:
    """A level's cells, in tiles, in the card's memory."""

    @device_errors()
    def __init__(self, device: Device, level: Level) -> None:
        self.device, self.cells, self.tiles = device, len(level), -(-len(level) // TILE)
        self.dims = level.totals.shape[1] - 1
        self.totals = device.upload(level.totals, np.int64)
        self.points = device.cupy.empty((self.tiles, self.dims, TILE), np.float32)
        self.boxes = device.cupy.empty((self.tiles, 2, self.dims), np.float32)
        grid = self.tiles * self.dims // MIN_THREADS + 1, MIN_THREADS
        device.launch("load_level", self.dims, *grid, self.totals, self.cells, self.points, self.boxes)

    @device_errors()
    def assign(self, centers: Centers, pull: float) -> Base:
        """Assign every cell to one of `centers`."""
        device, colors = self.device, len(centers)
        planes = device.upload(assignment_planes(centers, pull).T, np.float32)
        labels = device.cupy.empty(self.tiles * TILE, np.uint16)
        sums = device.cupy.zeros((colors, self.dims + 1), np.int64)
        cells = self.totals, self.points, self.cells
        grid = self.cells // MIN_THREADS + 1, MIN_THREADS
        device.launch("assign_level", self.dims, *grid, *cells, planes, colors, labels, sums)
        return Base(centers.copy(), sums.get(), labels)

    def scratch(self, colors: int) -> list[tuple[int, type]]:
        """Return the length and type of each array that a palette needs while it is relaxed."""
        dims = self.dims
        return [
            (self.tiles * TILE, np.uint16),  # Labels.
            (3 * colors * (dims + 1), np.float32),  # Planes, and the old and new ones of moved centres.
            (self.tiles, np.int32),  # Dirty tiles.
            (colors * (2 * dims + 1), np.float64),  # Distances to corners, and two steps' targets.
        ]


@device_errors()
def relax_jobs(jobs: Sequence[Job]) -> list[Answer]:
    """Relax jobs that differ only in their bases, palettes, thresholds and tolerances."""
    level, (batch, colors, _) = jobs[0].level, jobs[0].palettes.shape
    device = level.device
    bases = (
        device.upload([job.base.centers for job in jobs], np.float64),
        device.cupy.stack([job.base.labels for job in jobs]),
        device.upload([job.base.sums for job in jobs], np.int64),
        device.upload([job.how.tolerance for job in jobs], np.float64),
    )
    palettes = np.concatenate([job.palettes for job in jobs])
    thresholds, owners = np.concatenate([job.thresholds for job in jobs]), np.arange(len(palettes)) // batch
    room = SCRATCH_BYTES // sum(size * np.dtype(kind).itemsize for size, kind in level.scratch(colors))
    room = max(room, len(jobs))  # Lone palettes always keep their labels, as they may be adopted.
    if len(palettes) <= room:
        relaxed, labels = _relax_part(jobs[0], bases, owners, palettes, thresholds)
    else:
        parts = [
            _relax_part(jobs[0], bases, owners[at], palettes[at], thresholds[at])[0]
            for at in _slices(len(palettes), room)
        ]
        relaxed, labels = Relaxed(*map(np.concatenate, zip(*parts, strict=True))), None
    return [
        Answer(Relaxed._make(array[rows] for array in relaxed), None if labels is None else labels[rows])
        for rows in _slices(len(palettes), batch)
    ]


def _slices(total: int, length: int) -> list[slice]:
    return [slice(start, start + length) for start in range(0, total, length)]


def _relax_part(
    job: Job, bases: tuple[DeviceArray, ...], owners: Indices, palettes: Centers, thresholds: Floats
) -> tuple[Relaxed, DeviceArray]:
    """Launch until every palette has been relaxed, or the job is halted. Return their labels too."""
    level, terms, how, (blocks, colors, dims) = job.level, job.terms, job.how, palettes.shape
    device, cupy = level.device, level.device.cupy
    resident = device.multiprocessors * MAX_THREADS
    threads = MAX_THREADS
    while threads > MIN_THREADS and blocks * threads > resident:
        threads //= 2
    waves = -(-blocks * threads // resident)  # Blocks that do not fit on the card wait their turn.
    centers, sums = device.upload(palettes, np.float64), cupy.zeros((blocks, colors, dims + 1), np.int64)
    scores, progress = cupy.empty(blocks, np.float64), cupy.zeros((blocks, 2), np.int32)
    scratch = [cupy.empty((blocks, size), kind) for size, kind in level.scratch(colors)]
    arguments = (
        *(level.totals, level.points, level.boxes, level.cells, colors),
        *(*map(float, terms[:-1]), len(terms.fixed)),
        *(how.steps, float(how.patience), float(how.momentum), LAUNCH_CYCLES // waves),
        *(*bases, device.upload(owners, np.int32), device.upload(thresholds, np.float64)),
        *(centers, sums, scores, progress, *scratch),
    )
    finished = np.zeros(blocks, bool)
    while not (finished.all() or job.halt[0]):
        device.launch("relax_batch", dims, blocks, threads, *arguments)
        finished = progress.get()[:, 0] == FINISHED
    return Relaxed(centers.get(), sums.get(), np.where(finished, scores.get(), np.inf)), scratch[0]
