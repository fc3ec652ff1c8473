"""Labelling the frames of a clip with one palette, dithered or not. A still picture is one frame."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

import numpy as np

from vividq.heuristics.labeling.labeler import Labeler, Labeling
from vividq.objective.arrays import Flags, Labels, Pixels

DitherMethod = Literal["floyd-steinberg", "atkinson", "ordered", "blue-noise"]
DITHERS: tuple[DitherMethod, ...] = get_args(DitherMethod)


class Dither(NamedTuple):
    """How entries are mixed."""

    method: DitherMethod
    strength: float = 1.0  # The share of the error that is made up for.
    linear: bool = False  # Whether light is mixed, and not the levels that encode it.


def label_frames(
    frames: Iterable[Pixels],
    labeler: Labeler,
    dither: Dither | None,
    *,
    undithered: Labeling | None = None,
    use_every_entry: bool = False,
) -> Iterator[Labeling]:
    """Label each frame. `undithered` is the labeling of a lone one, if a search has made it.

    A dithered pixel that is as in the last frame, or the first, keeps its label. So what is still stays
    still, and a background that was covered comes back as it was. With `use_every_entry`, an entry that
    is some pixel's nearest, and that dithering has not used, gets one of those pixels.
    """
    if not (dither and dither.strength):
        for frame in frames:
            pixels = frame.reshape(-1, frame.shape[2])
            yield undithered or labeler.paint(pixels, labeler.label(pixels))
        return
    from vividq.heuristics.labeling.dithering import Ditherer

    ditherer, unused = Ditherer(labeler, *dither), np.full(len(labeler.palette), use_every_entry)
    earlier: list[tuple[Pixels, Labels]] = []
    for frame in frames:
        pixels = frame.reshape(-1, frame.shape[2])
        nearest = undithered.labels if undithered else labeler.label(pixels)
        labels, held = nearest.copy(), np.zeros(len(pixels), bool)
        for old_pixels, old_labels in earlier:
            same = np.logical_and.reduce([*(old_pixels == pixels).T])
            np.copyto(labels, old_labels, where=same)
            held |= same
        ditherer.mix(frame, labels, held)
        del held  # A byte for each pixel, which painting has no use for.
        labeling = labeler.paint(pixels, labels)
        while _restored(labels, nearest, unused & (labeling.counts == 0)):
            labeling = labeler.paint(pixels, labels)
        unused &= labeling.counts == 0
        earlier[1:] = [(pixels, labels)]
        yield labeling


def _restored(labels: Labels, nearest: Labels, unused: Flags) -> bool:
    """Give each unused entry one of the pixels that are nearest to it. Tell whether there were any."""
    if not unused.any():
        return False
    places = np.flatnonzero(unused[nearest])
    entries, firsts = np.unique(nearest[places], return_index=True)
    labels[places[firsts]] = entries
    return bool(len(entries))
