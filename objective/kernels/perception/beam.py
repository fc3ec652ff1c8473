"""The matches that are open at one pixel of a row. Their costs are relative to the best way to end there."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy import float32, uint32, uint64
from numpy.typing import NDArray

from vividq.objective.arrays import Singles
from vividq.objective.kernels.deflate_limits import LONGEST, WINDOW
from vividq.objective.kernels.library import inner
from vividq.objective.kernels.perception.distortion import LANES, TINY
from vividq.objective.kernels.perception.match_finder import END, HOLD, OLDEST, PADDING, MatchFinder
from vividq.objective.kernels.perception.row import Pixel, Row, difference
from vividq.objective.kernels.simd import (
    Vector,
    if_less,
    less_bits,
    load,
    lowest_bit,
    magnitude,
    store,
    sum_of_lanes,
)

RUNS = WINDOW + 1  # Added to a label, it stands for the distance of a run of that label.
MAX_MATCHES = 128
FADE_PIXELS = 32  # After so many, next to nothing is left of an error.
SLOTS = MAX_MATCHES + END + 2  # Runs are never refused.


class Tokens(NamedTuple):
    """A count or a cost for each literal, each length of a match and each distance."""

    literals: Annotated[Singles, "literals", f"literals >= {END}"]
    lengths: Annotated[Singles, f"{LONGEST + 1}"]
    distances: Annotated[Singles, "distances", f"distances > {WINDOW}"]


class Beam(NamedTuple):
    """Arrays with a slot for each match. The caller keeps count of those that are live."""

    costs: Annotated[Singles, f"{SLOTS}"]
    carried: Annotated[Singles, f"{SLOTS}, {LANES}"]
    sources: Annotated[NDArray[uint32], f"{SLOTS}"]
    lengths: Annotated[NDArray[uint32], f"{SLOTS}"]
    distances: Annotated[NDArray[uint32], f"{SLOTS}"]
    # For each distance, the place at which it is in the beam.
    open_at: Annotated[NDArray[uint32], f"{RUNS + END}"]


def new_beam() -> Beam:
    """Return an empty beam."""
    sources, lengths, distances = np.zeros((3, SLOTS), uint32)
    costs, carried = np.zeros(SLOTS, float32), np.zeros((SLOTS, LANES), float32)
    return Beam(costs, carried, sources, lengths, distances, np.zeros(RUNS + END, uint32))


@inner
def open_match(
    beam: Beam, slot: uint64, here: int, distance: uint64, source: int, cost: float32, carried: Vector
) -> uint64:
    """Put a match into a slot, and return 1 if it is not open already. It takes no branch."""
    beam.costs[slot], beam.sources[slot], beam.lengths[slot], beam.distances[slot] = cost, source, 0, distance
    store(beam.carried, (slot, 0), carried)
    is_new = beam.open_at[distance] != here
    beam.open_at[distance] = here
    return uint64(is_new)


@inner
def offer(
    beam: Beam, live: uint64, here: int, source: int, finder: MatchFinder, costs: Tokens, carried: Vector
) -> uint64:
    """Open a match if the file can code it, and return the number that are live."""
    distance = min(uint64(here - source), uint64(WINDOW))
    fits = (finder.state[OLDEST] <= source) & (distance < uint64(WINDOW)) & (live < uint64(MAX_MATCHES))
    return live + (
        uint64(fits) & open_match(beam, live, here, distance, source, costs.distances[distance], carried)
    )


@inner
def extended(row: Row, pixel: Pixel, label: int, carried: Vector) -> tuple[float32, Vector]:
    """Return the distortion that a label adds, which is infinite beyond the limit, and the carried error."""
    plain = difference(row, pixel, label)
    error = plain * pixel.gain
    added = if_less(pixel.limit, magnitude(plain), np.inf, error * (error + (carried + pixel.above) * 2))
    return sum_of_lanes(added), (carried + error) * pixel.decay + TINY


@inner
def advance(beam: Beam, live: uint64, row: Row, pixel: Pixel, finder: MatchFinder) -> None:
    """Extend each match by a pixel that may take any label."""
    for n in range(np.int64(live)):
        added, carried = extended(
            row, pixel, finder.history[beam.sources[n]], load(beam.carried, (n, 0), LANES)
        )
        beam.costs[n] += added
        store(beam.carried, (n, 0), carried)


@inner
def advance_over_fixed(beam: Beam, live: uint64, row: Row, x: int, span: int, finder: MatchFinder) -> Vector:
    """Extend each match over pixels of one fixed label, which add no error. Return the decay over them."""
    decay, label = load(row.band.decays, (0, 0), LANES), row.provisional[uint64(x)]
    fade = decay
    for _ in range(min(span, FADE_PIXELS) - 1):
        fade = fade * decay
    for n in range(np.int64(live)):
        source, same = beam.sources[n], 0
        if span == 1 or beam.distances[n] >= RUNS:
            same = span * (
                (finder.history[source] == label)
                | (span == 1) & (finder.history[source] == row.nearest[uint64(x)])
            )
        else:
            while same < span:
                differing = less_bits(0, magnitude(load(finder.history, (source + same,), PADDING) - label))
                if differing:
                    same += lowest_bit(differing)
                    break
                same += PADDING
        beam.costs[n] += float32(0 if same >= span else np.inf)
        store(beam.carried, (n, 0), load(beam.carried, (n, 0), LANES) * fade + TINY)
    return fade


@inner
def best_to_close(beam: Beam, live: uint64, span: int, costs: Tokens, best: float32) -> tuple[int, float32]:
    """Lengthen the matches. Return the slot and the cost of the cheapest to end here, or -1 and `best`."""
    winner = -1
    for n in range(np.int64(live)):
        beam.lengths[n] += span
        closed = beam.costs[n] + costs.lengths[min(beam.lengths[n], uint32(LONGEST))]
        winner = n if closed < best else winner
        best = min(closed, best)
    return winner, best


@inner
def prune(
    beam: Beam,
    live: uint64,
    best: float32,
    here: int,
    span: int,
    finder: MatchFinder,
    costs: Tokens,
    fresh: int,
) -> uint64:
    """Move the matches on to `here`, and keep those that are cheaper than opening them anew.

    A new run of the label `fresh` would also need a literal.
    """
    kept = uint64(0)
    for n in range(np.int64(live)):
        cost, distance, length = beam.costs[n] - best, beam.distances[n], beam.lengths[n]
        source = beam.sources[n] + span * (distance < RUNS)
        beam.costs[kept], beam.sources[kept] = cost, source
        beam.lengths[kept], beam.distances[kept] = length, distance
        store(beam.carried, (kept, 0), load(beam.carried, (n, 0), LANES))
        cost -= costs.literals[uint64(fresh)] if (distance == RUNS + fresh) & (fresh != HOLD) else float32(0)
        alive = cost < costs.distances[distance if distance < RUNS else uint32(distance != RUNS + HOLD)]
        if len(finder.reaches) and distance < RUNS:
            alive &= length < finder.reaches[uint64(source - length)]
        beam.open_at[distance] = here * alive
        kept += uint64(alive)
    return kept
