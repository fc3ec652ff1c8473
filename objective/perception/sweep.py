"""Labelling a band row by row, as a lossy LZ parse: the cheapest way through in visible error plus bits.

A row is spelt as its file will spell it, in literals and in copies of what came before. A beam of open copies
advances one pixel at a time. At every pixel the best way to end there, by a literal or by closing a copy, is
where new copies start. The encoder later finds these copies again, or better ones.
"""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.cpu.jit import inner, kernel
from vividq.objective.backends.cpu.simd import Vector, load, splat, store
from vividq.objective.perception.beam import (
    RUNS,
    Beam,
    advance,
    best_to_close,
    leap,
    new_beam,
    offer,
    opened,
    prune,
)
from vividq.objective.perception.model import DECAYS, LANES, TINY, Band, Inks
from vividq.objective.perception.planes import F
from vividq.objective.perception.prices import HOLD, LONGEST, SHORTEST, Tokens
from vividq.objective.perception.row import FREE, HELD, Row, best_literal, error_at, foresee
from vividq.objective.perception.tape import (
    END,
    TABLES,
    Tape,
    U,
    bucket_of,
    index_for_deflate,
    index_for_lzw,
    new_tape,
    recalled,
)
from vividq.objective.terms import Array


class Sources(NamedTuple):
    """Where copies are sought at each pixel."""

    hashed: tuple[int, ...]  # How many from each of the tape's tables. The greatest is a power of two.
    above: int  # How many from the nearest places in the rows above.
    lzw: bool = False  # Whether only the strings that GIF's LZW has learnt may be copied.

    def for_lzw(self) -> "Sources":
        """Return as much work for a GIF."""
        ways = max(self.hashed)
        return Sources((ways, 2 * ways, ways), 0, lzw=True)


def sweep(
    band: Band, kinds: Array, guides: Array, before: Array, inks: Inks, prices: Tokens, sources: Sources
) -> tuple[Array, Tokens, float]:
    """Return the labels, the count of their tokens, and their error plus the tokens' prices.

    `before` has the last frame's labels, with `END` where they may not be kept, or it has no rows.
    """
    tape, counts = new_tape(kinds.shape, before, max(sources.hashed), sources.lzw), Tokens.none()
    cost = _sweep(band, kinds, guides, inks, prices, sources, tape, new_beam(), counts)
    return tape.labels[tape.first : -TABLES].reshape(len(kinds), -1)[:, :-1].astype(np.uint8), counts, cost


@kernel
def _sweep(
    band: Band,
    kinds: Array,
    guides: Array,
    inks: Inks,
    prices: Tokens,
    sources: Sources,
    tape: Tape,
    beam: Beam,
    counts: Tokens,
) -> float:
    (height, width), fall, total = kinds.shape, load(DECAYS, (1, 0), LANES), 0.0
    columns, above, terms = np.zeros((width, LANES), F), np.zeros((width, LANES), F), np.zeros((2, LANES), F)
    wishes, tokens = np.zeros(width + TABLES, np.uint16), np.zeros((width, 2), np.int64)
    for y in range(height):
        start = tape.first + y * (width + 1)
        row = Row(
            start, inks, band.points[y], band.gains[y], kinds[y], guides[y], above, wishes, tokens, terms
        )
        foresee(row, columns)
        total += _parse(row, tape, beam, prices, sources)
        _commit(row, tape, counts)
        for x in range(width):
            echo = load(columns, (x, 0), LANES) + error_at(row, x, tape.labels[U(start + x)])
            store(columns, (x, 0), echo * fall + TINY)
        if sources.lzw:
            index_for_lzw(tape, start, width)
        else:
            index_for_deflate(tape, start, width)
    return total


@inner
def _parse(row: Row, tape: Tape, beam: Beam, prices: Tokens, sources: Sources) -> float:
    """Find the best token that ends at each pixel, and return the cost of the best way through the row."""
    x, live, last, echo, total = 0, U(0), 0, splat(0, LANES), 0.0
    while x < len(row.kinds):
        here, free, span = row.start + x, row.kinds[U(x)] == FREE, _forced_span(row, x)
        if tape.first > END + 1:
            live += opened(
                beam, live, here, U(HOLD), here - tape.first + END + 1, prices.distances[HOLD], echo
            )
        if x:
            live += opened(beam, live, here, U(RUNS + last), last, prices.distances[1], echo)
        live = _seek(beam, live, row, x, tape, prices, sources, echo)
        if free:
            last = best_literal(row, x, echo)
            best, echo = advance(beam, live, row, x, tape, U(last), echo)
        else:
            last = row.guides[U(x)]
            best, echo = leap(beam, live, row, x, span, tape, echo)
        best += prices.literals[U(last)] if span == 1 else F(np.inf)
        winner, best = best_to_close(beam, live, span, prices, best)
        source, length = last, 1
        if winner >= 0:
            source = beam.sources[U(winner)] + (span - 1) * (beam.distances[U(winner)] < RUNS)
            last, length, echo = (
                tape.labels[U(source)],
                beam.lengths[U(winner)],
                load(beam.echoes, (winner, 0), LANES),
            )
        x, total = x + span, total + float(best)
        row.tokens[U(x - 1), 0], row.tokens[U(x - 1), 1] = source, length
        live = prune(beam, live, best, row.start + x, span, tape, prices)
    return total


@inner
def _forced_span(row: Row, x: int) -> int:
    """Return how many pixels can be taken in one step, because a run or a hold is sure to cover them."""
    end, kinds, guides, kind = x, row.kinds, row.guides, row.kinds[U(x)]
    if x and kind != FREE and kind == kinds[U(x - 1)]:
        while (
            end < len(kinds)
            and kinds[U(end)] == kind
            and (kind == HELD or guides[U(end)] == guides[U(x - 1)])
        ):
            end += 1
    return end - x if end - x >= SHORTEST else 1


@inner
def _seek(
    beam: Beam, live: U, row: Row, x: int, tape: Tape, prices: Tokens, sources: Sources, echo: Vector
) -> U:
    for n in range(sources.above):
        source = row.start + x - (len(row.kinds) + 1) * (1 + n // 3) + (n + 1) % 3 - 1
        live = offer(beam, live, row, x, source, tape, prices, echo)
    for table in range(TABLES):
        bucket = bucket_of(row.wishes, x, table)
        for age in range(sources.hashed[table]):
            live = offer(beam, live, row, x, recalled(tape, table, bucket, age), tape, prices, echo)
    return live


@inner
def _commit(row: Row, tape: Tape, counts: Tokens) -> None:
    """Follow the best way back from the row's end, and write it on the tape."""
    x = len(row.kinds) - 1
    while x >= 0:
        source, length = row.tokens[x, 0], row.tokens[x, 1]
        for back in range(length):
            tape.labels[U(row.start + x - back)] = tape.labels[U(source - back * (source >= END))]
        if length == 1:
            counts.literals[source] += 1
        else:
            counts.lengths[min(length, LONGEST)] += 1
            counts.distances[
                1 if source < END else HOLD if source < tape.first else row.start + x - source
            ] += 1
        x -= length
