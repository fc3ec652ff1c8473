"""Labelling a band row by row, as a lossy LZ77 parse: the cheapest path in visible error plus bits.

A row is spelt as deflate spells it, in literals and in copies of what came before. A beam of open copies
advances one pixel at a time, each with its own running error. At every pixel the best way to end there, by a
literal or by closing a copy, is where new copies start. Costs are kept relative to that best way.

The *tape* holds each label once, for runs to read; then the frame before; then the rows so far. As in a PNG,
one place parts each row from the next, so distances on the tape are those in the file.
"""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.cpu.jit import inner, kernel
from vividq.objective.backends.cpu.simd import Vector, if_less, least_lane, load, splat, store, sum_of_lanes
from vividq.objective.perception.model import LANES, TINY, Band, Inks
from vividq.objective.perception.planes import F
from vividq.objective.perception.prices import HOLD, LONGEST, SHORTEST, WINDOW, Tokens
from vividq.objective.terms import Array

U = np.uint64  # Indices without a sign spare Numba a test for negative ones.
END = 256  # The label between rows, whose colour is so far off that no copy survives it.
FREE, FLAT, HELD = 0, 1, 2  # A pixel may take any label; its guide's; or its guide's, from the frame before.
RUNS = WINDOW + 1  # Added to a label, it stands for the distance of a run of that label.
BEAM = 128  # The most open copies. Runs and a hold are never refused, so there are more slots.
SLOTS = BEAM + END + 2
HASH_BITS = 13
CONTEXTS = (2, 3, 8)  # The labels hashed for each table. The longest is of guides, and finds repeated shapes.
PLACES = np.arange(256, dtype=F)


class Breadth(NamedTuple):
    """How many sources are offered at each pixel."""

    hashed: tuple[int, int, int]  # From each table. The greatest must be a power of two.
    above: int  # From the nearest places in the rows above.


class _Beam(NamedTuple):
    costs: Array
    echoes: Array  # What the row's errors so far add at the next pixel.
    sources: Array
    lengths: Array
    distances: Array
    open_at: Array  # For each distance, the place at which it is in the beam.


class _Row(NamedTuple):
    above: Array  # What the errors of the rows above add at each pixel.
    wishes: Array  # The labels that literals alone would give.
    guides: Array
    ends: Array  # For each pixel, the source of the best token that ends there,
    spans: Array  # and its length.
    terms: Array


class _Past(NamedTuple):
    tape: Array
    tables: Array
    heads: Array
    columns: Array  # What the errors of each column add in the next row.


@kernel
def sweep(
    band: Band,
    guides: Array,
    kinds: Array,
    before: Array,
    inks: Inks,
    prices: Tokens,
    breadth: Breadth,
    counts: Tokens,
) -> tuple[Array, float]:
    """Return the labels and their error plus price, and add their tokens to `counts`.

    `guides` are labels near each pixel's colour. `before` has the last frame's labels, or no rows.
    """
    height, width = guides.shape
    stride, first = width + 1, END + 1 + len(before) * (width + 1)
    past = _Past(
        np.full(first + height * stride + 8, END, np.uint16),
        np.zeros((len(CONTEXTS), 1 << HASH_BITS, max(breadth.hashed)), np.uint32),
        np.zeros((len(CONTEXTS), 1 << HASH_BITS), np.uint8),
        np.zeros((width, LANES), F),
    )
    wishes, whole = np.full((2, width + 8), END, np.uint16), np.zeros((2, width), np.uint32)
    slots = np.zeros((3, SLOTS), np.uint32)
    row = _Row(np.zeros((width, LANES), F), wishes[0], wishes[1], whole[0], whole[1], np.zeros((2, LANES), F))
    beam = _Beam(
        np.zeros(SLOTS, F),
        np.zeros((SLOTS, LANES), F),
        slots[0],
        slots[1],
        slots[2],
        np.zeros(RUNS + END, np.uint32),
    )
    for label in range(END):
        past.tape[label] = label
    for y in range(len(before)):
        for x in range(width):
            past.tape[END + 1 + y * stride + x] = before[y, x]
    labels, total = np.empty((height, width), np.uint8), 0.0
    for y in range(height):
        start = first + y * stride
        _foresee(band, y, guides[y], kinds[y], inks, past, row)
        total += _parse(band, y, kinds[y], inks, prices, breadth, past, row, beam, start, first)
        _commit(band, y, inks, past, row, start, first, counts, labels[y])
    return labels, total


