"""Flat cells, as in a heat map or in enlarged pixel art. Dithering would show in them as mottling."""

import numpy as np

from vividq.objective.arrays import Flags, Indices, Packed, unpack_colors
from vividq.objective.perception import tuning


def cell_colors(pixels: Packed) -> Packed:
    """Return the colours of a picture's cells, or none unless it is mostly made of them.

    A cell is known by a corner: four flat squares of 2×2 pixels meet there, in three colours or more. They
    may touch, or have grid lines between them.
    """
    across, down = pixels[:, 1:] == pixels[:, :-1], pixels[1:] == pixels[:-1]
    squares = across[1:] & across[:-1] & down[:, 1:]
    rows, columns = np.nonzero(squares[:-1, :-1] & ~across[:-2, 1:] & ~down[1:, :-2])
    corners = np.sort(
        np.hstack([_corners(pixels, squares, rows, columns, step) for step in (2, 3, 4, 6)]), axis=0
    )
    corners = corners[:, np.count_nonzero(np.diff(corners, axis=0), axis=0) > 1]
    contrasts = np.ptp(unpack_colors(corners, 4), axis=0).max(axis=1)
    if np.count_nonzero(contrasts >= tuning.CELL_CONTRAST) <= len(contrasts) / 4:
        return corners[0, :0]
    colors = np.unique(corners)
    sampled, counts = np.unique(pixels[::7, ::5], return_counts=True)
    counts[counts.argmax()] = 0
    return colors if counts[np.isin(sampled, colors)].sum() > tuning.CELL_SHARE * counts.sum() else colors[:0]


def _corners(pixels: Packed, squares: Flags, rows: Indices, columns: Indices, step: int) -> Packed:
    """Return the four colours of each set of flat squares that touch, or that a cross of one colour parts.

    The first square of a set is at one of the places given.
    """
    fits = (rows + step + 3 < pixels.shape[0]) & (columns + step + 3 < pixels.shape[1])
    rows, columns = rows[fits], columns[fits]
    corners = [(rows + y, columns + x) for y in (0, step) for x in (0, step)]
    colors, is_corner = (
        np.array([pixels[at] for at in corners]),
        np.all([squares[at] for at in corners], axis=0),
    )
    line = pixels[rows + 2, columns + 2]
    for y, x in [(0, 2), (2, 0), (step, 2), (2, step)] * (step > 2):
        is_corner &= (pixels[rows + y, columns + x] == line) & (colors != line).all(axis=0)
    return colors[:, is_corner]
