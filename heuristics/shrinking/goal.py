"""What a search for a small file aims at, and the candidates that it holds against that."""

from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

from vividq.objective.arrays import Colors, Labels

PERFECT = 100.01  # Just over the best score, so that the distance to it has a logarithm.
# A search for another floor takes another path, and may end this much further from a perfect score.
SPREAD = 1.06
MISS_SIZE_WEIGHT = 0.15  # Under the floor, a tenth more bytes must bring a score 1.5% nearer to perfect.


class Candidate(NamedTuple):
    """A palette and each frame's labels, as measured."""

    palette: Colors
    labels: Sequence[Labels]
    quality: float
    size: float

    @property
    def reachable_quality(self) -> float:
        """A floor on quality that a new search is safe to meet, given that this one got here."""
        return PERFECT - SPREAD * (PERFECT - self.quality)


class Goal(NamedTuple):
    """A floor on quality, or else a ceiling on the size that `file_size` gives."""

    quality: float
    max_bytes: int | None = None
    file_size: Callable[[Colors, Sequence[Labels]], int] | None = None
    lzw: bool = False  # Whether the file is a GIF.
    dither: float = 1.0  # From 0, for none, to 1.
    best_effort: bool = False  # Whether the best candidate is written even if it misses.

    def margin(self, candidate: Candidate) -> float:
        """Return the log of the factor by which a candidate meets the goal. It is negative for a miss."""
        if self.max_bytes:
            return log(self.max_bytes / candidate.size)
        return log((PERFECT - self.quality) / (PERFECT - candidate.quality))

    def is_met(self, candidate: Candidate) -> bool:
        """Tell whether a candidate meets the goal."""
        return self.margin(candidate) >= 0

    def merit(self, candidate: Candidate) -> tuple[bool, float]:
        """Rank by meeting the goal, then by smaller size, or higher quality under `max_bytes`.

        Misses rank by closeness.
        """
        if self.is_met(candidate):
            return True, candidate.quality if self.max_bytes else -candidate.size
        return False, self.margin(candidate) - MISS_SIZE_WEIGHT * log(candidate.size)
