"""How the pixels of an animation change from frame to frame."""

from typing import Annotated

import numpy as np
from numpy import float32

from vividq.objective.arrays import Bytes, Integers, Packed, ReadOnly, Singles
from vividq.objective.kernels.library import kernel


@kernel
def changes(
    first: ReadOnly[Annotated[Packed, "height, width"]], second: ReadOnly[Annotated[Packed, "height, width"]]
) -> Annotated[Bytes, "height, width"]:
    """Return the most levels by which any channel of each pixel differs."""
    levels = np.empty(first.shape, np.uint8)
    for y in range(first.shape[0]):
        a, b, row = first[y], second[y], levels[y]
        for x in range(len(row)):
            most = np.int32(0)
            for shift in range(0, 32, 8):
                most = max(most, abs(np.int32(np.int32(a[x] >> shift & 255) - np.int32(b[x] >> shift & 255))))
            row[x] = most
    return levels


@kernel
def cell_counts(pixels: ReadOnly[Annotated[Packed, "height, width"]]) -> Annotated[Integers, "cells"]:
    """Count the pixels in each cell of the RGB cube, if cells are 16 levels wide."""
    counts = np.zeros(16**3, np.int64)
    for y in range(pixels.shape[0]):
        for color in pixels[y]:
            counts[color >> 4 & 0xF | color >> 8 & 0xF0 | color >> 12 & 0xF00] += 1
    return counts


@kernel
def add_frame_shown(
    levels: Annotated[Bytes, "height, width"],
    tolerance: float32,
    chances: Annotated[Singles, "height, width"],
    shown: Annotated[Singles, "height, width"],
) -> None:
    """Lower each pixel's chance of being held by one more frame's change, and add it to `shown`."""
    for y in range(levels.shape[0]):
        change, chance, total = levels[y], chances[y], shown[y]
        for x in range(len(change)):
            chance[x] = min(chance[x], max(float32(1) - float32(change[x]) / tolerance, float32(0)))
            total[x] += chance[x]
