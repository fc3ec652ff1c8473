"""Rate control: moving the Lagrange multiplier λ, pass by pass, to where a goal is just met.

λ is the distortion that one bit is worth, in squared levels. It is handled as its logarithm.
"""

from math import exp, log

import numpy as np

from vividq.heuristics.shrinking.goal import PERFECT, Candidate, Goal
from vividq.objective.arrays import Floats

MIN_LOG_LAMBDA, MAX_LOG_LAMBDA = log(0.03), log(1e6)  # Under the first, more bits no longer raise a score.
DISTANCES = (0.2, 25.0)  # The range of the distortion model.
# The first guess. A photograph of quality 80 has about this λ, and a GIF of one has more.
TYPICAL_LAMBDA, LZW_FACTOR = 11.0, 1.8
DISTANCE_POWER = 2.25  # λ goes with the distance from a perfect score to this power,
SPARSENESS_POWER = 0.6  # and with the pixels for each that is not flat, since the score averages over all.
ICON_PIXELS = (
    128**2
)  # A smaller picture fools the score, and has few bytes to save, so λ falls with its size.
ONE_BIT_LAMBDA = 24.0  # At which a photograph takes about one bit a pixel.
# λ rises by at most this factor over the guess, and less under quality 80, since the score overlooks smears.
MOST_RISE, RISE_POWER = 2.0, -1.1
MOST_LAXITY = 3.0  # On the tolerance.
FILL = -log(0.9)  # The widest tolerance of a size.
LONGEST_STRIDE = log(16)  # From one pass to the next.
QUALITY_SLOPE, SIZE_SLOPE = -0.28, 0.45  # How a margin usually follows log λ.
LEAST_SPAN = 0.3  # Of a secant. Margins are noisy, since the palette changes too.
PATIENCE, NEAR_MISS = 3, 0.03  # A floor is out of reach if so many gains like the last leave more than this.


def distance_of(quality: float) -> float:
    """Return a score's distance from a perfect one, over that of quality 80."""
    return min(max((PERFECT - quality) / 20, DISTANCES[0]), DISTANCES[1])


class RateControl:
    """The multiplier for the next pass, and the margins that earlier ones gave."""

    def __init__(self, goal: Goal, sizes: Floats, frame_pixels: int) -> None:
        """Make a first guess, given the `sizes` of a `ColorSample`."""
        drawn, free, shown = np.maximum(sizes, 1).tolist()
        self.goal, self.sparseness, stay = goal, drawn / free, shown / free
        self._at_80 = log(
            TYPICAL_LAMBDA * stay * self.sparseness**SPARSENESS_POWER * min(frame_pixels / ICON_PIXELS, 1)
        )
        self._at_80 += log(LZW_FACTOR) * goal.lzw
        if goal.max_bytes:
            guess, self._ceiling = (
                log(ONE_BIT_LAMBDA) - log(8 * goal.max_bytes / free) / SIZE_SLOPE,
                MAX_LOG_LAMBDA,
            )
        else:
            log_distance = log(distance_of(goal.quality))
            guess = self._at_80 + DISTANCE_POWER * log_distance
            self._ceiling = guess + log(MOST_RISE) + RISE_POWER * max(log_distance, 0) / self.sparseness
        self.log_lambda = self._bounded(guess)
        self._tolerance = 0.0
        self._trail: list[tuple[float, float]] = []

    @property
    def distance(self) -> float:
        """That of the quality that the model should suit. Under a ceiling on bytes it follows λ."""
        if not self.goal.max_bytes:
            return distance_of(self.goal.quality)
        return distance_of(PERFECT - 20 * exp((self.log_lambda - self._at_80) / DISTANCE_POWER))

    def update(self, candidate: Candidate, tolerance: float) -> None:
        """Aim λ at the middle of a `tolerance` on the margin, given the last pass's candidate."""
        # The size of a picture that is mostly flat follows its quality less, so that may be further over.
        laxity = min(self.sparseness**0.5, MOST_LAXITY)
        self._tolerance = min(tolerance * MOST_LAXITY, FILL) if self.goal.max_bytes else tolerance * laxity
        last, margin = self.log_lambda, self.goal.margin(candidate)
        stride = (self._tolerance / 2 - margin) / self._slope(margin)
        self.log_lambda = self._bounded(last + min(max(stride, -LONGEST_STRIDE), LONGEST_STRIDE))
        self._trail.append((last, margin))

    def is_settled(self, candidate: Candidate, best: Candidate) -> bool:
        """Tell whether another pass could gain little over the `best` candidate, which meets the goal."""
        last, margin = self._trail[-1]
        if (
            last == self.log_lambda
            or 0 <= margin < self._tolerance
            or self.goal.margin(best) < self._tolerance
        ):
            return True
        return (
            not self.goal.max_bytes and margin < 0 and log(best.size / candidate.size) < self._tolerance / 2
        )

    @property
    def is_out_of_reach(self) -> bool:
        """Whether a long stride towards the goal has just gained too little for more of them to meet it."""
        if len(self._trail) < 2:
            return False
        (before, worse), (last, margin) = self._trail[-2:]
        if last in (MIN_LOG_LAMBDA, MAX_LOG_LAMBDA):
            return margin + PATIENCE * (margin - worse) < 0
        may_give_up = before - last > log(2) and not self.goal.best_effort
        return may_give_up and margin + PATIENCE * max(margin - worse, 0) < -NEAR_MISS

    def _bounded(self, log_lambda: float) -> float:
        return max(min(log_lambda, self._ceiling), MIN_LOG_LAMBDA)

    def _slope(self, margin: float) -> float:
        """Take the secant to the latest pass that is far enough away, within reason of the usual slope."""
        usual = SIZE_SLOPE if self.goal.max_bytes else QUALITY_SLOPE
        for log_lambda, other in reversed(self._trail):
            if abs(self.log_lambda - log_lambda) > LEAST_SPAN:
                return usual * min(max((margin - other) / (self.log_lambda - log_lambda) / usual, 0.3), 2)
        return usual
