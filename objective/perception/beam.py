"""The copies that are open at one pixel of a row. Their costs are relative to the best way to end there."""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.cpu.jit import inner, kernel
from vividq.objective.backends.cpu.simd import Vector, load, splat, store, sum_of_lanes
from vividq.objective.perception.model import DECAYS, LANES, TINY
from vividq.objective.perception.planes import F
from vividq.objective.perception.prices import HOLD, LONGEST, WINDOW, Tokens
from vividq.objective.perception.row import Row, error_at
from vividq.objective.perception.tape import END, OLDEST, Tape, U
from vividq.objective.terms import Array

RUNS = WINDOW + 1  # Added to a label, it stands for the distance of a run of that label.
MOST_COPIES = 128
SLOTS = MOST_COPIES + END + 2  # Runs and a hold are never refused.


class Beam(NamedTuple):
    """Arrays with a slot for each copy. The caller keeps count of those that are live."""

    costs: Array
    echoes: Array
    sources: Array
    lengths: Array
    distances: Array
    open_at: Array  # For each distance, the place at which it is in the beam.


@kernel
def new_beam() -> Beam:
    """Return an empty beam."""
    whole = np.zeros((3, SLOTS), np.uint32)
    costs, echoes = np.zeros(SLOTS, F), np.zeros((SLOTS, LANES), F)
    return Beam(costs, echoes, whole[0], whole[1], whole[2], np.zeros(RUNS + END, np.uint32))


@inner
def opened(beam: Beam, live: U, here: int, distance: U, source: int, price: F, echo: Vector) -> U:
    """Put a copy into the next slot, and return 1 if it is not open already. It takes no branch."""
    beam.costs[live], beam.sources[live], beam.lengths[live], beam.distances[live] = (
        price,
        source,
        0,
        distance,
    )
    store(beam.echoes, (live, 0), echo)
    fresh = beam.open_at[distance] != here
    beam.open_at[distance] = here
    return U(fresh)


@inner
def offer(beam: Beam, live: U, row: Row, x: int, source: int, tape: Tape, prices: Tokens, echo: Vector) -> U:
    """Open a copy from an earlier row if the file can spell it, and return the number that are live."""
    distance = min(U(row.start + x - source), U(WINDOW))
    fits = (
        (tape.state[OLDEST] <= source)
        & (source < row.start)
        & (distance < U(WINDOW))
        & (live < U(MOST_COPIES))
    )
    return live + (
        U(fits) & opened(beam, live, row.start + x, distance, source, prices.distances[distance], echo)
    )


@inner
def advance(beam: Beam, live: U, row: Row, x: int, tape: Tape, literal: U, echo: Vector) -> tuple[F, Vector]:
    """Add a pixel's error to each copy. Return the error that `literal` would add, and its echo."""
    point, gain = load(row.points, (x, 0), LANES), load(row.gains, (x, 0), LANES)
    above, decay = load(row.above, (x, 0), LANES) * 2, load(DECAYS, (0, 0), LANES)
    for n in range(np.int64(live)):
        error = (load(row.inks.points, (tape.labels[beam.sources[n]], 0), LANES) - point) * gain
        own = load(beam.echoes, (n, 0), LANES)
        beam.costs[n] += sum_of_lanes(error * (own + error + own + above))
        store(beam.echoes, (n, 0), (own + error) * decay + TINY)
    error = (load(row.inks.points, (literal, 0), LANES) - point) * gain
    return sum_of_lanes(error * (error + echo * 2 + above)), (echo + error) * decay + TINY


@inner
def leap(beam: Beam, live: U, row: Row, x: int, span: int, tape: Tape, echo: Vector) -> tuple[F, Vector]:
    """Advance over pixels that must take their guides, summing their errors once for all copies."""
    cost, pull, fade, after = splat(0, LANES), splat(0, LANES), splat(1, LANES), splat(0, LANES)
    decay = load(DECAYS, (0, 0), LANES)
    for at in range(x, x + span):
        error = error_at(row, at, row.guides[U(at)])
        cost += error * (error + (after + load(row.above, (at, 0), LANES)) * 2)
        pull += error * fade * 2
        after, fade = (after + error) * decay + TINY, fade * decay + TINY
    for n in range(np.int64(live)):
        source, pace, at = beam.sources[n], beam.distances[n] < RUNS, 0
        while at < span and tape.labels[U(source + at * pace)] == row.guides[U(x + at)]:
            at += 1
        own = load(beam.echoes, (n, 0), LANES)
        beam.costs[n] += sum_of_lanes(cost + pull * own) if at == span else F(np.inf)
        store(beam.echoes, (n, 0), after + own * fade)
    return sum_of_lanes(cost + pull * echo), after + echo * fade


@inner
def best_to_close(beam: Beam, live: U, span: int, prices: Tokens, best: F) -> tuple[int, F]:
    """Lengthen the copies. Return the slot and the cost of the cheapest to end here, or -1 and `best`."""
    winner = -1
    for n in range(np.int64(live)):
        beam.lengths[n] += span
        closed = beam.costs[n] + prices.lengths[min(beam.lengths[n], np.uint32(LONGEST))]
        winner = n if closed < best else winner
        best = min(closed, best)
    return winner, best


@inner
def prune(beam: Beam, live: U, best: F, here: int, span: int, tape: Tape, prices: Tokens) -> U:
    """Move the copies on to `here`, and keep those that are cheaper than opening them anew."""
    kept = U(0)
    for n in range(np.int64(live)):
        cost, distance, length = beam.costs[n] - best, beam.distances[n], beam.lengths[n]
        source = beam.sources[n] + span * (distance < RUNS)
        beam.costs[kept], beam.sources[kept], beam.lengths[kept], beam.distances[kept] = (
            cost,
            source,
            length,
            distance,
        )
        store(beam.echoes, (kept, 0), load(beam.echoes, (n, 0), LANES))
        alive = cost < prices.distances[distance if distance < RUNS else np.uint32(1)]
        if len(tape.reaches) and HOLD < distance < RUNS:
            alive &= length < tape.reaches[U(source - length)]
        beam.open_at[distance] = here * alive
        kept += U(alive)
    return kept
