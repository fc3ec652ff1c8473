"""PNG's five row filters, and the choice of one for each row."""

from typing import Annotated

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from vividq.objective.arrays import Bytes, ReadOnly
from vividq.objective.kernels.library import inner, kernel

NONE, SUB, UP, AVERAGE, PAETH = range(5)
BY_ENTROPY, BY_PAIRS = (
    5,
    6,
)  # For each row, the filter that leaves the least entropy, or the fewest distinct pairs.


@kernel
def filter_rows(
    rows: ReadOnly[Annotated[Bytes, "height, width"]],
    step: Annotated[int, "0 < step <= width"],
    strategy: int,
) -> Annotated[Bytes, "height, 1 + width"]:
    """Return each row after the number of its filter, and less what that filter predicts.

    A pixel lies `step` bytes after the one to its left. `strategy` is one filter, or a way to choose.
    """
    height, width = rows.shape
    lines, above = np.empty((height, 1 + width), np.uint8), np.zeros(width, np.uint8)
    counts, stamps = np.zeros((4, 256), np.uint32), np.zeros(2**16, np.uint32)
    for y in range(height):
        row, line, chosen, least = rows[y], lines[y], strategy, np.inf
        for candidate in range(5 if strategy >= BY_ENTROPY else 0):
            _filter(row, above, step, candidate, line)
            cost = (
                _entropy(line, counts)
                if strategy == BY_ENTROPY
                else _pairs(line, stamps, 5 * y + candidate + 1)
            )
            if cost < least:
                chosen, least = candidate, cost
        _filter(row, above, step, chosen, line)
        for x in range(width):
            above[x] = row[x]
    return lines


@inner
def _filter(row: Bytes, above: Bytes, step: int, number: int, line: Bytes) -> None:
    line[0], rest, shift = number, uint64(len(row) - step), uint64(step)
    for x in range(step):  # Left of the first pixel there are zeros.
        line[1 + x] = row[x] - (0 if number < UP else above[x] >> 1 if number == AVERAGE else above[x])
    out = line[1 + step :]
    if number < AVERAGE:
        keep_left, keep_up = np.uint8(255 * (number == SUB)), np.uint8(255 * (number == UP))
        for i in range(rest):
            out[i] = row[i + shift] - (row[i] & keep_left | above[i + shift] & keep_up)
    elif number == AVERAGE:
        for i in range(rest):
            out[i] = row[i + shift] - (np.uint16(row[i]) + np.uint16(above[i + shift]) >> 1)
    else:
        for i in range(rest):
            left, up, corner = np.int16(row[i]), np.int16(above[i + shift]), np.int16(above[i])
            to_left, to_up = abs(np.int16(up - corner)), abs(np.int16(left - corner))
            to_corner = abs(np.int16(left + up - 2 * corner))
            other = up if to_up <= to_corner else corner
            out[i] = row[i + shift] - (left if to_left <= min(to_up, to_corner) else other)


@inner
def _entropy(line: Bytes, counts: NDArray[np.uint32]) -> float:
    """Return the bits of a line's bytes, less a constant. Four tables of counts make runs quicker."""
    for x in range(len(line)):
        counts[x & 3, line[x]] += 1
    total = 0.0
    for value in range(256):
        count = counts[0, value] + counts[1, value] + counts[2, value] + counts[3, value]
        counts[0, value] = counts[1, value] = counts[2, value] = counts[3, value] = 0
        if count > 1:
            total -= count * np.log2(np.float64(count))
    return total


@inner
def _pairs(line: Bytes, stamps: NDArray[np.uint32], stamp: int) -> float:
    """Count the distinct pairs of neighbouring bytes. A pair has been seen if it has this line's stamp."""
    count = 0
    for x in range(uint64(len(line) - 1)):
        pair = np.uint16(line[x] << 8 | line[x + uint64(1)])
        count += stamps[pair] != stamp
        stamps[pair] = stamp
    return float(count)
