"""What a search for a small file aims at, and the paintings that it holds against that."""

from collections.abc import Callable
from math import exp, log
from typing import NamedTuple

from vividq.objective.terms import Array

SILK_SHARE, SILK_PRICE = 0.25, 1.0  # In a smooth gradient a bit costs this share of the usual, or this.
LEAST_SILK_WEIGHT = 4.0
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

    @property
    def slope(self) -> float:
        """How the margin usually follows the log of a bit's price."""
        return 0.45 if self.most_bytes else -0.28

    @property
    def usual_price(self) -> float:
        """The log of a bit's price at which a photograph has about this quality."""
        return log(2.2) + 2 * log((PERFECT - self.quality) / 15)

    def silk_weight(self, price: float) -> float:
        """Return how much more an error counts in a smooth gradient, whose bands the score hardly minds."""
        return LEAST_SILK_WEIGHT if self.most_bytes else max(exp(price) / max(SILK_SHARE * exp(self.usual_price), SILK_PRICE), 1)

    def first_price(self, free: float, pixels: int) -> float:
        """Guess the log of a bit's price from photographs' figures, given how many pixels are not pinned."""
        if self.most_bytes:
            return log(12) - log(8 * self.most_bytes / (free + 1)) / self.slope
        return self.usual_price + 0.7 * log(pixels / (free + 1))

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
