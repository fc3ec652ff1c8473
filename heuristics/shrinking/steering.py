"""Steering the price of a bit, round by round, to where a goal is just met. Prices here are logarithms."""

from math import exp, log

from vividq.heuristics.shrinking.canvas import Canvas
from vividq.heuristics.shrinking.goal import PERFECT, Candidate, Goal
from vividq.objective.perception.masking import Care

# In squared levels. Photographs of quality 85 have bits at about the usual price, and text takes dearer ones.
CHEAPEST, USUAL, DEAREST = log(0.003), log(4.7), log(1e6)
QUALITY_POWER = 2.25  # The price goes with the distance from a perfect score to this power.
TEXT_POWER = 0.7  # The price goes with the share of pixels that are free, to minus this power.
ONE_BIT_A_PIXEL = log(24)  # The price at which a photograph takes about that.
MOST_RISE = log(1.8)  # Over the first guess at a quality. Dearer bits would spoil what the score overlooks.
TEXT_RISE = log(1.4)  # More, in a picture that is mostly flat.
ICON_PIXELS = 128**2  # A smaller picture fools the score, and has few bytes to save, so its bits are cheaper.
DAMPED_FROM, DAMPING = log(9), 0.5  # Below quality 80 that limit rises more slowly, or photographs smear.
LZW_RISE = log(1.8)  # A GIF has the same quality at dearer bits.
LONGEST_STRIDE = log(16)  # From one round to the next.
QUALITY_SLOPE, SIZE_SLOPE = -0.28, 0.45  # How a margin usually follows the price.
LEAST_SPANS = (0.15, 0.7)  # Of a secant: margins are noisy, and more so while the palette changes.
MOST_LAXITY = 3.0  # On the tolerance. The size of a picture that is mostly flat follows its quality less.
FILL = -log(0.9)  # The widest tolerance of a size.
PATIENCE = 8  # At the end of the range, go on if this many more refits like the last would meet the goal.
THRIFTY_PRICE = 5.0  # From here up, gains are wholly thrifty.
# Where a picture is smooth or silky, a bit costs at most this share of the usual price, or else this much.
SMOOTH_PRICE, SILK_PRICE = (0.2, 5.5), (0.12, 1.0)


class Steering:
    """The price for the next round, and the margins that earlier ones gave."""

    def __init__(self, goal: Goal, canvas: Canvas, free: float) -> None:
        """Make a first guess, given how many of the canvas's pixels are `free`."""
        self.goal, self.stay, self.sparseness = goal, canvas.stay, canvas.size / max(free, 1)
        self.usual = USUAL + QUALITY_POWER * log((PERFECT - goal.quality) / 15)
        rise = MOST_RISE + TEXT_RISE * (1 - 1 / self.sparseness)
        rise -= 0 if goal.lzw else DAMPING * max(self.usual - DAMPED_FROM, 0) / self.sparseness
        self.usual += LZW_RISE * goal.lzw
        if goal.max_bytes:
            guess = ONE_BIT_A_PIXEL - log(8 * goal.max_bytes / max(free, 1)) / SIZE_SLOPE
        else:
            guess = self.usual + TEXT_POWER * log(self.sparseness) + log(self.stay)
            guess += min(log(canvas.size / ICON_PIXELS), 0)
        self.dearest = DEAREST if goal.max_bytes else guess + rise
        self.price = max(min(guess, self.dearest), CHEAPEST)
        self.trail: list[tuple[float, float]] = []

    @property
    def care(self) -> Care:
        """The gains that suit the price. The score hardly minds bands, so gradients get cheaper bits."""
        price = exp(self.price) / self.stay
        usual = price if self.goal.max_bytes else exp(self.usual)
        smooth, silk = (
            max(price / max(share * usual, least), 1) for share, least in (SMOOTH_PRICE, SILK_PRICE)
        )
        return Care(min(price / THRIFTY_PRICE, 1), smooth, silk)

    def turn(self, candidate: Candidate, best: Candidate, tolerance: float, shaping: int) -> bool:
        """Choose the next price, given this one's candidate. Return whether another could gain little."""
        goal, margin = self.goal, self.goal.margin(candidate)
        near = min(tolerance, FILL) if goal.max_bytes else tolerance * min(self.sparseness**0.5, MOST_LAXITY)
        price, met = self.price, goal.margin(best) >= 0
        stride = min(max((near / 2 - margin) / self._slope(margin, shaping), -LONGEST_STRIDE), LONGEST_STRIDE)
        self.price = max(min(price + stride, self.dearest), CHEAPEST)
        self.trail.append((price, margin))
        if not met:
            last_price, last_margin = self.trail[-2] if len(self.trail) > 1 else (None, margin)
            return last_price == price == self.price and margin + PATIENCE * (margin - last_margin) < 0
        no_smaller = not goal.max_bytes and margin < 0 and log(best.size / candidate.size) < tolerance
        return no_smaller or self.price == price or 0 <= margin < near or goal.margin(best) < near

    def _slope(self, margin: float, shaping: int) -> float:
        """Take the secant to the latest round that is far enough away, within reason of the usual slope."""
        usual = SIZE_SLOPE if self.goal.max_bytes else QUALITY_SLOPE
        for n, (price, other) in reversed(list(enumerate(self.trail))):
            if abs(self.price - price) > LEAST_SPANS[n < shaping]:
                return usual * min(max((margin - other) / (self.price - price) / usual, 0.2), 2)
        return usual