@inner
def _error(band: Band, y: int, x: int, inks: Inks, label: int) -> Vector:
    return (load(inks.points, (label, 0), LANES) - load(band.points, (y, x, 0), LANES)) * load(
        band.gains, (y, x, 0), LANES
    )


@inner
def _literal(band: Band, y: int, x: int, inks: Inks, row: _Row, echo: Vector) -> int:
    """Return the best literal among the guide's neighbours. Its cost is a parabola in each channel."""
    guide, gain, terms = row.guides[U(x)], load(band.gains, (y, x, 0), LANES), row.terms
    store(terms, (0, 0), gain * gain)
    store(terms, (1, 0), gain * (_error(band, y, x, inks, guide) + load(row.above, (x, 0), LANES) + echo) * 2)
    bends = (
        terms[0, 0] + terms[0, 4] + terms[0, 7],
        terms[0, 1] + terms[0, 5],
        terms[0, 2] + terms[0, 6],
        terms[0, 3],
    )
    tilts = (
        terms[1, 0] + terms[1, 4] + terms[1, 7],
        terms[1, 1] + terms[1, 5],
        terms[1, 2] + terms[1, 6],
        terms[1, 3],
    )
    best, place = splat(np.inf, 8), splat(0, 8)
    for at in range(0, inks.neighbors.shape[1], 8):
        cost = load(inks.steps, (guide, 4, at), 8)
        for channel in range(4):
            step = load(inks.steps, (guide, channel, at), 8)
            cost += step * (step * bends[channel] + tilts[channel])
        place, best = if_less(cost, best, load(PLACES, (at,), 8), place), if_less(cost, best, cost, best)
    label: int = inks.neighbors[guide, np.uint32(least_lane(if_less(least_lane(best), best, END, place)))]
    return label


@inner
def _bucket(labels: Array, at: int, length: int) -> U:
    key = U(0)
    for step in range(length):
        key = key << U(8) ^ U(labels[U(at + step)])
    return key * U(0x9E3779B97F4A7C15) >> U(64 - HASH_BITS)


@inner
def _foresee(band: Band, y: int, guides: Array, kinds: Array, inks: Inks, past: _Past, row: _Row) -> None:
    """Spread the errors above along the row, and find its wishes."""
    decay, echo = load(inks.decays, (0, 0), LANES), splat(0, LANES)
    for x in range(len(guides) - 1, -1, -1):
        store(row.above, (x, 0), echo)
        echo = (echo + load(past.columns, (x, 0), LANES)) * decay
    echo, spread = splat(0, LANES), splat(0, LANES)
    for x in range(len(guides)):
        spread = spread * decay + load(past.columns, (x, 0), LANES)
        store(row.above, (x, 0), load(row.above, (x, 0), LANES) + spread)
        row.guides[x] = row.wishes[x] = guides[x]
        if kinds[x] == FREE:
            row.wishes[x] = _literal(band, y, x, inks, row, echo)
            echo = (echo + _error(band, y, x, inks, row.wishes[x])) * decay + TINY


@inner
def _offer(
    beam: _Beam, live: U, here: int, distance: U, source: int, price: F, echo: Vector, fits: bool
) -> U:
    """Open a copy if it `fits` and is not open already, without a branch. Return the beam's new size."""
    beam.costs[live], beam.sources[live], beam.lengths[live], beam.distances[live] = (
        price,
        source,
        0,
        distance,
    )
    store(beam.echoes, (live, 0), echo)
    fresh = fits & (beam.open_at[distance] != here)
    beam.open_at[distance] = here
    return live + U(fresh)


