"""Rate control: moving the Lagrange multiplier λ, pass by pass, to where a goal is just met.

λ is the distortion that one bit is worth, in squared levels. It is handled as its logarithm.
"""

from math import exp, expm1, inf, log

from vividq.heuristics.shrinking.goal import PERFECT, Candidate, Goal
from vividq.heuristics.shrinking.scenes import PixelCounts

MIN_LOG_LAMBDA, MAX_LOG_LAMBDA = log(0.03), log(1e6)  # Under the first, more bits no longer raise a score.
GAP_RANGE = (0.2, 25.0)  # The range of the distortion model.
# The first guess. A photograph of quality 80 has about this λ, and a GIF of one has more.
TYPICAL_LAMBDA, LZW_FACTOR = 11.5, 1.3
TYPICAL_BITS = 1.7  # For each pixel that is not flat, at that λ.
GAP_POWER = 2.2  # λ goes with the quality gap to this power.
SPARSENESS_POWER = 1.2  # λ also grows with (all pixels / non-flat pixels) to this power.
FLAT_STEEPNESS = 0.3  # The second power falls by so much with the log of the gap, above quality 80.
# The score overlooks smears, so λ has a ceiling: this factor over the guess for quality 80. From there to
# quality 60 it rises with a power that is so much less than the guess's, unless it is mostly flat or a GIF.
MAX_RISE, DAMPING = 2.0, 1.9
# The ceiling falls with the size of a small picture, which fools the score and has few bytes to save.
SMALL_PIXELS, SMALL_POWER = 512**2, 0.5
MIN_SLACK, MIN_LZW_SLACK, SLACK_POWER = 0.28, 0.38, -0.5  # See `least_slack`. A GIF pays more for it.
MAX_TOLERANCE_FACTOR = 3.0  # On the tolerance.
MAX_SIZE_TOLERANCE = -log(0.9)  # The widest tolerance of a size.
LONGEST_STRIDE = log(16)  # From one pass to the next.
QUALITY_SLOPE, SIZE_SLOPE = -0.28, 0.45  # How a margin usually follows log λ.
MAX_SIZE_SLOPE = 3.0  # A steeper secant is mostly noise.
MIN_SPAN = 0.3  # Of a secant. Margins are noisy, since the palette changes too.
PATIENCE = 3  # At the end of λ's range, go on if so many more refits like the last would meet the goal.
NEAR_MISS, FAR_MISS = 0.01, 0.15  # Of a margin. Refits may make up the first, and no λ the second.
DENSE = 1.5  # A photograph has fewer pixels for each that is not flat.


def gap_of(quality: float) -> float:
    """Return the points that a score is short of a perfect one, over the 20 of quality 80."""
    return min(max((PERFECT - quality) / 20, GAP_RANGE[0]), GAP_RANGE[1])


