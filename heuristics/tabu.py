"""The tabu list, which keeps the search from falling back into the local optima that it has just left."""

from collections import deque

import numpy as np

from vividq.objective.arrays import Flags, Floats

TABU_WIDTH = 0.3  # Scores this close, in temperatures, count as one solution.


class TabuList:
    """The last few solutions, known by their scores.

    Most moves relax back to a solution already seen, with its centres in another order and not quite
    where they were. Its score is nearly the same in either case.
    """

    def __init__(self, tenure: int, score: float) -> None:
        self.recent = deque([score], maxlen=tenure)

    def add(self, score: float) -> None:
        """Forbid a solution, and release the oldest if the list is full."""
        self.recent.append(score)

    def forbids(self, scores: Floats, temperature: float) -> Flags:
        """Tell which of `scores` belong to a recent solution."""
        near = np.abs(scores[:, None] - np.array(self.recent)) < TABU_WIDTH * temperature
        return np.asarray(near.any(axis=1))
