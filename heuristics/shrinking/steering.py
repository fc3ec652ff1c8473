"""Steering the price of a bit, round by round, to where a goal is just met. Prices here are logarithms."""

from math import exp, log

from vividq.heuristics.shrinking.goal import PERFECT, Goal
from vividq.objective.perception.masking import Care

# In squared levels. Photographs of quality 85 have bits at about the usual price, and text takes dearer ones.
CHEAPEST, USUAL, DEAREST = log(0.003), log(3.0), log(1e6)
TEXT_POWER = 0.7  # The price goes with the share of pixels that are free, to minus this power.
ONE_BIT_A_PIXEL = log(16)
MOST_RISE = log(10)  # Over the first guess at a quality. Dearer bits would spoil what the score overlooks.
LONGEST_STRIDE = log(16)
QUALITY_SLOPE, SIZE_SLOPE = -0.28, 0.45  # How a margin usually follows the price.
THRIFTY_PRICE = 5.0  # From here up, gains are wholly thrifty.
SILK_SHARE, SILK_PRICE = 0.25, 1.0  # In a gradient a bit costs at most this share of the usual, or else this.
SILK_UNDER_CEILING = 4.0  # A gradient's weight when the goal is a size.


class Steering:
    """The price for the next round, and the margins that earlier ones gave."""

    def __init__(self, goal: Goal, free: float, pixels: int, stay: float) -> None:
        """Make a first guess, for `pixels` of which some are `free`, and which each `stay` so many frames."""
        self.goal, self.stay, self.sparseness = goal, stay, pixels / max(free, 1)
        self.usual = USUAL + 2 * log((PERFECT - goal.quality) / 15)
        if goal.most_bytes:
            guess = ONE_BIT_A_PIXEL - log(8 * goal.most_bytes / max(free, 1)) / SIZE_SLOPE
        else:
            guess = self.usual + TEXT_POWER * log(self.sparseness) + log(stay)
        self.dearest = DEAREST if goal.most_bytes else guess + MOST_RISE
        self.price = max(min(guess, DEAREST), CHEAPEST)
        self.trail: list[tuple[float, float]] = []

    @property
    def care(self) -> Care:
        """The gains that suit the price. The score hardly minds bands, so gradients get cheaper bits."""
        price = exp(self.price) / self.stay
        silk = (
            SILK_UNDER_CEILING
            if self.goal.most_bytes
            else price / max(SILK_SHARE * exp(self.usual), SILK_PRICE)
        )
        return Care(min(price / THRIFTY_PRICE, 1), max(silk, 1))

    @property
    def is_stuck(self) -> bool:
        """Whether the price is at an end of its range, and refits are not closing in on the goal."""
        if len(self.trail) < 2:
            return False
        (last_price, last_margin), (price, margin) = self.trail[-2:]
        return last_price == price and not margin < 0 <= margin + 8 * (margin - last_margin)

    def record(self, margin: float, aim: float, settled: int) -> None:
        """Take a secant step towards the margin `aim`. The first `settled` rounds tell the slope less well."""
        self.trail.append((self.price, margin))
        slope = SIZE_SLOPE if self.goal.most_bytes else QUALITY_SLOPE
        for n, (price, other) in reversed(list(enumerate(self.trail[:-1]))):
            if abs(self.price - price) > (0.7 if n < settled else 0.15):
                slope *= min(max((margin - other) / (self.price - price) / slope, 0.2), 2)
                break
        stride = min(max((aim - margin) / slope, -LONGEST_STRIDE), LONGEST_STRIDE)
        self.price = max(min(self.price + stride, self.dearest), CHEAPEST)
