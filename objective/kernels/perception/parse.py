"""Labelling a band row by row as a lossy LZ parse, with the least distortion plus λ times bits.

A row is coded as its file will code it, in literals and in matches with earlier labels. A beam of open
matches advances one pixel at a time. At every pixel the best way to end there, by a literal or by closing a
match, is where new matches start. The encoder later finds these matches again, or better ones.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy import float32, uint64

from vividq.objective.arrays import Flags, Labels, Singles
from vividq.objective.kernels.deflate_limits import LONGEST, SHORTEST
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.perception.beam import (
    RUNS,
    Beam,
    Tokens,
    advance,
    advance_over_fixed,
    best_to_close,
    extended,
    offer,
    open_match,
    prune,
)
from vividq.objective.kernels.perception.distortion import CHANNELS, LANES, TINY, Band, Lanes
from vividq.objective.kernels.perception.match_finder import (
    BY_NEAREST,
    END,
    HISTORY_START,
    HOLD,
    TABLES,
    MatchFinder,
    bucket_of,
    index_for_deflate,
    index_for_lzw,
    recent_place,
)
from vividq.objective.kernels.perception.row import (
    FLAT,
    FREE,
    HELD,
    PaletteTables,
    Row,
    best_literal,
    difference,
    pixel_at,
    prepare_row,
)
from vividq.objective.kernels.simd import (
    Vector,
    if_less,
    least_lane,
    less_bits,
    load,
    magnitude,
    splat,
    store,
)

# So that a row can match itself, the best labels so far are written every few pixels. The latest are likely
# to change, so they are indexed only later.
DRAFT_PIXELS, DRAFT_LAG = 8, 6


class MatchDepth(NamedTuple):
    """How many matches are tried at each pixel."""

    hashed: tuple[int, int, int, int]  # From each of the hash tables. The greatest is a power of two.
    above: int  # From the nearest places in the rows above.
    lzw: bool = False  # Whether only the strings that GIF's LZW has learnt may be copied.


@kernel
def nearest_entries(
    points: Annotated[Lanes, f"count, {LANES}"],
    planes: Annotated[Singles, f"{CHANNELS + 2}, columns", "columns % 16 == 0"],
    scales: Annotated[Singles, f"{CHANNELS}"],
) -> Annotated[Labels, "count"]:
    """Return the entry nearest to each point, after its channels are multiplied by `scales`.

    `planes` has the entries' scaled channels, and then their costs for translucent and for opaque points.
    """
    labels, places = np.empty(len(points), np.uint16), np.arange(planes.shape[1]).astype(float32)
    for n in range(len(points)):
        best, place, opaque = splat(np.inf, 16), splat(0, 16), int(points[n, 0] == points[n, 3])
        for at in range(0, planes.shape[1], 16):
            cost = load(planes, (CHANNELS + opaque, at), 16)
            for channel in range(CHANNELS):
                error = load(planes, (channel, at), 16) - float32(points[n, channel]) * scales[channel]
                cost += error * error
            place, best = if_less(cost, best, load(places, (at,), 16), place), if_less(cost, best, cost, best)
        labels[n] = least_lane(if_less(least_lane(best), best, END, place))
    return labels


@kernel
def parse_band(
    band: Band,
    nearest: Annotated[Labels, "colors"],
    flat: Annotated[Flags, "colors"],
    previous: Annotated[Labels, "previous_rows, width", "previous_rows == 1 or previous_rows == height"],
    held: Annotated[Flags, "held_rows, width", "held_rows == 1 or held_rows == height"],
    palette: PaletteTables,
    costs: Tokens,
    depth: MatchDepth,
    finder: MatchFinder,
    beam: Beam,
    counts: Tokens,
) -> tuple[Annotated[Labels, "height, width"], float]:
    """Return the labels and their cost, and add their tokens to `counts`.

    `nearest` has an entry for each of the band's colours, which the `flat` ones must take. `held` pixels must
    keep their `previous` labels. In these two, one row may stand for all.
    """
    (height, width), decay, total = band.indices.shape, load(band.decays, (1, 0), LANES), 0.0
    columns, above = np.zeros((width, LANES), float32), np.zeros((width, LANES), float32)
    provisional, guides = np.zeros(width + TABLES, np.uint16), np.zeros(width + TABLES, np.uint16)
    tokens, terms = np.zeros((width, 3), np.int64), np.zeros((4, LANES), float32)
    labels, kinds = np.empty((height, width), np.uint16), np.empty(width, np.uint8)
    for y in range(height):
        start, slack = HISTORY_START + y * (width + 1), band.slack[y]
        before, same = previous[min(y, len(previous) - 1)], held[min(y, len(held) - 1)]
        row = Row(
            start,
            band,
            palette,
            band.indices[y],
            band.gains[y],
            slack,
            before,
            kinds,
            guides,
            above,
            provisional,
            tokens,
            terms,
        )
        for x in range(width):
            kinds[x] = HELD if same[x] else FLAT if flat[row.indices[x]] else FREE
            guides[x] = before[x] if same[x] else nearest[row.indices[x]]
        prepare_row(row, columns)
        cost, indexed = _parse_row(row, finder, beam, costs, depth)
        total += cost
        _write_labels(row, finder, 0, width)
        for x in range(width):
            label, column = finder.history[uint64(start + x)], load(columns, (x, 0), LANES)
            # A match within the row was judged by a draft, so its labels are checked again.
            if kinds[x] == FREE:
                pixel = pixel_at(row, x)
                if less_bits(pixel.limit, magnitude(difference(row, pixel, label))):
                    label = guides[x]
                column += difference(row, pixel, label) * pixel.gain
            elif label != guides[x]:
                label = provisional[x]
            finder.history[uint64(start + x)], labels[y, x] = label, before[x] if label == HOLD else label
            store(columns, (x, 0), column * decay + TINY)
        _count_tokens(row, finder, counts)
        if depth.lzw:
            index_for_lzw(finder, start, width)
        else:
            index_for_deflate(finder, guides, start, indexed, width)
    return labels, total


@inner
def _parse_row(
    row: Row, finder: MatchFinder, beam: Beam, costs: Tokens, depth: MatchDepth
) -> tuple[float, int]:
    """Find the best token that ends at each pixel. Return the row's cost, and how much of it is indexed."""
    x, live, last, carried, total, indexed = 0, uint64(0), int(np.int64(END)), splat(0, LANES), 0.0, 0
    while x < len(row.kinds):
        here, span = row.start + x, _fixed_span(row, x)
        if row.previous[uint64(x)] != END:
            live += open_match(beam, live, here, uint64(RUNS + HOLD), HOLD, costs.distances[0], carried)
        if x:
            live += open_match(beam, live, here, uint64(RUNS + last), last, costs.distances[1], carried)
        fresh = _fresh_run(row, x, last)
        if fresh != HOLD:
            cost = costs.literals[uint64(fresh)] + costs.distances[1]
            live += open_match(beam, live, here, uint64(RUNS + fresh), fresh, cost, carried)
        live = _find_matches(beam, live, row, x, finder, costs, depth, carried)
        if row.kinds[uint64(x)] == FREE:
            pixel = pixel_at(row, x)
            last = best_literal(row, x, pixel, carried)
            best, carried = extended(row, pixel, last, carried)
            advance(beam, live, row, pixel, finder)
        else:
            last = row.provisional[uint64(x)]
            best, carried = float32(0), carried * advance_over_fixed(beam, live, row, x, span, finder) + TINY
        best += costs.literals[uint64(last)] if span == 1 else float32(np.inf)
        winner, best = best_to_close(beam, live, span, costs, best)
        source, length = last, 1
        if winner >= 0:
            slot = uint64(winner)
            source, length = (
                beam.sources[slot] + (span - 1) * (beam.distances[slot] < RUNS),
                beam.lengths[slot],
            )
            last, carried = finder.history[uint64(source)], load(beam.carried, (slot, 0), LANES)
        x, total = x + span, total + float(best)
        row.tokens[uint64(x - 1), 0], row.tokens[uint64(x - 1), 1] = source, length
        live = prune(beam, live, best, row.start + x, span, finder, costs, _fresh_run(row, x, last))
        if depth.hashed[BY_NEAREST] and x >= indexed + DRAFT_LAG + DRAFT_PIXELS and x < len(row.kinds):
            _write_labels(row, finder, indexed, x)
            index_for_deflate(finder, row.nearest, row.start, indexed, x - DRAFT_LAG)
            indexed = x - DRAFT_LAG
    return total, indexed


