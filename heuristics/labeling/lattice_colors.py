"""Further colours for a picture that would be best off with fewer, at the least cost.

Each missing colour is given one pixel. The colours are the cheapest lattice points near the palette,
the corners and the pixels themselves, under whichever cap makes their total the least.
"""

import heapq
from itertools import count

import numpy as np

from vividq.heuristics.palette.lattice import cube_offsets
from vividq.objective.arrays import (
    AnyLabels,
    Colors,
    Coordinates,
    Flags,
    Floats,
    Indices,
    Integers,
    Pixels,
    pack_colors,
    unpack_colors,
)
from vividq.objective.terms import ORIGIN, Terms, assignment_planes, corner_costs

SAMPLE = 512  # About this many pixels are considered beyond those needed, and twice as many colours.
PRICE_CHUNK = 256  # Colours priced at once.


def _donors(labels: AnyLabels, counts: Integers, spare: Integers, missing: int) -> tuple[Indices, Indices]:
    """Return a pixel that each entry keeps, and *donors*: `spare` pixels from all over its cluster."""
    order, ends = np.argsort(labels, kind="stable"), np.cumsum(counts)
    wanted = min(SAMPLE + missing, spare.sum())
    quota = next(2**n for n in count() if np.minimum(spare, 2**n).sum() >= wanted)
    places = [
        end - size + np.arange(taken) * size // max(taken, 1)
        for end, size, taken in zip(ends, spare, np.minimum(spare, quota), strict=True)
    ]
    return order.take(ends - counts, mode="clip"), order[np.concatenate(places)]


def _sites(palette: Integers, donors: Integers, missing: int) -> Integers:
    """Return the unused lattice points worth pricing."""
    dims = palette.shape[1]
    anchors = np.vstack([palette, 255 * np.indices((2,) * dims).reshape(dims, -1).T])
    for radius in count(1):
        around = (anchors[:, None] + cube_offsets(radius, dims)).clip(0, 255).reshape(-1, dims)
        near = np.vstack([around, donors]).astype(np.uint8)
        codes = np.setdiff1d(pack_colors(near), pack_colors(palette.astype(np.uint8)))
        if len(codes) >= 2 * SAMPLE + 4 * missing:
            break
    return unpack_colors(codes, dims).astype(np.int64)


def _affordable(terms: Terms, palette: Integers, sites: Integers, prices: Floats, missing: int) -> Flags:
    """Return a mask of the sites within the cap at which the cheapest `missing` of them cost the least."""
    caps = np.maximum(corner_costs(sites), corner_costs(palette).max())
    cheapest: list[float] = []  # Negated, so that the largest is on top.
    total, best, best_cap = 0.0, np.inf, np.inf
    order = np.argsort(caps, kind="stable")
    for cap, price in zip(caps[order].tolist(), prices[order].tolist(), strict=True):
        heapq.heappush(cheapest, -price)
        total += price + (heapq.heappop(cheapest) if len(cheapest) > missing else 0)
        if len(cheapest) == missing and total + 2 * terms.cap_mass * cap <= best:
            best, best_cap = total + 2 * terms.cap_mass * cap, cap
    return np.asarray(caps <= best_cap)


def _choose(
    terms: Terms, palette: Integers, donors: Integers, painted: Integers, missing: int
) -> tuple[Integers, Indices]:
    """Return the colours to add, and the index of the donor pixel that takes each in place of `painted`."""
    sites = _sites(palette, donors, missing)
    planes = assignment_planes(sites, terms.pull).astype(float).T
    rows = np.column_stack([donors - ORIGIN, np.ones(len(donors))])
    current = np.einsum("nd,dn->n", rows, assignment_planes(painted, terms.pull))
    chunks = np.split(planes, np.arange(PRICE_CHUNK, len(sites), PRICE_CHUNK))
    prices = np.concatenate([(chunk @ rows.T - current).min(axis=1) for chunk in chunks])
    affordable = np.flatnonzero(_affordable(terms, palette, sites, prices, missing))
    queue = sorted((prices[site], site) for site in affordable)
    chosen: dict[int, np.intp] = {}
    while len(chosen) < missing:
        _, site = heapq.heappop(queue)
        extra_costs = rows @ planes[site] - current
        donor = int(extra_costs.argmin())
        if queue and extra_costs[donor] > queue[0][0] + 1e-6:  # Its best donor has gone to another site.
            heapq.heappush(queue, (extra_costs[donor], site))
        else:
            chosen[donor], current[donor] = site, -np.inf
    return sites[list(chosen.values())], np.array(list(chosen))


def cheapest_colors(
    pixels: Pixels, palette: Coordinates, labels: AnyLabels, terms: Terms, size: int, first: int = 0
) -> tuple[Colors, Indices]:
    """Return the palette with its unused entries, from `first` on, filled, and a pixel for each entry."""
    palette = np.pad(palette.astype(np.int64), [(0, size - len(palette)), (0, 0)])
    counts, free = np.bincount(labels, minlength=size), np.arange(size) >= first
    unused, keeping = free & (counts == 0), free & (counts > 0)
    reserved, donors = _donors(labels, counts, counts - keeping, missing := int(unused.sum()))
    colors, painted = pixels[donors].astype(np.int64), palette[labels[donors]]
    palette[unused], takers = _choose(terms, palette[~unused], colors, painted, missing)
    reserved[unused] = donors[takers]
    return palette.astype(np.uint8), reserved


def assign_reserved(labels: AnyLabels, reserved: Indices, first: int = 0) -> None:
    """Give each entry that no pixel chose, from `first` on, the pixel kept for it. `labels` is changed."""
    while len(unused := first + np.flatnonzero(np.bincount(labels, minlength=len(reserved))[first:] == 0)):
        labels[reserved[unused]] = unused
