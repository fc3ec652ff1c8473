"""Further colours for a picture that would be best off with fewer, at the least cost.

Each missing colour is given one pixel. The colours are the cheapest lattice points near the palette,
the corners and the pixels themselves, under whichever cap makes their total the least.
"""

import heapq
from itertools import count

import numpy as np

from vividq.heuristics.palette.lattice import cube_offsets
from vividq.objective.terms import ORIGIN, Array, Terms, assignment_planes, corner_costs

SAMPLE = 512  # About this many pixels are considered beyond those needed, and twice as many colours.
PRICE_CHUNK = 256  # Colours priced at once.


def _donors(labels: Array, counts: Array, spare: Array, missing: int) -> tuple[Array, Array]:
    """Return a pixel for each entry to keep, and others, spread over every cluster, that it can `spare`."""
    order, ends = np.argsort(labels, kind="stable"), np.cumsum(counts)
    wanted = min(SAMPLE + missing, spare.sum())
    quota = next(2**n for n in count() if np.minimum(spare, 2**n).sum() >= wanted)
    places = [
        end - size + np.arange(taken) * size // max(taken, 1)
        for end, size, taken in zip(ends, spare, np.minimum(spare, quota), strict=True)
    ]
    return order.take(ends - counts, mode="clip"), order[np.concatenate(places)]


def _sites(palette: Array, donors: Array, missing: int) -> Array:
    """Return the unused lattice points worth pricing."""
    dims = palette.shape[1]
    place = 256 ** np.arange(dims)
    hubs = np.vstack([palette, 255 * np.indices((2,) * dims).reshape(dims, -1).T])
    for radius in count(1):
        around = (hubs[:, None] + cube_offsets(radius, dims)).clip(0, 255) @ place
        codes = np.setdiff1d(np.append(around, donors @ place), palette @ place)
        if len(codes) >= 2 * SAMPLE + 4 * missing:
            break
    sites: Array = codes[:, None] // place % 256
    return sites


def _affordable(terms: Terms, palette: Array, sites: Array, prices: Array, missing: int) -> Array:
    """Return a mask of the sites within the cap at which the cheapest `missing` of them cost the least."""
    caps = np.maximum(corner_costs(sites), corner_costs(palette).max())
    cheapest: list[float] = []  # Negated, so that the dearest is on top.
    total, best, best_cap = 0.0, np.inf, np.inf
    order = np.argsort(caps, kind="stable")
    for cap, price in zip(caps[order].tolist(), prices[order].tolist(), strict=True):
        heapq.heappush(cheapest, -price)
        total += price + (heapq.heappop(cheapest) if len(cheapest) > missing else 0)
        if len(cheapest) == missing and total + 2 * terms.cap_mass * cap <= best:
            best, best_cap = total + 2 * terms.cap_mass * cap, cap
    within: Array = caps <= best_cap
    return within


def _choose(terms: Terms, palette: Array, donors: Array, served: Array, missing: int) -> tuple[Array, Array]:
    """Return the colours to add, and the index of the donor pixel that takes each in place of `served`."""
    sites = _sites(palette, donors, missing)
    planes = assignment_planes(sites, terms.pull).astype(float).T
    rows = np.column_stack([donors - ORIGIN, np.ones(len(donors))])
    current = np.einsum("nd,dn->n", rows, assignment_planes(served, terms.pull))
    chunks = np.split(planes, np.arange(PRICE_CHUNK, len(sites), PRICE_CHUNK))
    prices = np.concatenate([(chunk @ rows.T - current).min(axis=1) for chunk in chunks])
    affordable = np.flatnonzero(_affordable(terms, palette, sites, prices, missing))
    queue = sorted((prices[site], site) for site in affordable)
    chosen: dict[int, np.intp] = {}
    while len(chosen) < missing:
        _, site = heapq.heappop(queue)
        offers = rows @ planes[site] - current
        donor = int(offers.argmin())
        if queue and offers[donor] > queue[0][0] + 1e-6:  # Its best donor has gone to another site.
            heapq.heappush(queue, (offers[donor], site))
        else:
            chosen[donor], current[donor] = site, -np.inf
    return sites[list(chosen.values())], np.array(list(chosen))


def cheapest_colors(
    pixels: Array, palette: Array, labels: Array, terms: Terms, size: int, first: int = 0
) -> tuple[Array, Array]:
    """Return the palette with new colours for its idle entries, from `first` on, and each entry's pixel."""
    palette = np.pad(palette.astype(np.int64), [(0, size - len(palette)), (0, 0)])
    counts, free = np.bincount(labels, minlength=size), np.arange(size) >= first
    idle, keeping = free & (counts == 0), free & (counts > 0)
    owners, donors = _donors(labels, counts, counts - keeping, missing := int(idle.sum()))
    served = palette[labels[donors]]
    palette[idle], takers = _choose(terms, palette[~idle], pixels[donors].astype(np.int64), served, missing)
    owners[idle] = donors[takers]
    return palette.astype(np.uint8), owners


def seat_owners(labels: Array, owners: Array, first: int = 0) -> Array:
    """Give each entry that no pixel chose, from `first` on, the pixel kept for it. `labels` is changed."""
    while len(unused := first + np.flatnonzero(np.bincount(labels, minlength=len(owners))[first:] == 0)):
        labels[owners[unused]] = unused
    return labels