@inner
def _fresh_run(row: Row, x: int, last: int) -> int:
    """Return the label of a run that could start here with a literal, or else `HOLD`.

    A rare label may not be worth a literal for one pixel, and yet be worth it for a whole line.
    """
    label = int(np.int64(row.nearest[uint64(x)]))
    is_run = (label == row.nearest[uint64(x + 1)]) & (label == row.nearest[uint64(x + 2)])
    return label if is_run & (label != last) & (row.provisional[uint64(x)] != HOLD) & (label < HOLD) else HOLD


@inner
def _fixed_span(row: Row, x: int) -> int:
    """Return how many pixels can be taken in one step, because a run is sure to cover them."""
    end, kinds, labels = x, row.kinds, row.provisional
    if x and kinds[uint64(x - 1)] != FREE:
        while (
            end < len(kinds) and kinds[uint64(end)] != FREE and labels[uint64(end)] == labels[uint64(x - 1)]
        ):
            end += 1
    return end - x if end - x >= SHORTEST else 1


@inner
def _find_matches(
    beam: Beam,
    live: uint64,
    row: Row,
    x: int,
    finder: MatchFinder,
    costs: Tokens,
    depth: MatchDepth,
    carried: Vector,
) -> uint64:
    here = row.start + x
    for n in range(depth.above):
        source = here - (len(row.kinds) + 1) * (1 + n // 3) + (n + 1) % 3 - 1
        live = offer(beam, live, here, source, finder, costs, carried)
    for table in range(TABLES):
        bucket = bucket_of(row.nearest if table == BY_NEAREST else row.provisional, x, table)
        for age in range(depth.hashed[table]):
            live = offer(beam, live, here, recent_place(finder, table, bucket, age), finder, costs, carried)
    return live


@inner
def _write_labels(row: Row, finder: MatchFinder, first: int, end: int) -> None:
    """Follow the best way back from `end` to `first`, and then write its labels into the history."""
    tokens, history, x = row.tokens, finder.history, end
    while x > first:
        begin = max(x - tokens[uint64(x - 1), 1], first)
        tokens[uint64(begin), 2], x = x, begin
    while x < end:
        stop = tokens[uint64(x), 2]
        source, target = tokens[uint64(stop - 1), 0], history[row.start + x : row.start + stop]
        if source < END:
            for at in range(len(target)):
                target[at] = source
        else:
            for at in range(len(target)):
                target[at] = history[uint64(source + 1 - len(target) + at)]
        x = stop


@inner
def _count_tokens(row: Row, finder: MatchFinder, counts: Tokens) -> None:
    x = len(row.kinds) - 1
    while x >= 0:
        source, length = row.tokens[x, 0], row.tokens[x, 1]
        if length == 1 or (source < HOLD and finder.history[row.start + x - length] != source):
            counts.literals[source] += 1
        if length > 1:
            counts.lengths[min(length, LONGEST)] += 1
            counts.distances[int(source != HOLD) if source < END else row.start + x - source] += 1
        x -= length
