"""One row of a band, and the best literal for each of its pixels."""

from typing import NamedTuple

import numpy as np

from vividq.objective.backends.cpu.jit import inner
from vividq.objective.backends.cpu.simd import Vector, if_less, least_lane, load, splat, store
from vividq.objective.perception.model import DECAYS, LANES, Inks
from vividq.objective.perception.planes import F
from vividq.objective.perception.tape import END, U
from vividq.objective.terms import Array

FREE, FLAT, HELD = 0, 1, 2  # A pixel may take any label; its guide; or its guide, kept from the frame before.
_PLACES = np.arange(END, dtype=F)


class Row(NamedTuple):
    """What is known of a row's pixels, and room for what is worked out."""

    start: int  # Its place on the tape.
    inks: Inks
    points: Array
    gains: Array
    kinds: Array
    guides: Array  # Labels that are near the pixels' colours.
    above: Array  # What the errors of the rows above add at each pixel.
    wishes: Array  # The labels that literals alone would give, by which copies are looked up.
    tokens: Array  # For each pixel, the last source and the length of the best token that ends there.
    terms: Array


@inner
def error_at(row: Row, x: int, label: int) -> Vector:
    """Return a label's error at a pixel, times the gains."""
    return (load(row.inks.points, (label, 0), LANES) - load(row.points, (x, 0), LANES)) * load(
        row.gains, (x, 0), LANES
    )


@inner
def best_literal(row: Row, x: int, echo: Vector) -> int:
    """Choose among the guide's neighbours. The cost of a step from it is a parabola in each channel."""
    guide, gain, inks, terms = row.guides[U(x)], load(row.gains, (x, 0), LANES), row.inks, row.terms
    store(terms, (0, 0), gain * gain)
    store(terms, (1, 0), gain * (error_at(row, x, guide) + load(row.above, (x, 0), LANES) + echo) * 2)
    bends, tilts = _by_channel(terms[0]), _by_channel(terms[1])
    best, place = splat(np.inf, 8), splat(0, 8)
    for at in range(0, inks.neighbors.shape[1], 8):
        cost = load(inks.steps, (guide, 4, at), 8)
        for channel in range(4):
            step = load(inks.steps, (guide, channel, at), 8)
            cost += step * (step * bends[channel] + tilts[channel])
        place, best = if_less(cost, best, load(_PLACES, (at,), 8), place), if_less(cost, best, cost, best)
    label: int = inks.neighbors[guide, np.uint32(least_lane(if_less(least_lane(best), best, END, place)))]
    return label


@inner
def _by_channel(lanes: Array) -> tuple[F, F, F, F]:
    return lanes[0] + lanes[4] + lanes[7], lanes[1] + lanes[5], lanes[2] + lanes[6], lanes[3]


@inner
def foresee(row: Row, columns: Array) -> None:
    """Spread the echoes that come down the `columns` along the row, and find its wishes."""
    decay, spread = load(DECAYS, (0, 0), LANES), splat(0, LANES)
    for x in range(len(columns) - 1, -1, -1):
        store(row.above, (x, 0), spread)
        spread = (spread + load(columns, (x, 0), LANES)) * decay
    spread = splat(0, LANES)
    for x in range(len(columns)):
        spread = spread * decay + load(columns, (x, 0), LANES)
        store(row.above, (x, 0), load(row.above, (x, 0), LANES) + spread)
        row.wishes[x] = row.guides[x]
        if row.kinds[x] == FREE:
            row.wishes[x] = best_literal(row, x, splat(0, LANES))
