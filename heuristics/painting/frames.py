"""Painting the frames of a clip with one palette, dithered or not. A still picture is one frame."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from vividq.heuristics.painting.painter import CHUNK, Painter, Painting
from vividq.objective.terms import Array

DITHERS = ("floyd-steinberg", "ordered")


class Dither(NamedTuple):
    """How entries are mixed."""

    method: str
    strength: float = 1.0  # The share of the error that is made up for.
    linear: bool = False  # Whether light is mixed, and not the levels that encode it.


def paint_frames(
    frames: Iterable[Array], painter: Painter, dither: Dither | None, found: Painting | None = None
) -> Iterator[Painting]:
    """Paint each frame. `found` is the undithered painting of a lone one, if a search has made it."""
    for frame in frames:
        pixels = frame.reshape(-1, frame.shape[2])
        labels = found.labels if found else painter.label(pixels)
        if dither:
            yield painter.paint(pixels, _dithered(frame, labels, painter, dither.method))
        else:
            yield found or painter.paint(pixels, labels)


def _dithered(image: Array, labels: Array, painter: Painter, method: str) -> Array:
    """Return flat labels that mix entries to match each area's colour, given the undithered ones.

    A pixel that is clear or has its exact colour keeps its label, and no entry in use is lost.
    """
    from vividq.objective.backends.cpu.dither import Ditherer

    (height, width, channels), palette, space = image.shape, painter.palette, painter.space
    ditherer = Ditherer(painter.points, painter.opaque, palette[:, :3] @ (3, 6, 1), width, method)
    pixels, mixed, step = image.reshape(-1, channels), labels.copy(), (CHUNK // width + 1) * width
    for at in range(0, height * width, step):
        chunk = painter.shown(pixels[at : at + step])
        alpha = space.alphas(chunk)
        exact = (palette.take(mixed[at : at + step], axis=0) == chunk).all(axis=1)
        ditherer.mix(space.encode(chunk), exact | (alpha == 0), alpha == 255, mixed[at : at + step])
    in_use = np.bincount(labels, minlength=len(palette)) > 0
    while (lost := in_use & (np.bincount(mixed, minlength=len(in_use)) == 0)).any():
        mixed[lost[labels]] = labels[lost[labels]]
    return mixed
