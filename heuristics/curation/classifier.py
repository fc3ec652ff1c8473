"""What a selection minimises: the expected loss of the nearest-centroid classifier that it would build.

Unlabelled items, the *queries*, stand in for the test set. Each is classified by a softmax of its
similarities to the classes' prototypes, and has a weight for each class that it may belong to. A class is
scored only by the queries in its neighbourhood, so one item more or less changes few predictions.
"""

from typing import NamedTuple, Self

import numpy as np

from vividq.objective.arrays import Floats, Indices, Singles

NOISE_PENALTY = 1.0  # For the harm that a wrong label does to a class with a short sum of embeddings.
OTHER_ODDS = np.exp(-6.0)  # Of all classes far from a query, where its ideal prototype has 1.
MAX_LOG_ODDS = 15.0  # Larger odds would leave rounding errors in the totals when they are taken out again.
TINY = 1e-9  # Added to a squared length, so that an empty class is similar to nothing.


class Neighborhood(NamedTuple):
    """One class's L queries and its n candidates."""

    queries: Indices  # L indices.
    weights: Floats  # L. What it is worth if each query is given this class.
    ideals: Floats  # L. The log-odds that each query would give to the best of ideal prototypes.
    vectors: Singles  # n×d. The candidates' embeddings.
    products: Floats  # n×L. Their dot products with the queries, in log-odds.


class Prototype(NamedTuple):
    """The chosen items of one class. With a leading axis, it is a batch of alternatives."""

    total: Floats  # The sum of their embeddings.
    products: Floats  # Its dot products with the class's queries.
    odds: Floats
    penalty: Floats

    @classmethod
    def of(cls, near: Neighborhood, total: Floats, products: Floats) -> Self:
        """Return the prototype of a sum of embeddings, with its odds at each query."""
        squared_length = (total * total).sum(axis=-1)
        log_odds = products / np.sqrt(squared_length + TINY)[..., None] - near.ideals
        penalty = NOISE_PENALTY * near.weights.sum() / (1 + squared_length)
        return cls(total, products, np.exp(np.minimum(log_odds, MAX_LOG_ODDS)), penalty)


class Classifier(NamedTuple):
    """The prototypes of a selection, with running totals of the softmax. The weights must sum to 1."""

    neighborhoods: list[Neighborhood]
    prototypes: list[Prototype]
    odds: Floats  # For each query, summed over the classes.
    correct: Floats  # The same, with each class's odds times the query's weight in it.
    loss: float  # The weight of the expected mistakes, plus every class's penalty.

    @classmethod
    def empty(cls, neighborhoods: list[Neighborhood], queries: int) -> Self:
        """Return the classifier of no items at all."""
        odds, correct, prototypes = np.full(queries, OTHER_ODDS), np.zeros(queries), []
        for near in neighborhoods:
            prototype = Prototype.of(near, np.zeros(near.vectors.shape[1]), 0 * near.ideals)
            odds[near.queries] += prototype.odds
            correct[near.queries] += prototype.odds * near.weights
            prototypes.append(prototype)
        loss = 1 - (correct / odds).sum() + sum(prototype.penalty for prototype in prototypes)
        return cls(neighborhoods, prototypes, odds, correct, float(loss))

    def losses(self, label: int, rows: Indices) -> Floats:
        """Return the loss after adding each of a class's candidates alone."""
        return self._trial(label, rows, 1)[-1]

    def changed(self, label: int, row: int, sign: int) -> Self:
        """Return the classifier with one of a class's candidates added (+1) or taken out (−1)."""
        queries = self.neighborhoods[label].queries
        prototypes, odds, correct = self.prototypes.copy(), self.odds.copy(), self.correct.copy()
        prototypes[label], odds[queries], correct[queries], loss = self._trial(label, row, sign)
        return type(self)(self.neighborhoods, prototypes, odds, correct, float(loss))

    def _trial(self, label: int, rows: Indices | int, sign: int) -> tuple[Prototype, Floats, Floats, Floats]:
        """Return the changed prototype, its queries' new `odds` and `correct`, and the new loss."""
        near, old = self.neighborhoods[label], self.prototypes[label]
        total = old.total + sign * near.vectors[rows]
        new = Prototype.of(near, total, old.products + sign * near.products[rows])
        old_odds, old_correct = self.odds[near.queries], self.correct[near.queries]
        change = new.odds - old.odds
        odds, correct = old_odds + change, old_correct + change * near.weights
        gain = (correct / odds).sum(axis=-1) - (old_correct / old_odds).sum()
        return new, odds, correct, self.loss - gain + new.penalty - old.penalty
