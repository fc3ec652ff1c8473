"""Deflate's blocks with dynamic Huffman codes, as RFC 1951 lays them out."""

from itertools import groupby

import numpy as np

from vividq.objective.arrays import Flags, Integers
from vividq.objective.kernels.deflate_limits import LONGEST, SHORTEST, WINDOW

END_OF_BLOCK, DISTANCES, SYMBOLS = 256, 286, 316  # Here the symbols of distances follow those of lengths.
# The least length or distance of each symbol, and the extra bits that are added to it.
EXTRA_BITS = np.r_[[0] * 261, np.arange(24) // 4, 0, 0, 0, np.arange(28) // 2]
_SPANS = 1 << EXTRA_BITS
BASES = np.r_[
    [0] * 257, np.cumsum([SHORTEST, *_SPANS[257:284]]), LONGEST, np.cumsum([1, *_SPANS[DISTANCES:-1]])
]
LENGTH_SYMBOLS = END_OF_BLOCK + BASES[257:DISTANCES].searchsorted(np.arange(LONGEST + 1), "right")
DISTANCE_SYMBOLS = DISTANCES - 1 + BASES[DISTANCES:].searchsorted(np.arange(WINDOW + 1), "right")

_HEADER_ORDER = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]
_REPEATS = {18: (11, 7), 17: (3, 3), 16: (3, 2)}  # The least count of each, and its extra bits.


def block_bits(symbols: Integers, values: Integers) -> Flags:
    """Return a block that is not the last. `values` has each symbol's length or distance, or else 0."""
    symbols, values = np.append(symbols, END_OF_BLOCK), np.append(values, 0)
    alphabets = np.split(np.bincount(symbols, minlength=SYMBOLS), [DISTANCES])
    lengths = [code_lengths(counts, 15) for counts in alphabets]
    codes, widths = np.concatenate([*map(_codes, lengths)])[symbols], np.concatenate(lengths)[symbols]
    body = _bits(codes | values - BASES[symbols] << widths, widths + EXTRA_BITS[symbols])
    return np.append(_header(*(np.trim_zeros(each, "b") for each in lengths)), body)


def code_lengths(counts: Integers, limit: int) -> Integers:
    """Return those of the best prefix code that has none over `limit`, by package-merge.

    It has at least two codes, since some decoders take only a complete one.
    """
    order = np.argsort(counts, kind="stable")[-max(int(np.count_nonzero(counts)), 2) :]
    weights, levels, lengths = counts[:0], [], np.zeros(len(counts), np.int64)
    for _ in range(limit):
        weights = np.append(counts[order], weights[:-1:2] + weights[1::2])
        ranks = weights.argsort(kind="stable")
        weights = weights[ranks]
        levels.append(ranks < len(order))
    taken = 2 * len(order) - 2
    for is_leaf in reversed(levels):
        lengths[order[: (leaves := int(is_leaf[:taken].sum()))]] += 1
        taken = 2 * (taken - leaves)
    return lengths


def _codes(lengths: Integers) -> Integers:
    """Return the canonical codes with their bits reversed, as they are written from the highest."""
    order, codes = np.argsort(lengths, kind="stable"), np.zeros(len(lengths), np.int64)
    shares = np.where(lengths, 1 << 15 - lengths, 0)[order]
    codes[order] = ((np.cumsum(shares) - shares)[:, None] >> np.arange(15) & 1) @ (1 << np.arange(15)[::-1])
    return codes


def _header(literals: Integers, distances: Integers) -> Flags:
    """Return the block's type and the lengths of its codes, with their runs shortened."""
    fields: list[tuple[int, int, int]] = []  # A symbol, its extra value, and the bits of that.
    for length, run in groupby([*literals.tolist(), *distances.tolist()]):
        left = len([*run]) - bool(length)
        fields += [(length, 0, 0)] * bool(length)
        for symbol in [16] if length else [18, 17]:
            least, bits = _REPEATS[symbol]
            while left >= least:
                fields.append((symbol, extra := min(left - least, 2**bits - 1), bits))
                left -= least + extra
        fields += [(length, 0, 0)] * left
    symbols, extras, widths = np.array(fields).T
    lengths = code_lengths(np.bincount(symbols, minlength=len(_HEADER_ORDER)), 7)
    listed = np.trim_zeros(lengths[_HEADER_ORDER], "b")
    counts = [0, 2, len(literals) - 257, len(distances) - 1, len(listed) - 4]
    return _bits(
        np.r_[counts, listed, _codes(lengths)[symbols] | extras << lengths[symbols]],
        np.r_[1, 2, 5, 5, 4, [3] * len(listed), lengths[symbols] + widths],
    )


def _bits(values: Integers, widths: Integers) -> Flags:
    """Return so many bits of each value, from the lowest."""
    bits = np.unpackbits(values.astype("<u4").view(np.uint8), bitorder="little").reshape(-1, 32)
    return bits.view(bool)[np.arange(32, dtype=np.uint8) < widths.astype(np.uint8)[:, None]]
