"""Deflating bytes that lie mostly in runs: parse them, split them into blocks, and parse each block again."""

import zlib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from vividq.io_utils.formats.png.huffman import (
    DISTANCE_SYMBOLS,
    DISTANCES,
    EXTRA_BITS,
    LENGTH_SYMBOLS,
    SYMBOLS,
    block_bits,
)
from vividq.objective.arrays import Bytes, Flags, Floats, Integers
from vividq.objective.kernels.deflate_limits import WINDOW
from vividq.objective.kernels.run_parse import Costs, find_matches, runs_of, shortest_parse

CHUNK_BYTES = 2**21  # Bounds the memory, and keeps a path's cost within 31 bits.
COST_UNIT = 16  # For one bit.
TRIES = 4  # The lengths at which the last parse tries each match.
CUTS = 48  # The places in a chunk where a block may start.
HEADER_BITS, SYMBOL_BITS = 100, 4  # About what a block's header takes, and adds for each symbol in use.


def deflated_runs(data: Bytes) -> bytes:
    """Return the zlib stream of some bytes, of which there is at least one."""
    blocks: list[Flags] = []
    for at in range(0, len(data), CHUNK_BYTES):
        start = min(at, WINDOW)
        blocks += _blocks(data[at - start : at + CHUNK_BYTES], start)
    blocks[-1][0] = True  # It is the last.
    stream = np.packbits(np.concatenate(blocks), bitorder="little").tobytes()
    return b"\x78\xda" + stream + zlib.adler32(data.data).to_bytes(4)


def _blocks(data: Bytes, start: int) -> Iterator[Flags]:
    """Yield the blocks of the bytes from `start` on. Those before it can be copied."""
    runs = runs_of(data)
    matches = find_matches(runs)

    def parsed(counts: Integers, begin: int, end: int, tries: int) -> Integers:
        """Return the symbols, the numbers that they stand for, and their places."""
        places, lengths, distances = shortest_parse(runs, matches, _costs(counts), begin, end, tries).T
        is_match = distances > 0
        symbols = np.where(is_match, LENGTH_SYMBOLS[lengths], data[places]), DISTANCE_SYMBOLS[distances]
        pairs = np.array([symbols, (lengths * is_match, distances), (places, places)]).swapaxes(1, 2)
        return np.asarray(pairs[:, np.column_stack([lengths > 0, is_match])])

    # At first, lengths are together about as common as literals, and each is as common as any other.
    counts = np.bincount(runs.values, minlength=SYMBOLS)
    counts[257:] = len(runs.starts) // 32
    symbols, _, places = parsed(counts, start, len(data), 1)
    for counts, begin, end in _split(symbols, places, len(data)):
        yield block_bits(*parsed(counts, begin, end, TRIES)[:2])


def _symbol_bits(counts: Integers) -> Floats:
    """Return about the length of each symbol's Huffman code."""
    totals = np.add.reduceat(counts, [0, DISTANCES], -1).repeat([DISTANCES, SYMBOLS - DISTANCES], -1)
    return np.asarray(np.log2((totals + 1) / np.maximum(counts, 0.5)).clip(1))


def _costs(counts: Integers) -> Costs:
    costs = (COST_UNIT * (_symbol_bits(counts) + EXTRA_BITS)).astype(np.int32)
    lengths = costs[LENGTH_SYMBOLS]
    cheaper = (np.tril(lengths < lengths[:, None]) * np.arange(len(lengths), dtype=np.int32)).max(axis=1)
    return Costs(costs[:256], lengths, costs[DISTANCE_SYMBOLS], cheaper)


def _split(symbols: Integers, places: Integers, end: int) -> list[tuple[Integers, int, int]]:
    """Return the counts, the start and the end of each of the blocks that take the fewest bits."""
    cuts = np.append(np.unique(places[np.arange(CUTS) * len(places) // CUTS]), end)
    cells = cuts.searchsorted(places, "right") * SYMBOLS + symbols
    sums = np.bincount(cells, minlength=len(cuts) * SYMBOLS).reshape(-1, SYMBOLS).cumsum(axis=0)
    best = [(0.0, [0])]
    for n in range(1, len(cuts)):
        counts = sums[n] - sums[:n]
        sizes = HEADER_BITS + (counts * _symbol_bits(counts) + SYMBOL_BITS * (counts > 0)).sum(axis=1)
        best.append(min((paid + size, [*path, n]) for (paid, path), size in zip(best, sizes, strict=True)))
    return [(sums[b] - sums[a], int(cuts[a]), int(cuts[b])) for a, b in pairwise(best[-1][1])]