@inner
def _offer_copy(
    beam: _Beam, live: U, start: int, x: int, source: int, first: int, prices: Tokens, echo: Vector
) -> U:
    distance = min(U(start + x - source), U(WINDOW))
    fits = (first <= source) & (source < start) & bool(distance < U(WINDOW)) & bool(live < U(BEAM))
    return _offer(beam, live, start + x, distance, source, prices.distances[distance], echo, fits)


@inner
def _forced_span(kinds: Array, guides: Array, x: int) -> int:
    """Return how many pixels can be taken in one step, because a run or a hold must cover them."""
    end, kind = x, kinds[U(x)]
    if x and kind != FREE and kind == kinds[U(x - 1)]:
        while (
            end < len(kinds)
            and kinds[U(end)] == kind
            and (kind == HELD or guides[U(end)] == guides[U(x - 1)])
        ):
            end += 1
    return end - x if end - x >= SHORTEST else 1


@inner
def _parse(
    band: Band,
    y: int,
    kinds: Array,
    inks: Inks,
    prices: Tokens,
    breadth: Breadth,
    past: _Past,
    row: _Row,
    beam: _Beam,
    start: int,
    first: int,
) -> float:
    """Find the best token that ends at each pixel of a row, and return the cost of the best way through."""
    width, tape, decay = len(kinds), past.tape, load(inks.decays, (0, 0), LANES)
    x, live, last, echo, total = 0, U(0), U(0), splat(0, LANES), 0.0
    while x < width:
        here, kind, span = start + x, kinds[U(x)], _forced_span(kinds, row.guides, x)
        if first > END + 1:
            live = _offer(
                beam, live, here, U(HOLD), here - first + END + 1, prices.distances[HOLD], echo, True
            )
        live = _offer(beam, live, here, U(RUNS) + last, int(np.int64(last)), prices.distances[1], echo, x > 0)
        for n in range(breadth.above):
            source = here - (width + 1) * (1 + n // 3) + (n + 1) % 3 - 1
            live = _offer_copy(beam, live, start, x, source, first, prices, echo)
        for table in range(len(CONTEXTS)):
            bucket = _bucket(row.guides if table == 2 else row.wishes, x, CONTEXTS[table])
            for n in range(breadth.hashed[table]):
                source = past.tables[table, bucket, U(past.heads[table, bucket] - n) & U(past.tables.shape[2] - 1)]
                live = _offer_copy(beam, live, start, x, source, first, prices, echo)

        if kind == FREE:
            last = U(_literal(band, y, x, inks, row, echo))
            best, echo = _step_freely(band, y, x, inks, row, tape, beam, live, last, echo, decay)
            best += prices.literals[last]
        else:
            last = U(row.guides[U(x + span - 1)])
            best, echo = _step_forced(band, y, x, span, inks, row, tape, beam, live, echo, decay)
            best += prices.literals[last] if span == 1 else F(np.inf)
        winner = -1
        for n in range(np.int64(live)):
            beam.lengths[n] += span
            closed = beam.costs[n] + prices.lengths[min(beam.lengths[n], np.uint32(LONGEST))]
            winner = n if closed < best else winner
            best = min(closed, best)
        x, total = x + span, total + float(best)
        row.ends[U(x - 1)], row.spans[U(x - 1)] = last, 1
        if winner >= 0:
            won = U(winner)
            source = beam.sources[won] + (span - 1) * (beam.distances[won] < RUNS)
            row.ends[U(x - 1)], row.spans[U(x - 1)] = source, beam.lengths[won]
            echo, last = load(beam.echoes, (won, 0), LANES), U(tape[U(source)])
        live = _prune(beam, live, best, start + x, span, prices)
    return total


@inner
def _step_freely(
    band: Band,
    y: int,
    x: int,
    inks: Inks,
    row: _Row,
    tape: Array,
    beam: _Beam,
    live: U,
    literal: U,
    echo: Vector,
    decay: Vector,
) -> tuple[F, Vector]:
    """Add a pixel's error to each open copy. Return the error that `literal` adds, and its echo."""
    gain, above = load(band.gains, (y, x, 0), LANES), load(row.above, (x, 0), LANES) * 2
    point = load(band.points, (y, x, 0), LANES)
    for n in range(np.int64(live)):
        error = (load(inks.points, (tape[beam.sources[n]], 0), LANES) - point) * gain
        own = load(beam.echoes, (n, 0), LANES)
        after = own + error
        beam.costs[n] += sum_of_lanes(error * (after + own + above))
        store(beam.echoes, (n, 0), after * decay + TINY)
    error = (load(inks.points, (literal, 0), LANES) - point) * gain
    return sum_of_lanes(error * (error + echo * 2 + above)), (echo + error) * decay + TINY


@inner
def _step_forced(
    band: Band,
    y: int,
    x: int,
    span: int,
    inks: Inks,
    row: _Row,
    tape: Array,
    beam: _Beam,
    live: U,
    echo: Vector,
    decay: Vector,
) -> tuple[F, Vector]:
    """Do likewise for a span of pixels that must take their guides, in one pass for all copies."""
    cost, pull, fade, after = splat(0, LANES), splat(0, LANES), splat(1, LANES), splat(0, LANES)
    for at in range(x, x + span):
        error = _error(band, y, at, inks, row.guides[U(at)])
        cost += error * (error + (after + load(row.above, (at, 0), LANES)) * 2)
        pull += error * fade * 2
        after, fade = (after + error) * decay + TINY, fade * decay + TINY
    for n in range(np.int64(live)):
        source, pace, at = beam.sources[n], beam.distances[n] < RUNS, 0
        while at < span and tape[U(source + at * pace)] == row.guides[U(x + at)]:
            at += 1
        own = load(beam.echoes, (n, 0), LANES)
        beam.costs[n] += sum_of_lanes(cost + pull * own) if at == span else F(np.inf)
        store(beam.echoes, (n, 0), after + own * fade)
    return sum_of_lanes(cost + pull * echo), after + echo * fade


@inner
def _prune(beam: _Beam, live: U, best: F, here: int, span: int, prices: Tokens) -> U:
    """Move the copies on to `here`, and keep those that are cheaper than opening them anew."""
    kept = U(0)
    for n in range(np.int64(live)):
        cost, distance = beam.costs[n] - best, beam.distances[n]
        beam.costs[kept], beam.lengths[kept], beam.distances[kept] = cost, beam.lengths[n], distance
        beam.sources[kept] = beam.sources[n] + span * (distance < RUNS)
        store(beam.echoes, (kept, 0), load(beam.echoes, (n, 0), LANES))
        alive = cost < prices.distances[distance if distance < RUNS else np.uint32(1)]
        beam.open_at[distance] = here * alive
        kept += U(alive)
    return kept


@inner
def _commit(
    band: Band,
    y: int,
    inks: Inks,
    past: _Past,
    row: _Row,
    start: int,
    first: int,
    counts: Tokens,
    labels: Array,
) -> None:
    """Follow the best way back from the row's end, write it on the tape, and index it for the rows below."""
    tape, decay, x = past.tape, load(inks.decays, (1, 0), LANES), len(labels) - 1
    while x >= 0:
        end, span = int(np.int64(row.ends[x])), int(np.int64(row.spans[x]))
        for back in range(span):
            tape[U(start + x - back)] = tape[U(end - back * (end >= END))]
        if span == 1:
            counts.literals[tape[end]] += 1
        else:
            counts.lengths[min(span, LONGEST)] += 1
            counts.distances[1 if end < END else HOLD if end < first else start + x - end] += 1
        x -= span
    for x in range(len(labels)):
        here = start + x
        label = labels[x] = tape[U(here)]
        store(
            past.columns,
            (x, 0),
            (load(past.columns, (x, 0), LANES) + _error(band, y, x, inks, label)) * decay + TINY,
        )
        if (label != tape[U(here - 1)]) | (label != tape[U(here + 1)]) | (label != tape[U(here + 2)]):
            for table in range(len(CONTEXTS)):
                bucket = (
                    _bucket(row.guides, x, CONTEXTS[table])
                    if table == 2
                    else _bucket(tape, here, CONTEXTS[table])
                )
                past.heads[table, bucket] += 1
                past.tables[table, bucket, U(past.heads[table, bucket]) & U(past.tables.shape[2] - 1)] = here
