"""What a search for a small file aims at, and the paintings that it holds against that."""

from collections.abc import Callable
from math import log
from typing import NamedTuple

from vividq.objective.terms import Array

PERFECT = 100.01  # Just over the best score, so that the distance to it has a logarithm.


class Draft(NamedTuple):
    """A painting, as measured."""

    palette: Array
    labels: list[Array]
    quality: float
    wary_quality: float
    size: float


class Goal(NamedTuple):
    """A floor on quality, or else a ceiling on the size that `weigh` gives."""

    quality: float
    most_bytes: int | None = None
    weigh: Callable[[Array, list[Array]], int] | None = None
    lzw: bool = False  # Whether the file is a GIF.

    def size(self, palette: Array, labels: list[Array], estimate: float) -> float:
        """Return the bytes of a painting: exactly, if the goal is about them."""
        return self.weigh(palette, labels) if self.weigh and self.most_bytes else estimate

    def margin(self, draft: Draft) -> float:
        """Return the log of the factor by which a draft meets the goal. It is negative for a miss."""
        if self.most_bytes:
            return log(self.most_bytes / draft.size)
        return log((PERFECT - self.quality) / (PERFECT - draft.wary_quality))

    def merit(self, draft: Draft) -> tuple[float, float]:
        """Rank drafts: those that meet the goal by what is left free, and the rest by how near they come."""
        return min(self.margin(draft), 0), draft.wary_quality if self.most_bytes else -draft.size
