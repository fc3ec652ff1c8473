"""The search over real-valued centres, as a problem for the annealing loop."""

import numpy as np
from numpy.random import Generator

from heuristics.moves import CENTER_MOVES, CORNER_MOVES, combine_moves
from heuristics.survey import Survey
from objective.backend import Partition, Relaxation
from objective.terms import Array, Terms, best_centers, partition_scores

MOST_STEPS = 30  # Of Lloyd's, for one move. An accepted palette goes on settling in later rounds.
PATIENCE = 8.0  # Lloyd's gains shrink by about an eighth a step, so they add up to eight of the last.
MOMENTUM = 0.75  # Of Lloyd's steps. It about halves their number.
TOLERANCE = 1e-4  # The least gain, in units, for which a centre moves. It keeps a move's effects local.
NOTICEABLE = 0.3  # Two moves clash if both shift one centre by this share of a cluster's radius.


class CenterProblem:
    """Real-valued centres on one histogram level. Every move is judged after Lloyd's steps."""

    def __init__(
        self, partition: Partition, level: Array, terms: Terms, centers: Array, rng: Generator, halt: Array
    ) -> None:
        self.partition, self.terms, self.rng, self.halt = partition, terms, rng, halt
        self.moves = CENTER_MOVES | (CORNER_MOVES if terms.cap_mass else {})
        self.survey = Survey(level, terms, centers)
        self.combined: Array | None = None
        self._adopt(centers)
        self.unit = terms.scale * self.survey.errors[-1] * self.survey.stride / len(centers)
        self.relaxation = Relaxation(MOST_STEPS, TOLERANCE * self.unit, PATIENCE, MOMENTUM)

    def _adopt(self, centers: Array) -> None:
        self.state, self.sums = centers, self.partition.adopt(centers)
        self.score = float(partition_scores(self.terms, self.sums, best_centers(self.terms, self.sums)))
        self.survey.refresh(centers, self.sums, self.partition.labels(), self.rng)

    def settle(self, steps: int) -> None:
        """Take Lloyd's steps from the current palette."""
        thorough = self.relaxation._replace(steps=steps, tolerance=self.relaxation.tolerance / 100)
        relaxed = self.partition.relax(self.state[None], np.full(1, np.inf), thorough, self.halt)
        self._adopt(relaxed.centers[0])

    def try_moves(self, thresholds: Array, rng: Generator) -> Array:
        """Make a random move for each threshold, and return the scores that they relax to."""
        palettes = np.repeat(self.state[None], len(thresholds), axis=0)
        shares = np.cumsum(list(self.moves.values()))
        ends = (shares / shares[-1] * len(palettes) + rng.random()).astype(int)
        for move, start, end in zip(self.moves, [0, *ends[:-1]], ends, strict=True):
            if start < end:
                move(palettes[start:end], self.survey, rng)
        if self.combined is not None:
            palettes[0], self.combined = self.combined, None
        self.tried = self.partition.relax(palettes, thresholds, self.relaxation, self.halt)
        return self.tried.scores

    def accept(self, index: int) -> None:
        """Move to one of the palettes last tried."""
        palettes, changes = self.tried.centers, self.tried.scores - self.score
        self.combined = combine_moves(self.state, palettes, changes, index, NOTICEABLE * self.survey.radius)
        self._adopt(palettes[index])
