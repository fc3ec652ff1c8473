"""Writing only what changed: the box in which a frame differs from the canvas, and how to fill it."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import deflate
import numpy as np

from vividq.io_utils.pictures.indexed import Indexed
from vividq.objective.arrays import Flags, Labels

Box = tuple[slice, slice]

# Transparency hides a busy background, but breaks up what is flat or repeats. So a run of unchanged pixels
# is left out if it has at least this many changes of colour: never, always, or if more or less busy.
MIN_EDGES = (math.inf, 0, 2, 5)
MIN_UNCHANGED = 0.02  # Below this share of a subframe, none is left out.
# Fillings are tried on bands of rows: on enough to hold about this many runs of colour, or on a seventh.
TRIAL_RUNS, TRIAL_ROWS, MAX_STRIDE = 2**12, 8, 7
ROUGH_LEVEL = 5  # Of libdeflate's.


class Subframe(NamedTuple):
    """A frame's labels within a box, and which of them the canvas does not show yet."""

    left: int
    top: int
    labels: Labels
    changed: Flags

    @classmethod
    def of(cls, frame: Labels, changed: Flags, box: Box) -> "Subframe":
        """Cut a box out of a frame."""
        return cls(box[1].start, box[0].start, frame[box], changed[box])

    def fillings(self, transparent: int, size_of: Callable[[Labels], float]) -> Iterator[Labels]:
        """Yield labels that draw the same, with some unchanged pixels `transparent`, smallest first."""
        ways = list(MIN_EDGES)
        if np.count_nonzero(self.changed) < (1 - MIN_UNCHANGED) * self.changed.size:
            runs = np.count_nonzero(_edges(self.labels))
            stride = np.clip(runs // TRIAL_RUNS, 1, MAX_STRIDE)
            rows = np.arange(len(self.labels)) // TRIAL_ROWS % stride == 0
            trial = self._replace(labels=self.labels[rows], changed=self.changed[rows])
            ways.sort(key=lambda way: size_of(trial._filled(transparent, way)))
        return (self._filled(transparent, way) for way in ways)

    def _filled(self, transparent: int, least_edges: float) -> Labels:
        if least_edges == math.inf:
            return self.labels
        drawn = self.changed
        if least_edges:
            starts = np.flatnonzero(_edges(drawn))
            quiet = np.add.reduceat(_edges(self.labels), starts, dtype=np.int32) < least_edges
            drawn = drawn | quiet.repeat(np.diff(starts, append=drawn.size)).reshape(drawn.shape)
        return np.where(drawn, self.labels, self.labels.dtype.type(transparent))


def overlays(picture: Indexed, grid: int = 1) -> Iterator[tuple[Subframe, bool]]:
    """Yield each frame of an APNG or a WebP as a filled subframe, and whether to blend it or paste it.

    Its corner is on a `grid` of pixels. Only the palette's transparent entry can stand for unchanged pixels.
    """
    frames, transparent, soft = (
        picture.frames,
        picture.transparent_index,
        picture.with_transparent_entry().palette[:, 3] < 255,
    )
    yield Subframe(0, 0, frames[0], np.ones(frames[0].shape, bool)), False
    for before, frame in itertools.pairwise(frames):
        changed = before != frame
        subframe = Subframe.of(frame, changed, box_around(changed, grid))
        if (
            transparent is None or soft[subframe.labels[subframe.changed]].any()
        ):  # Those would mix with the canvas.
            yield subframe, False
            continue
        labels = next(subframe.fillings(transparent, rough_size))
        if np.array_equal(labels, subframe.labels):
            yield subframe, False
        else:
            yield (
                subframe._replace(labels=np.where(soft[labels], labels.dtype.type(transparent), labels)),
                True,
            )


def rough_size(labels: Labels) -> int:
    """Return the bytes that labels take when deflated quickly, which ranks them as a PNG or a WebP would."""
    return len(deflate.deflate_compress(labels.astype(np.uint8).ravel(), ROUGH_LEVEL))


def box_around(mask: Flags, grid: int = 1) -> Box:
    """Return the least box that holds a mask. An empty one gets a pixel, so that a repeat stays a frame."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return slice(0, 1), slice(0, 1)
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    top, left = int(rows[0]) // grid * grid, int(columns[0]) // grid * grid
    return slice(top, rows[-1] + 1), slice(left, columns[-1] + 1)


def _edges(values: Labels | Flags) -> Flags:
    flat = values.ravel()
    return np.concatenate([[True], flat[1:] != flat[:-1]])
