"""The search over real-valued centres, as a problem for the annealing loop."""

from itertools import accumulate

import numpy as np
from numpy.random import Generator

from vividq.heuristics.palette.move_hints import MoveHints
from vividq.heuristics.palette.moves import Moves, combine_moves, snap
from vividq.objective.arrays import Centers, Flags, Floats
from vividq.objective.backends.protocol import Partition, Relaxation
from vividq.objective.histogram import Level
from vividq.objective.terms import Terms, best_centers, partition_scores

PATIENCE = 8.0  # Lloyd's gains shrink by about an eighth a step, so they add up to eight of the last.
MOMENTUM = 0.75  # Of Lloyd's steps. It about halves their number.
TOLERANCE = 1e-4  # The least gain, in units, for which a centre moves. It keeps a move's effects local.
KMEANS_TOLERANCE = 0.5  # The same for plain k-means runs, in squared distance.
MIN_SHIFT = 0.3  # Two moves conflict if both shift one centre by this share of a cluster's radius.


def run_kmeans(partition: Partition, terms: Terms, palettes: Centers, steps: int, halt: Flags) -> Centers:
    """Return the best of `palettes` after some of Lloyd's steps: weighted k-means, under the objective."""
    relaxation = Relaxation(steps, terms.scale * KMEANS_TOLERANCE, PATIENCE, MOMENTUM)
    relaxed = partition.relax(palettes, np.full(len(palettes), np.inf), relaxation, halt)
    return np.asarray(relaxed.centers[relaxed.scores.argmin()])


class CenterProblem:
    """Real-valued centres on one histogram level. A move is judged after at most `steps` of Lloyd's."""

    def __init__(
        self,
        partition: Partition,
        level: Level,
        terms: Terms,
        centers: Centers,
        steps: int,
        moves: Moves,
        rng: Generator,
        halt: Flags,
    ) -> None:
        self.partition, self.terms, self.moves, self.halt = partition, terms, moves, halt
        if not terms.cap_mass:  # A corner is then no better than any other colour.
            self.moves = {move: share for move, share in moves.items() if share and move is not snap} or moves
        self.combined: Centers | None = None
        self.state, self.sums = centers, partition.adopt(centers)
        self.score = float(partition_scores(terms, self.sums, best_centers(terms, self.sums)))
        self.hints = MoveHints(level, terms, self.sums)
        self.hints.refresh(centers, self.sums, partition.labels(), rng)
        self.unit = terms.scale * self.hints.radius**2 * self.sums[:, -1].mean()
        self.relaxation = Relaxation(steps, TOLERANCE * self.unit, PATIENCE, MOMENTUM)

    def propose(self, count: int, rng: Generator) -> Centers:
        """Return palettes that are each one random move from the current one."""
        if self.hints.centers is not self.state:
            self.hints.refresh(self.state, self.sums, self.partition.labels(), rng)
        palettes = self.state[None].repeat(count, axis=0)
        shares, offset = list(accumulate(self.moves.values())), rng.random()
        ends = [int(share / shares[-1] * count + offset) for share in shares]
        self.move_names: list[str] = []
        for move, start, end in zip(self.moves, [0, *ends[:-1]], ends, strict=True):
            if start < end:
                move(palettes[start:end], self.hints, rng)
                self.move_names += [move.__name__] * (end - start)
        if self.combined is not None:
            palettes[0], self.combined = self.combined, None
            self.move_names[0] = "combine"
        palettes[:, : len(self.terms.fixed)] = self.terms.fixed
        return palettes

    def try_moves(self, thresholds: Floats, rng: Generator) -> Floats:
        """Make a move for each threshold, and return the scores that they relax to."""
        palettes = self.propose(len(thresholds), rng)
        self.tried = self.partition.relax(palettes, thresholds, self.relaxation, self.halt)
        return self.tried.scores

    def accept(self, index: int) -> None:
        """Move to one of the palettes last tried."""
        palettes, changes = self.tried.centers, self.tried.scores - self.score
        self.combined = combine_moves(self.state, palettes, changes, index, MIN_SHIFT * self.hints.radius)
        self.state, self.score = palettes[index], float(self.tried.scores[index])
        self.sums = self.partition.adopt(self.state)
