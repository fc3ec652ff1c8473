"""What each of the four targets wants: which predictions matter, and which items may be chosen."""

import numpy as np
from numpy.typing import NDArray

from vividq.heuristics.curation.inference import Inference
from vividq.objective.arrays import Indices, Singles

TARGETS = ("accuracy", "rare", "purity", "borderline")
RARE_SHARE = 0.2  # Of the classes. The contest scores a tenth, but the sizes here are only estimates.
BORDERLINE_SHARE = 0.2  # Of each class, as in the contest.
BACKGROUND = 0.05  # The weight of what a target ignores, as the guess at what it scores may be wrong.
SURE = 0.8  # An item with a lower probability is too likely to end up in another class's centroid.
SURE_PLACES = 2  # Even so, each class keeps candidates for this many times an even share of the budget.
PURE_PLACES = 2  # For purity, the candidates are the most typical items: this many times the budget,
PURE_PER_CLASS = 2  # and this many of each class, so that none is left out. Four let distractors in.


def query_weights(target: str, probabilities: Singles, similarities: Singles) -> Singles:
    """Return each item's weight for each class, given its similarities to the seeds' centroids."""
    sizes = probabilities.sum(axis=0)
    shares: Singles = probabilities / sizes  # Classes count alike, whatever their size in the pool.
    if target == "rare":
        rare = sizes.argsort().argsort() < RARE_SHARE * len(sizes)
        return np.where(rare, shares, BACKGROUND * shares)
    if target == "borderline":
        second, best = np.hsplit(np.sort(similarities)[:, -2:], 2)
        order = (similarities - np.where(similarities == best, second, best)).argsort(axis=0)
        harder = np.empty_like(shares)  # The share of a class, up to each item, in order of margin.
        np.put_along_axis(harder, order, np.take_along_axis(shares, order, axis=0).cumsum(axis=0), axis=0)
        return np.where(harder - shares < BORDERLINE_SHARE, shares, BACKGROUND * shares)
    return shares


def shortlist(target: str, inference: Inference, count: int) -> Indices:
    """Return the items that may be chosen. There are at least `count`."""
    if target == "purity":
        merit, overall, each = inference.typicality, PURE_PLACES * count, float(PURE_PER_CLASS)
    else:
        merit = inference.probabilities.max(axis=1)
        overall = max(count, int((merit > SURE).sum()))
        each = SURE_PLACES * count / inference.probabilities.shape[1]
    return np.flatnonzero(((-merit).argsort().argsort() < overall) | (ranks(inference.labels, -merit) < each))


def ranks(labels: Indices, keys: NDArray[np.floating]) -> Indices:
    """Return each item's place within its class, from 0 for the least key."""
    order = np.lexsort((keys, labels))
    return np.asarray(order.argsort() - np.searchsorted(labels[order], labels))
