"""Which items to label, as a problem for the annealing loop. A move swaps a chosen item for another."""

import numpy as np
from numpy.random import Generator

from vividq.heuristics.curation.classifier import Classifier
from vividq.objective.arrays import Floats, Indices

TRANSFER_SHARE = 0.3  # Of the swaps, these bring in an item of any class. The rest stay within one.


class SelectionProblem:
    """A fixed number of distinct candidates. They are numbered class by class."""

    def __init__(self, empty: Classifier, start: Indices) -> None:
        sizes = [len(neighborhood.vectors) for neighborhood in empty.neighborhoods]
        self.labels = np.repeat(np.arange(len(sizes)), sizes)
        self.bounds = np.cumsum([0, *sizes])
        self.free = np.ones(len(self.labels), bool)
        self.free[start] = False
        self.classifier = empty
        for candidate in start:
            self.classifier = self._changed(self.classifier, candidate, +1)
        self.state, self.score, self.unit = start, self.classifier.loss, 1 / len(start)

    def try_moves(self, thresholds: Floats, rng: Generator) -> Floats:
        """Take one item out, and return the scores with each of some items of one class in its place."""
        self.slot = rng.integers(len(self.state))
        leaving = self.state[self.slot]
        label = rng.integers(len(self.bounds) - 1) if rng.random() < TRANSFER_SHARE else self.labels[leaving]
        rows = np.flatnonzero(self.free[self.bounds[label] : self.bounds[label + 1]])
        rows = rng.permutation(rows)[: len(thresholds)]
        self.remainder, self.arrivals = self._changed(self.classifier, leaving, -1), self.bounds[label] + rows
        self.move_names = ["swap"] * len(thresholds)
        scores = np.full(len(thresholds), np.inf)
        scores[: len(rows)] = self.remainder.losses(int(label), rows)
        return scores

    def accept(self, index: int) -> None:
        """Make one of the swaps last tried."""
        leaving, arriving = self.state[self.slot], self.arrivals[index]
        self.free[leaving], self.free[arriving] = True, False
        self.classifier = self._changed(self.remainder, arriving, +1)
        self.state, self.score = np.where(self.state == leaving, arriving, self.state), self.classifier.loss

    def _changed(self, classifier: Classifier, candidate: int, sign: int) -> Classifier:
        label = self.labels[candidate]
        return classifier.changed(label, candidate - self.bounds[label], sign)
