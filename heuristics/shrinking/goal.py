"""What a search for a small file aims at, and the labelings that it holds against that."""

from collections.abc import Callable
from math import log
from typing import NamedTuple

from vividq.objective.terms import Array

PERFECT = 100.01  # Just over the best score, so that the distance to it has a logarithm.


class Candidate(NamedTuple):
    """A labeling, as measured."""

    palette: Array
    labels: list[Array]
    quality: float
    wary_quality: float
    size: float

    @property
    def reachable_quality(self) -> float:
        """The highest floor on quality that this candidate meets."""
        return self.wary_quality


class Goal(NamedTuple):
    """A floor on quality, or else a ceiling on the size that `file_size` gives."""

    quality: float
    max_bytes: int | None = None
    file_size: Callable[[Array, list[Array]], int] | None = None
    lzw: bool = False  # Whether the file is a GIF.

    def size(self, palette: Array, labels: list[Array], estimate: float) -> float:
        """Return the bytes of a labeling: exactly, if the goal is about them."""
        return self.file_size(palette, labels) if self.file_size and self.max_bytes else estimate

    def margin(self, candidate: Candidate) -> float:
        """Return the log of the factor by which a candidate meets the goal. It is negative for a miss."""
        if self.max_bytes:
            return log(self.max_bytes / candidate.size)
        return log((PERFECT - self.quality) / (PERFECT - candidate.wary_quality))

    def is_met(self, candidate: Candidate) -> bool:
        """Tell whether a candidate meets the goal."""
        return self.margin(candidate) >= 0

    def merit(self, candidate: Candidate) -> tuple[float, float]:
        """Rank those that meet the goal by what is left free, and the rest by how near they come."""
        return min(self.margin(candidate), 0), candidate.wary_quality if self.max_bytes else -candidate.size
