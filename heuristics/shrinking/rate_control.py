"""Rate control: moving the Lagrange multiplier λ, pass by pass, to where a goal is just met.

λ is the distortion that one bit is worth, in squared levels. It is handled as its logarithm.
"""

from collections.abc import Sequence
from math import exp, expm1, log

from vividq.heuristics.shrinking.goal import Candidate, Goal, Scale, gap_of
from vividq.heuristics.shrinking.scenes import PixelCounts
from vividq.objective.perception import tuning
from vividq.objective.perception.bits import BitModel

_MAX_LOG_LAMBDA = log(1e6)  # Costs are single floats, in which a larger λ would drown the distortion.
_LONGEST_STEP, _SHORTEST_SECANT = log(16), 0.3  # Margins are noisy, since the palette changes too.


class RateControl:
    """The multiplier for the next pass, and the margins that earlier ones gave."""

    def __init__(self, goal: Goal, bits: BitModel, counts: PixelCounts) -> None:
        """Make a first guess. No count is zero."""
        drawn, free, shown = map(float, counts)
        self._flat_rise = tuning.SPARSENESS_POWER * log(drawn / free)
        at_80 = log(tuning.TYPICAL_LAMBDA * shown / free) + self._flat_rise
        self.scale = Scale(at_80, tuning.TYPICAL_BITS * free / 8, drawn, drawn / free, bits.name)
        self.goal, self._least, self._tolerance = goal, log(tuning.MIN_LAMBDA), 0.0
        first, self._most = goal.start(self.scale)
        self.log_lambda = self._bounded(first)
        self._miss: Candidate | None = None  # The latest.
        self.trail: list[tuple[float, float]] = []  # Each pass's log λ and margin.

    @property
    def quality_gap(self) -> float:
        """The gap that the distortion model should suit, within the range that it was made for."""
        return min(max(self.goal.gap_at(self.log_lambda - self.scale.log_lambda), 0.2), 25)

    @property
    def least_slack(self) -> float:
        """The share of the error limits that is left where contrast is low: √(a photograph's λ / this λ).

        Flat areas raise a score, and so λ, until faint edges and shading would be smeared. At a photograph's
        λ they are not, and dithering needs the whole limits.
        """
        photographs = (
            self.scale.log_lambda - self._flat_rise + tuning.GAP_POWER * log(max(self.quality_gap, 1))
        )
        slack = exp(-min(self.log_lambda - photographs, self._flat_rise) / 2)
        return min(max(slack, tuning.MIN_SLACK[self.scale.bit_model] / min(self.quality_gap, 1)), 1)

    def update(self, candidate: Candidate, tolerance: float) -> None:
        """Aim λ at the middle of the tolerance on the margin, given the last pass's candidate."""
        self._tolerance, margin = self.goal.tolerance(tolerance, self.scale), self.goal.margin(candidate)
        step = (self._tolerance / 2 - margin) / self._slope(margin)
        self._miss = candidate._replace(labels=()) if margin < 0 else self._miss
        self.trail.append((self.log_lambda, margin))
        if self._margin_without_bits() < -self._tolerance:
            self.log_lambda = self._least  # One more pass makes sure, since flat pictures gain in leaps.
        else:
            self.log_lambda = self._bounded(self.log_lambda + min(max(step, -_LONGEST_STEP), _LONGEST_STEP))

    def steered(self, count: int, scores: Sequence[float]) -> float:
        """Return the factor on λ for the next frame of so many, under a floor, given the scores so far.

        The margin that they have to spare is spread over the frames to come, and counts twice, since those
        are likely to err in the same way. The factor stays within 2, so that the look stays even.
        """
        spare = len(scores) * (
            log(self.goal.gap_at(0) / gap_of(sum(scores) / max(len(scores), 1))) - self._tolerance / 2
        )
        shift = round(-2 * spare / (count - len(scores)) / self.goal.slope, 1)
        return exp(self._bounded(self.log_lambda + min(max(shift, -log(2)), log(2))) - self.log_lambda)

    def is_settled(self, best: Candidate) -> bool:
        """Tell whether another pass could gain little over the `best` candidate, which meets the goal."""
        last, margin = self.trail[-1]
        spare, gain = self.goal.margin(best), 0.0
        if (
            self._miss and self.goal.slope < 0
        ):  # Near a palette's best score, a small margin costs many bytes.
            gain = log(best.size / self._miss.size) * spare / (spare - self.goal.margin(self._miss))
            if margin < 0 and gain < self._tolerance / 2:
                return True
        is_near = spare < self._tolerance or 0 <= margin < self._tolerance
        return (is_near and gain < self._tolerance) or last == self.log_lambda

    @property
    def is_out_of_reach(self) -> bool:
        """Whether a miss at the end of λ's range, or the trend towards it, shows that no λ meets the goal."""
        last, margin = self.trail[-1]
        is_at_end = len(self.trail) > 1 and margin < 0 and last == self.log_lambda
        return is_at_end or self._margin_without_bits() < -self.goal.doubt * self.scale.sparseness

    def _margin_without_bits(self) -> float:
        """Extrapolate two misses to a λ of zero. Near a palette's best score, the margin is linear in λ."""
        (before, worse), (last, margin) = self.trail[-2:] if len(self.trail) > 1 else 2 * self.trail
        if self.goal.slope > 0 or before - last < _SHORTEST_SECANT:
            return 0.0
        return margin + max(margin - worse, 0) / expm1(before - last)

    def _bounded(self, log_lambda: float) -> float:
        return max(min(log_lambda, self._most, _MAX_LOG_LAMBDA), self._least)

    def _slope(self, margin: float) -> float:
        """Take the secant to the nearest pass across the goal, or else to the latest that is apart."""
        usual, moves = (
            self.goal.slope,
            [(at - self.log_lambda, other - margin, other) for at, other in self.trail],
        )
        if across := [
            (abs(run), rise / run) for run, rise, other in moves if other * margin < 0 < run * rise * usual
        ]:
            return usual * min(max(min(across)[1] / usual, 0.5), 6)
        apart = [rise / run for run, rise, _ in moves if abs(run) > _SHORTEST_SECANT]
        return usual * min(max(apart[-1] / usual, 0.3), 2) if apart else usual