class RateControl:
    """The multiplier for the next pass, and the margins that earlier ones gave."""

    def __init__(self, goal: Goal, counts: PixelCounts, frame_pixels: int) -> None:
        """Make a first guess. No count is zero."""
        drawn, free, shown = map(float, counts)
        self.goal, self.sparseness, self._is_clip = goal, drawn / free, drawn > frame_pixels
        flatness, log_gap = log(drawn / free), log((PERFECT - goal.quality) / 20)
        self._dense_at_80 = log(TYPICAL_LAMBDA * LZW_FACTOR**goal.lzw * shown / free)
        self._at_80 = self._dense_at_80 + SPARSENESS_POWER * flatness
        if goal.max_bytes:
            guess = self._at_80 - log(8 * goal.max_bytes / free / TYPICAL_BITS) / SIZE_SLOPE
            self._ceiling = MAX_LOG_LAMBDA
        else:
            guess = self._at_80 + GAP_POWER * log_gap
            guess += FLAT_STEEPNESS * flatness * min(log(gap_of(goal.quality)), 0)
            smallness = SMALL_POWER * min(log(drawn / SMALL_PIXELS), 0)
            self._ceiling = self._at_80 + log(MAX_RISE) + FLAT_STEEPNESS * flatness + smallness
            self._ceiling += GAP_POWER * max(log_gap, 0)
            self._ceiling -= DAMPING * min(max(log_gap, 0), log(2)) / self.sparseness * (not goal.lzw)
        self.log_lambda = self._bounded(guess)
        self._tolerance, self._quality = 0.0, goal.quality
        self._trail: list[tuple[float, float]] = []

    @property
    def quality_gap(self) -> float:
        """The gap that the distortion model should suit. Under a ceiling on bytes it follows λ."""
        if not self.goal.max_bytes:
            return gap_of(self._quality)
        return gap_of(PERFECT - 20 * exp((self.log_lambda - self._at_80) / GAP_POWER))

    @property
    def least_slack(self) -> float:
        """The share of the error limits that is left where contrast is low.

        Flat areas raise a score, and so λ, until faint edges and shading would be smeared. At a photograph's
        λ they are not, and dithering needs the whole limits.
        """
        excess = self.log_lambda - self._dense_at_80 - GAP_POWER * log(max(self.quality_gap, 1))
        excess = min(max(excess, 0), self._at_80 - self._dense_at_80)
        least = (MIN_LZW_SLACK if self.goal.lzw else MIN_SLACK) / min(self.quality_gap, 1)
        return min(max(exp(SLACK_POWER * excess), least), 1)

    def update(self, candidate: Candidate, tolerance: float) -> None:
        """Aim λ at the middle of a `tolerance` on the margin, given the last pass's candidate."""
        # The size of a picture that is mostly flat follows its quality less, so that may be further over.
        factor = min(self.sparseness**0.5, MAX_TOLERANCE_FACTOR)
        self._tolerance = (
            min(tolerance * MAX_TOLERANCE_FACTOR, MAX_SIZE_TOLERANCE)
            if self.goal.max_bytes
            else tolerance * factor
        )
        last, margin = self.log_lambda, self.goal.margin(candidate)
        stride = (self._tolerance / 2 - margin) / self._slope(margin)
        self.log_lambda = self._bounded(last + min(max(stride, -LONGEST_STRIDE), LONGEST_STRIDE))
        self._trail.append((last, margin))
        if len(self._trail) > 1 and not self._is_clip and self._looks_hopeless(NEAR_MISS):
            self.log_lambda = MIN_LOG_LAMBDA  # One more pass makes sure, since flat pictures gain in leaps.
        if self.log_lambda == MIN_LOG_LAMBDA:
            self._quality = min(candidate.quality, self.goal.quality)

    def restart(self) -> None:
        """Forget the margins so far, which were those of other frames."""
        self._trail.clear()

    def is_settled(self, candidate: Candidate, best: Candidate) -> bool:
        """Tell whether another pass could gain little over the `best` candidate, which meets the goal."""
        last, margin = self._trail[-1]
        is_near = 0 <= margin < self._tolerance or self.goal.margin(best) < self._tolerance
        is_no_smaller = margin < 0 and log(best.size / candidate.size) < self._tolerance / 2
        return is_near or last == self.log_lambda or (is_no_smaller and not self.goal.max_bytes)

    @property
    def is_out_of_reach(self) -> bool:
        """Whether the last two passes show that no λ meets the goal."""
        if len(self._trail) < 2:
            return False
        (before, worse), (last, margin) = self._trail[-2:]
        if last in (MIN_LOG_LAMBDA, MAX_LOG_LAMBDA):
            return margin + PATIENCE * (margin - worse if before == last else NEAR_MISS) < 0
        is_photograph = self.sparseness < DENSE
        return self._looks_hopeless(NEAR_MISS if self._is_clip else FAR_MISS if is_photograph else inf)

    def _looks_hopeless(self, doubt: float) -> bool:
        """Extrapolate to a λ of zero. Near a palette's best score, the margin is about linear in λ."""
        (before, worse), (last, margin) = self._trail[-2:]
        if self.goal.max_bytes or before - last < MIN_SPAN:
            return False
        return margin + max(margin - worse, 0) / expm1(before - last) < -doubt

    def _bounded(self, log_lambda: float) -> float:
        return max(min(log_lambda, self._ceiling), MIN_LOG_LAMBDA)

    def _slope(self, margin: float) -> float:
        """Take the secant to the latest pass that is far enough away, within reason of the usual slope.

        A size can fall far more steeply, so its secant goes to the nearest pass on the goal's other side.
        """
        across = [(at - self.log_lambda, other - margin) for at, other in self._trail if other * margin < 0]
        if self.goal.max_bytes and (
            spans := [(abs(run), rise / run) for run, rise in across if run * rise > 0]
        ):
            return min(max(min(spans)[1], SIZE_SLOPE), MAX_SIZE_SLOPE)
        usual = SIZE_SLOPE if self.goal.max_bytes else QUALITY_SLOPE
        for log_lambda, other in reversed(self._trail):
            if abs(self.log_lambda - log_lambda) > MIN_SPAN:
                return usual * min(max((margin - other) / (self.log_lambda - log_lambda) / usual, 0.3), 2)
        return usual
