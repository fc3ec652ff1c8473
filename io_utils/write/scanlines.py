"""A PNG's pixel data: its rows, filtered in the way that packs best, and deflated.

libdeflate does the packing. oxipng would choose the filters too, but its threads hang a forked process.
"""

import deflate
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

TIGHT, QUICK = 11, 7  # Of libdeflate's levels. The first is several times slower, and a tenth smaller.
MOST_TIGHT_BYTES = 2**24  # More are packed quickly, or that would take far longer than their search.
TRIAL_BYTES, TRIAL_ROWS = 2**20, 32  # Filters are tried on about this much, in bands of this many rows.
GLANCE_BYTES = 2**16  # A smaller trial comes first. It is enough if no filter comes near plain rows.
BAND_BYTES = 2**17  # Filtered at once.
PLAIN_MARGIN = 1.05  # A trial undervalues unfiltered rows, by up to this much.
NONE, SUB, BY_ENTROPY, BY_PAIRS = WAYS = range(4)  # The last two choose one of PNG's five filters for a row.


def deflated(rows: Bytes, step: int, quick: bool = False, plain: bool = False) -> bytes:
    """Return the zlib stream of `rows`, in which a pixel lies `step` bytes after the one to its left.

    `plain` rows are known to pack best unfiltered, so no filter is tried.
    """
    sizes = {NONE: 1} if plain else _trial(rows, step, GLANCE_BYTES)
    clear_cut = all(size > PLAIN_MARGIN * sizes[NONE] for way, size in sizes.items() if way != NONE)
    if not (quick or clear_cut) and rows.size > GLANCE_BYTES:
        sizes = _trial(rows, step, TRIAL_BYTES)
    best = min(sizes, key=sizes.__getitem__)
    if quick or rows.size > MOST_TIGHT_BYTES:
        return _packed(rows, step, best, QUICK)
    ways = sorted({best, NONE if sizes[NONE] < PLAIN_MARGIN * sizes[best] else best})
    return min((_packed(rows, step, way, TIGHT) for way in ways), key=len)


def _trial(rows: Bytes, step: int, most: int) -> dict[int, int]:
    sample = rows[np.arange(len(rows)) // TRIAL_ROWS % -(-rows.size // most) == 0]
    return {way: len(_packed(sample, step, way, QUICK)) for way in WAYS}


def _packed(rows: Bytes, step: int, way: int, level: int) -> bytes:
    return bytes(deflate.zlib_compress(_filtered(rows, step, way).ravel(), level))


def _filtered(rows: Bytes, step: int, way: int) -> Bytes:
    """Return each row after the number of its filter, and less what that filter predicts."""
    lines = np.zeros((len(rows), 1 + rows.shape[1]), np.uint8)
    lines[:, 1:] = rows
    if way == SUB:
        lines[:, 0] = 1
        lines[:, 1 + step :] -= rows[:, :-step]
    elif way != NONE:
        height = BAND_BYTES // rows.shape[1] + 1
        for top in range(0, len(rows), height):
            band = np.pad(rows[max(top - 1, 0) : top + height], [(int(top == 0), 0), (step, 0)])
            five = _five_filters(band, step)
            best = (_entropies(five) if way == BY_ENTROPY else _distinct_pairs(five)).argmin(axis=0)
            lines[top : top + height] = five[best, np.arange(len(best))]
    return lines


def _five_filters(band: Bytes, step: int) -> Bytes:
    """Filter in each of PNG's ways a band of rows that has the row above it and a pixel to its left."""
    wide = band.astype(np.int16)
    left, above, corner = wide[1:, :-step], wide[:-1, step:], wide[:-1, :-step]
    off_left, off_above, off_corner = abs(above - corner), abs(left - corner), abs(left + above - 2 * corner)
    paeth = corner + (above - corner) * (off_above <= off_corner)
    paeth += (left - paeth) * (off_left <= np.minimum(off_above, off_corner))
    five = np.empty((5, len(left), 1 + left.shape[1]), np.uint8)
    for number, predicted in enumerate([0 * left, left, above, (left + above) >> 1, paeth]):
        five[number, :, 0], five[number, :, 1:] = number, wide[1:, step:] - predicted
    return five


def _entropies(five: Bytes) -> NDArray[np.float32]:
    rows = np.arange(5 * five.shape[1]).reshape(5, -1, 1)
    counts = np.bincount((256 * rows + five).ravel(), minlength=256 * rows.size).astype(np.float32)
    return np.asarray(-(counts * np.log2(np.maximum(counts, 1))).reshape(5, -1, 256).sum(axis=2))


def _distinct_pairs(five: Bytes) -> NDArray[np.intp]:
    pairs = np.sort(five[..., 1:].astype(np.uint32) << 8 | five[..., :-1])
    return np.asarray(np.count_nonzero(pairs[..., 1:] != pairs[..., :-1], axis=2))
