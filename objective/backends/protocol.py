"""The interface between the search and the code that does its arithmetic."""

from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple, Protocol, TypeVar

import numpy as np

from vividq.objective.arrays import (
    Centers,
    Colors,
    Flags,
    Floats,
    Indices,
    Integers,
    Labels,
    Pixels,
    Points,
    Singles,
    Sums,
)
from vividq.objective.histogram import Histogram, Level
from vividq.objective.terms import Terms

Outcome = TypeVar("Outcome")


class BackendError(RuntimeError):
    """A back end cannot run here. The message is one sentence that says why."""


class Relaxation(NamedTuple):
    """How far Lloyd's steps are taken from each candidate palette."""

    steps: int  # The most assignments.
    tolerance: float  # A centre stays put, sparing its cells, unless moving gains this much score.
    patience: float  # Give up when this many more steps like the last would not reach the threshold.
    momentum: float  # Centres overshoot by this share of their last step, since Lloyd's steps creep.


EVALUATION = Relaxation(steps=1, tolerance=0.0, patience=1.0, momentum=0.0)


class Relaxed(NamedTuple):
    """What became of a batch of candidate palettes."""

    centers: Annotated[Centers, "batch, colors, dims"]  # The centres that drew the last assignment.
    sums: Annotated[Sums, "batch, colors, dims + 1"]  # Its clusters.
    scores: Annotated[Floats, "batch"]  # Those clusters' score under their own best centres.


def unreached(palettes: Centers) -> Relaxed:
    """Return the outcome of a batch before any of it has been evaluated, for a back end to fill in."""
    batch, colors, dims = palettes.shape
    return Relaxed(palettes.copy(), np.zeros((batch, colors, dims + 1), np.int64), np.full(batch, np.inf))


class Partition(Protocol):
    """One histogram level, assigned to a base palette and held in the back end's own memory."""

    def adopt(self, centers: Centers) -> Sums:
        """Make `centers` the base palette and return its clusters' sums."""

    def labels(self) -> Labels | Indices:
        """Return each cell's cluster under the base palette."""

    def relax(self, palettes: Centers, thresholds: Floats, relaxation: Relaxation, halt: Flags) -> Relaxed:
        """Run Lloyd's steps from each of `palettes`, starting from the base palette's assignment.

        Another thread may set ``halt[0]`` to end the call early. Palettes not reached score infinity.
        """


class Backend(Protocol):
    """The passes over a picture. `pixels` is always a contiguous uint8 array of (pixels, dims)."""

    name: str
    capacity: int  # The palettes that it takes to keep it busy. Starts run together until they offer as many.

    def run_starts(self, starts: Sequence[Callable[[], Outcome]]) -> list[Outcome]:
        """Call functions that each work on a partition of their own, of one level under the same terms."""

    def histogram(self, pixels: Pixels) -> Histogram:
        """Count the distinct colours."""

    def partition(self, level: Level, terms: Terms, centers: Centers) -> Partition:
        """Load a histogram level and assign it to `centers`."""

    def label(self, pixels: Points, planes: Singles) -> Labels:
        """Return the uint16 index of each pixel's best column of `planes`, the first among equals."""

    def paint(self, pixels: Pixels, palette: Colors, labels: Labels) -> tuple[Pixels, Integers, int]:
        """Return the painted pixels, the count of each label and the summed squared error."""
