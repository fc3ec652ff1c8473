"""Exactly as many colours as were asked for: each unused or missing entry gets a colour, and pixels."""

import numpy as np

from vividq.heuristics.labeling.labeler import Labeler, Labeling
from vividq.heuristics.labeling.lattice_colors import assign_reserved, cheapest_colors
from vividq.heuristics.request import Request
from vividq.objective.arrays import Colors, Pixels, pack_colors
from vividq.objective.bit_depths import rounded
from vividq.objective.histogram import Histogram


def use_every_entry(
    pixels: Pixels, histogram: Histogram, request: Request, labeler: Labeler, labeling: Labeling
) -> Labeling:
    """Return a labeling of the size requested, in which only fixed colours may go unused."""
    size, first = request.size_for(histogram), len(request.fixed)
    if np.count_nonzero(labeling.counts[first:]) == size - first:
        return labeling
    reserved = np.zeros(size, np.intp)  # A pixel that each entry takes if no other chooses it.
    if request.plain and size <= len(histogram.keys) + first:
        palette = refill_unused(histogram, labeler, size, first)
    else:
        terms = histogram.terms(request.weights, size)  # Its counts may be weights, or those of a sample.
        terms = terms._replace(cap_mass=terms.cap_mass * len(pixels) / histogram.totals[-1, -1])
        palette, reserved = cheapest_colors(pixels, labeling.palette, labeling.labels, terms, size, first)
    labeler = Labeler(labeler.backend, palette, labeler.space, labeler.pull)
    assign_reserved(labels := labeler.label(pixels), reserved[: len(palette)], first)
    return labeler.paint(pixels, labels)


def refill_unused(histogram: Histogram, labeler: Labeler, size: int, first: int = 0) -> Colors:
    """Return the palette with its unused entries, from `first` on, moved to the colours of most error.

    Where colours have few bits, entries are dropped once no colour is left that would be used.
    """
    colors, counts, space = histogram.colors(), histogram.counts(), labeler.space
    palette = np.pad(labeler.palette, [(0, size - len(labeler.palette)), (0, 0)], "edge")
    points, sites = space.encode(colors), rounded(colors, space.bits) if space.is_coarse else colors
    untried = np.ones(len(colors), bool)
    while True:
        labels = Labeler(labeler.backend, palette, space).label(colors)
        if not len(unused := first + np.flatnonzero(np.bincount(labels, minlength=size)[first:] == 0)):
            return palette
        errors = counts * ((points - space.encode(palette)[labels].astype(float)) ** 2).sum(axis=1)
        errors[(palette[labels] == sites).all(axis=1)] = -1  # Other colours can have no error too.
        worst = np.argsort(-errors, kind="stable")
        if space.is_coarse:
            codes = pack_colors(sites)
            worst = worst[(untried & ~np.isin(codes, pack_colors(palette)))[worst]]
            worst = worst[np.sort(np.unique(codes[worst], return_index=True)[1])][: len(unused)]
            untried[np.isin(codes, codes[worst])] = False
            if not len(worst):
                return np.delete(palette, unused, axis=0)
        palette[unused[: len(worst)]] = sites[worst[: len(unused)]]
