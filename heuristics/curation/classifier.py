"""What a selection minimises: the expected loss of the nearest-centroid classifier that it would build.

Unlabelled items stand in for the test set, as *judges*. Each gives its vote to the classes by a softmax of
its similarities to their prototypes, and has a *stake* in each class that it may belong to. A class is
offered only to the judges near it, its *audience*, so one item more or less changes few votes.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vividq.objective.terms import Array

FRAGILITY = 1.0  # Weighs the harm that a wrong label does to a class with a short sum of embeddings.
ABSTENTION = np.exp(-6.0)  # The odds of all classes out of a judge's sight, where its ideal prototype has 1.
MOST_LOG_ODDS = 15.0  # Larger odds would leave rounding errors in the totals when they are taken out again.
TINY = 1e-9  # Added to a squared length, so that an empty class is similar to nothing.


class Audience(NamedTuple):
    """One class's L judges and its n candidates."""

    judges: Array  # L indices.
    stakes: Array  # L. What each judge's vote for this class is worth.
    ideals: Array  # L. The log-odds that each judge would give to the best of ideal prototypes.
    vectors: Array  # n×d. The candidates' embeddings.
    products: Array  # n×L. Their dot products with the judges, in log-odds.


class Prototype(NamedTuple):
    """The chosen items of one class. With a leading axis, it is a batch of alternatives."""

    total: Array  # The sum of their embeddings.
    products: Array  # Its dot products with the audience.
    odds: Array
    fragility: Array

    @classmethod
    def of(cls, audience: Audience, total: Array, products: Array) -> Self:
        """Work out what an audience makes of a sum of embeddings."""
        squared_length = (total * total).sum(axis=-1)
        log_odds = products / np.sqrt(squared_length + TINY)[..., None] - audience.ideals
        fragility = FRAGILITY * audience.stakes.sum() / (1 + squared_length)
        return cls(total, products, np.exp(np.minimum(log_odds, MOST_LOG_ODDS)), fragility)


@dataclass(frozen=True)
class Classifier:
    """The prototypes of a selection, with running totals of the votes. The stakes must sum to 1."""

    audiences: list[Audience]
    prototypes: list[Prototype]
    odds: Array  # For each judge, summed over the classes.
    winnings: Array  # The same, with each class's odds times the judge's stake in it.
    loss: float  # The stakes that are lost, and every class's fragility.

    @classmethod
    def empty(cls, audiences: list[Audience], judges: int) -> Self:
        """Return the classifier of no items at all."""
        odds, winnings, prototypes = np.full(judges, ABSTENTION), np.zeros(judges), []
        for audience in audiences:
            prototype = Prototype.of(audience, np.zeros(audience.vectors.shape[1]), 0 * audience.ideals)
            odds[audience.judges] += prototype.odds
            winnings[audience.judges] += prototype.odds * audience.stakes
            prototypes.append(prototype)
        loss = 1 - (winnings / odds).sum() + sum(prototype.fragility for prototype in prototypes)
        return cls(audiences, prototypes, odds, winnings, float(loss))

    def losses(self, label: int, rows: Array) -> Array:
        """Return the loss after adding each of a class's candidates alone."""
        return self._trial(label, rows, 1)[-1]

    def changed(self, label: int, row: int, sign: int) -> Self:
        """Return the classifier with one of a class's candidates added (+1) or taken out (−1)."""
        judges = self.audiences[label].judges
        prototypes, odds, winnings = self.prototypes.copy(), self.odds.copy(), self.winnings.copy()
        prototypes[label], odds[judges], winnings[judges], loss = self._trial(label, row, sign)
        return type(self)(self.audiences, prototypes, odds, winnings, float(loss))

    def _trial(self, label: int, rows: Array | int, sign: int) -> tuple[Prototype, Array, Array, Array]:
        """Return the changed prototype, its audience's new odds and winnings, and the new loss."""
        audience, old = self.audiences[label], self.prototypes[label]
        new = Prototype.of(
            audience, old.total + sign * audience.vectors[rows], old.products + sign * audience.products[rows]
        )
        old_odds, old_winnings = self.odds[audience.judges], self.winnings[audience.judges]
        change = new.odds - old.odds
        odds, winnings = old_odds + change, old_winnings + change * audience.stakes
        gain = (winnings / odds).sum(axis=-1) - (old_winnings / old_odds).sum()
        return new, odds, winnings, self.loss - gain + new.fragility - old.fragility
