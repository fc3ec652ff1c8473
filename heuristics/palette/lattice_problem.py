"""The last phase, as a problem for the annealing loop: integer colours and their cap, searched together."""

from functools import cached_property

import numpy as np
from numpy.random import Generator

from vividq.heuristics.palette.lattice import LatticeOptions
from vividq.heuristics.palette.moves import combine_moves
from vividq.objective.arrays import Centers, Flags, Floats, Indices
from vividq.objective.backends.protocol import EVALUATION, Partition
from vividq.objective.terms import Terms, partition_scores

ROUNDING_ERROR = 0.25  # The squared distance that rounding adds to a pixel, on average.
REFIT_SHARE = 0.4  # Of a batch, at most, refits every colour under some cap. The rest nudges a few.
CAP_SPREAD = 15  # Refits come mostly from this many of the likeliest caps.


class LatticeProblem:
    """Integer colours on one level. On the finest, its scores are those of the finished picture."""

    def __init__(self, partition: Partition, terms: Terms, centers: Centers, halt: Flags) -> None:
        """Start from the best integers for the clusters of `centers`."""
        self.partition, self.terms, self.halt = partition, terms, halt
        sums = partition.adopt(centers)
        self.unit = terms.scale * ROUNDING_ERROR * sums[:, -1].sum() / len(sums)
        self.combined: Centers | None = None
        options = LatticeOptions(terms, sums)
        self._adopt(options.palettes(options.ranked_caps()[:1])[0])

    def _adopt(self, palette: Centers) -> None:
        self.state, self.sums = palette, self.partition.adopt(palette)
        self.score = float(partition_scores(self.terms, self.sums, palette))
        vars(self).pop("_neighbors", None)

    @cached_property
    def _neighbors(self) -> tuple[LatticeOptions, Floats, tuple[Indices, Centers]]:
        options = LatticeOptions(self.terms, self.sums)
        return options, options.ranked_caps(), options.nudges(self.state)

    def try_moves(self, thresholds: Floats, rng: Generator) -> Floats:
        """Refit the palette under several caps, nudge single colours, and return the scores."""
        options, caps, (clusters, colors) = self._neighbors
        palettes = np.repeat(self.state[None], len(thresholds), axis=0)
        if len(clusters):
            rows = np.arange(len(palettes) * 3 // 2) % len(palettes)  # Half of the palettes get two nudges.
            picks = rng.exponential(len(self.state), len(rows)).astype(np.intp) % len(clusters)
            palettes[rows, clusters[picks]] = colors[picks]
        ranks = rng.exponential(CAP_SPREAD, int(REFIT_SHARE * len(palettes))).astype(np.intp)
        ranks = np.flatnonzero(np.bincount(np.append(0, ranks % len(caps))))  # `unique` is slow to import.
        palettes[: len(ranks)] = options.palettes(caps[ranks])
        self.move_names = ["refit"] * len(ranks) + ["nudge"] * (len(palettes) - len(ranks))
        if self.combined is not None:
            palettes[-1], self.combined = self.combined, None
            self.move_names[-1] = "combine_integers"
        _, sums, relaxed = self.partition.relax(palettes, thresholds, EVALUATION, self.halt)
        scores = partition_scores(self.terms, sums, palettes)
        self.palettes, self.scores = palettes, np.where(np.isinf(relaxed), np.inf, scores)
        return self.scores

    def accept(self, index: int) -> None:
        """Move to one of the palettes last tried."""
        self.combined = combine_moves(self.state, self.palettes, self.scores - self.score, index, 0)
        self._adopt(self.palettes[index])
