"""Labeling the frames of a clip with one palette, dithered or not. A still picture is one frame."""

from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import NamedTuple

import numpy as np

from vividq.heuristics.labeling.labeler import Labeler, Labeling
from vividq.objective.backends.protocol import BackendError
from vividq.objective.terms import Array

DITHERS = ("floyd-steinberg", "atkinson", "ordered")


class Dither(NamedTuple):
    """How entries are mixed."""

    method: str
    strength: float = 1.0  # The share of the error that is made up for.
    linear: bool = False  # Whether light is mixed, and not the levels that encode it.


def paint_frames(
    frames: Iterable[Array], labeler: Labeler, dither: Dither | None, found: Labeling | None = None
) -> Iterator[Labeling]:
    """Paint each frame. `found` is the undithered labeling of a lone one, if a search has made it."""
    if not (dither and dither.strength):
        for frame in frames:
            pixels = frame.reshape(-1, frame.shape[2])
            yield found or labeler.paint(pixels, labeler.label(pixels))
    elif found:
        ((pixels, labels),) = _dithered(frames, labeler, dither, found)
        yield _with_every_entry(pixels, labels, labeler, found)
    else:
        yield from starmap(labeler.paint, _dithered(frames, labeler, dither, None))


def _dithered(
    frames: Iterable[Array], labeler: Labeler, dither: Dither, found: Labeling | None
) -> Iterator[tuple[Array, Array]]:
    """Yield each frame's pixels and labels. A pixel as in the last frame, or the first, keeps its label.

    So what is still stays still, and a background that was covered for a while comes back as it was.
    """
    try:
        from vividq.heuristics.labeling.dithering import Ditherer
    except ImportError as error:
        raise BackendError(f"Dithering needs a working `pip install numba` ({error}).") from error
    ditherer = Ditherer(labeler, *dither)
    earlier: list[tuple[Array, Array]] = []
    for frame in frames:
        pixels = frame.reshape(-1, frame.shape[2])
        labels, held = found.labels.copy() if found else labeler.label(pixels), np.zeros(len(pixels), bool)
        for old_pixels, old_labels in earlier:
            same = np.logical_and.reduce([*(old_pixels == pixels).T])
            np.copyto(labels, old_labels, where=same)
            held |= same
        ditherer.mix(frame, labels, held)
        earlier[1:] = [(pixels, labels)]
        yield pixels, labels


def _with_every_entry(pixels: Array, labels: Array, labeler: Labeler, found: Labeling) -> Labeling:
    """Paint, but give one of its pixels back to each entry that the search used and dithering did not."""
    while True:
        labeling = labeler.paint(pixels, labels)
        if not (lost := (found.counts > 0) & (labeling.counts == 0)).any():
            return labeling
        places = np.flatnonzero(lost[found.labels])
        entries, firsts = np.unique(found.labels[places], return_index=True)
        labels[places[firsts]] = entries
