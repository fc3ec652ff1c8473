"""Rate control: moving the Lagrange multiplier λ, pass by pass, to where a goal is just met.

λ is the distortion that one bit is worth, in squared levels. It is handled as its logarithm.
"""

from collections.abc import Sequence
from math import exp, expm1, inf, log

from vividq.heuristics.shrinking.goal import Goal, Scale, gap_of
from vividq.heuristics.shrinking.scenes import PixelCounts
from vividq.objective.perception import tuning
from vividq.objective.perception.bits import BitModel

_MAX_LAMBDA = 1e8  # Costs are single floats, in which a larger λ would drown all distortion.


class RateControl:
    """The multiplier for the next pass, and the margins that earlier ones gave."""

    def __init__(self, goal: Goal, bits: BitModel, counts: PixelCounts) -> None:
        """Make a first guess. No count is zero."""
        drawn, free, shown = map(float, counts)
        self._flat_rise = tuning.SPARSENESS_POWER * log(drawn / free)
        at_80 = log(tuning.TYPICAL_LAMBDA * shown / free) + self._flat_rise
        self.scale = Scale(at_80, tuning.TYPICAL_BITS * free / 8, drawn, drawn / free, bits.name)
        self.goal, self._usual_slope, self._tolerance = goal, tuning.SLOPES[goal.name], 0.0
        first, self._most = goal.start(self.scale)
        self.log_lambda = self._bounded(first)
        self.trail: list[tuple[float, float]] = []  # Each pass's log λ and margin.

    @property
    def quality_gap(self) -> float:
        """The gap that the distortion model should suit, within the range that it was made for.

        Far under its floor, a picture needs the wider error limits of the score that it can reach.
        """
        shortfall = -self.trail[-1][1] - tuning.FAR_MISS if self.trail and self.is_at_least else 0
        gap = self.goal.gap_at(self.log_lambda - self.scale.log_lambda)
        return _clipped(gap * exp(max(shortfall, 0)), 0.2, 25)

    @property
    def least_slack(self) -> float:
        """The share of the error limits that is left where contrast is low: √(a photograph's λ / this λ).

        Flat areas raise a score, and so λ, until faint edges and shading would be smeared. At a photograph's
        λ they are not, and dithering needs the whole limits.
        """
        rise = self.log_lambda - self.scale.log_lambda - tuning.GAP_POWER * log(max(self.quality_gap, 1))
        slack = exp(-(self._flat_rise + min(rise, 0)) / 2)
        return _clipped(slack, tuning.MIN_SLACK[self.scale.bit_model] / min(self.quality_gap, 1), 1)

    @property
    def is_at_least(self) -> bool:
        """Whether λ can fall no further, so that only a better palette can raise the score."""
        return self.log_lambda == log(tuning.MIN_LAMBDA)

    def update(self, margin: float, tolerance: float) -> None:
        """Move λ towards the middle of the tolerance, given the last pass's margin."""
        self._tolerance = tolerance = self.goal.tolerance(tolerance)
        step = self._step(margin, tolerance / 2 - margin)
        self.trail.append((self.log_lambda, margin))
        is_short = self._margin_without_bits() < -tolerance  # A pass makes sure: flat pictures gain in leaps.
        self.log_lambda = self._bounded(-inf if is_short else self.log_lambda + step)

    def steered(self, count: int, scores: Sequence[float]) -> float:
        """Return log λ for the next frame of so many, under a floor, given the scores so far.

        The margin that they have to spare is spread over the frames to come, and counts twice, since those
        are likely to err in the same way. λ stays within a factor of 2, so that the look stays even.
        """
        spare = log(self.goal.gap_at(0) / gap_of(sum(scores) / max(len(scores), 1))) - self._tolerance / 2
        shift = -2 * spare * len(scores) / (count - len(scores)) / self._usual_slope
        return self._bounded(self.log_lambda + _clipped(round(shift, 1), -log(2), log(2)))

    def is_settled(self, best_margin: float) -> bool:
        """Tell whether another pass could gain little over the best candidate, which meets the goal."""
        last, margin = self.trail[-1]
        is_near = best_margin < self._tolerance or 0 <= margin < self._tolerance
        return is_near or abs(self.log_lambda - last) < self._tolerance / 4

    @property
    def is_out_of_reach(self) -> bool:
        """Whether a miss at the end of λ's range, or the trend towards it, shows that no λ meets the goal."""
        (_, before), (last, margin) = (2 * self.trail)[-2:]
        # At the end, passes go on while the next refit may close the gap.
        is_at_end = len(self.trail) > 1 and last == self.log_lambda and 0 < -margin > 2 * (margin - before)
        doubt = tuning.FAR_MISS * self.scale.sparseness if self.goal.is_firm else 0
        return is_at_end or self._margin_without_bits() < -doubt

    def _step(self, margin: float, wanted: float) -> float:
        """Return the step that changes the margin as wanted: by false position, or else along a secant."""
        usual, (shortest, longest) = self._usual_slope, tuning.STEPS
        moves = [(at - self.log_lambda, other - margin) for at, other in self.trail]
        # The first pass had no learnt costs, so its side of the goal may not be that of a later one.
        across = [(run, rise) for run, rise in moves[1:] if margin * (margin + rise) < 0 < run * rise * usual]
        if across:
            run, rise = min(across, key=lambda move: abs(move[0]))
            return run * _clipped(wanted / rise, 0.15, 0.85)
        secants = [usual] + [rise / run for run, rise in moves if abs(run) > shortest]
        return _clipped(wanted / usual / _clipped(secants[-1] / usual, 0.3, 2), -longest, longest)

    def _margin_without_bits(self) -> float:
        """Extrapolate two misses to a λ of zero. Near a palette's best score, the margin is linear in λ."""
        (before, worse), (last, margin) = (2 * self.trail)[-2:]
        if self._usual_slope > 0 or before - last < tuning.STEPS[0]:
            return 0.0
        return margin + max(margin - worse, 0) / expm1(before - last)

    def _bounded(self, log_lambda: float) -> float:
        return max(min(log_lambda, self._most, log(_MAX_LAMBDA)), log(tuning.MIN_LAMBDA))


def _clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
