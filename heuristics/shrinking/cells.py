"""Flat cells, as in a heat map or in enlarged pixel art. Dithering would show in them as mottling."""

import numpy as np

from vividq.objective.arrays import Packed, unpack_colors
from vividq.objective.perception import tuning


def cell_colors(pixels: Packed) -> Packed:
    """Return the colours of a picture's cells, or none unless it is mostly made of them.

    A cell is known by a corner: four flat squares of 2×2 pixels meet there, in three colours or more.
    """
    across, down = pixels[:, 1:] == pixels[:, :-1], pixels[1:] == pixels[:-1]
    squares = across[1:] & across[:-1] & down[:, 1:]
    meet = squares[:-2, :-2] & squares[:-2, 2:] & squares[2:, :-2] & squares[2:, 2:]
    rows, columns = np.nonzero(
        meet & ~(across[1:-2, 1:-1] & across[2:-1, 1:-1] | down[1:-1, 1:-2] & down[1:-1, 2:-1])
    )
    corners = np.sort([pixels[rows + y, columns + x] for y in (1, 2) for x in (1, 2)], axis=0)
    corners = corners[:, np.count_nonzero(np.diff(corners, axis=0), axis=0) > 1]
    contrasts = np.ptp(unpack_colors(corners, 4), axis=0).max(axis=1)
    if np.count_nonzero(contrasts >= tuning.CELL_CONTRAST) <= len(contrasts) / 4:
        return corners[0, :0]
    colors = np.unique(corners)
    sampled, counts = np.unique(pixels[::7, ::5], return_counts=True)
    counts[counts.argmax()] = 0
    return colors if counts[np.isin(sampled, colors)].sum() > tuning.CELL_SHARE * counts.sum() else colors[:0]
