"""Fewer points that score no higher than the picture does: each colour is shared among its cell's corners.

The shares are trilinear, so their mean is the colour. docs/bound.md shows why that keeps a bound valid.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vividq.objective.arrays import Colors, Floats, Indices, Integers
from vividq.objective.histogram import morton_table

CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


class Grid(NamedTuple):
    """Weighted points in Morton order, and the cells whose corners they are."""

    points: Floats  # (points, 3)
    weights: Floats  # (points,): positive, and 1 in all.
    excess: float  # What spreading added to the mean of |x|^2.
    homes: Indices  # (points,): the index of a colour in a cell that gave the point some weight.
    starts: Indices  # (cells,): the index of each cell's first colour.
    lows: NDArray[np.int16]  # (cells, 3)
    widths: NDArray[np.int16]  # (cells, 3)
    corners: Indices  # (cells, 8): indices of points, arbitrary where a corner got no weight.


def _shares(offsets: NDArray[np.int16] | Floats, widths: NDArray[np.int16], corner: Indices) -> Integers:
    """Return the share that one corner of their boxes gets of each point, times the box's volume."""
    a, b, c = (offsets[:, n] if corner[n] else widths[:, n] - offsets[:, n] for n in range(3))
    return np.asarray(a.astype(np.int64) * b * c)


def spread(colors: Colors, counts: Integers, starts: Indices) -> Grid:
    """Spread uint8 colours over the corners of their cells, which are the runs that begin at `starts`."""
    sizes, pixels = np.diff(starts, append=len(counts)), counts.sum()

    # Boxes are aligned to powers of two, so that neighbours share corners and finer boxes nest in coarser.
    least, most = (pick.reduceat(colors, starts).astype(np.int16) for pick in (np.minimum, np.maximum))
    bits = np.frexp(least ^ most)[1].astype(np.int16)
    lows = least >> bits << bits
    widths = np.maximum(np.minimum(1 << bits, 255 - lows), 1)

    offsets, spans = colors - lows.repeat(sizes, axis=0), widths.repeat(sizes, axis=0)
    volumes = np.stack(
        [np.add.reduceat(counts * _shares(offsets, spans, c), starts) for c in CORNERS], axis=1
    )
    cell, corner = np.nonzero(volumes)
    places = lows[cell] + widths[cell] * CORNERS[corner]
    keys = morton_table(3)[places] @ np.array([1, 2, 4])
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(index, volumes[cell, corner] / widths.prod(axis=1, dtype=float)[cell]) / pixels
    points, corners = places[first].astype(float), np.zeros(volumes.shape, np.intp)
    corners[cell, corner] = index
    squares = np.einsum("n,nd,nd", counts, colors, colors)
    excess = float((weights * (points**2).sum(axis=1)).sum() - squares / pixels)
    return Grid(points, weights, excess, starts[cell[first]], starts, lows, widths, corners)


def interpolate(coarse: Grid, values: Floats, fine: Grid) -> Floats:
    """Carry one value a point from a grid to a finer one whose cells divide its own."""
    if coarse is fine:
        return values
    cells = coarse.starts.searchsorted(fine.homes, side="right") - 1
    offsets, widths = fine.points - coarse.lows[cells], coarse.widths[cells]
    parts = [_shares(offsets, widths, c) * values[coarse.corners[cells, n]] for n, c in enumerate(CORNERS)]
    result: Floats = np.sum(parts, axis=0) / widths.prod(axis=1, dtype=float)
    return result
