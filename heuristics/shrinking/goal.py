"""What a search for a small file aims at: a floor on quality, or a limit on bytes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import exp, inf, log
from typing import NamedTuple, Protocol

import numpy as np

from vividq.objective.arrays import Colors, Labels
from vividq.objective.perception import tuning

PERFECT = 100.01  # Just over the best score, so that the distance to it has a logarithm.


def gap_of(quality: float) -> float:
    """Return the points that a score is short of a perfect one, over the 20 of quality 80."""
    return (PERFECT - quality) / 20


def is_palette_limited(gap: float, colors: int) -> bool:
    """Tell whether the palette is likely to limit the score, so that it is worth another round of k-means."""
    return gap < tuning.CAREFUL_GAP or colors <= 32


class Candidate(NamedTuple):
    """A palette and each frame's labels, as measured."""

    palette: Colors
    labels: Sequence[Labels]
    quality: float
    size: float

    def is_like(self, other: "Candidate") -> bool:
        """Tell whether another is within a point and a hundredth of the bytes."""
        return abs(self.quality - other.quality) < 1 and abs(self.size / other.size - 1) < 0.01


class Attempt(NamedTuple):
    """One search, from a first palette to a settled λ."""

    plan: str  # A key of `tuning.PLANS`.
    colors: int


class Scale(NamedTuple):
    """What is expected of a picture before its first pass. `tuning` has the formulas."""

    log_lambda: float  # For quality 80.
    size: float  # At that λ.
    pixels: float
    sparseness: float
    bit_model: str  # Its name.


class Goal(Protocol):
    """One of quality and size must be met, and the other is then as good as can be."""

    name: str  # Its key in the tables of `tuning`.
    follows_scores: bool  # Whether the first frames' scores tell how a pass stands against the goal.
    is_firm: bool = True  # If not, no time is spent on making sure that it is out of reach.

    def margin(self, candidate: Candidate) -> float:
        """Return the log of the factor by which a candidate meets the goal. It is negative for a miss."""

    def cost(self, candidate: Candidate) -> float:
        """Return what is to be least among the candidates that meet the goal."""

    def start(self, scale: Scale) -> tuple[float, float]:
        """Return the first log λ, and the greatest."""

    def gap_at(self, rise: float) -> float:
        """Return the gap that the distortion model should suit, where log λ is so far over that for 80."""

    def next_attempt(self, last: Attempt, found: Candidate, best: Candidate) -> Attempt | None:
        """Return another search if that may help, given what the last one `found`, and the `best` of all."""

    def tolerance(self, planned: float) -> float:
        """Return the margin that is near enough, given that of the plan."""

    def sized(self, candidate: Candidate) -> Candidate:
        """Return a candidate with its size as exact as the goal needs. An estimate is enough to rank them."""
        return candidate

    def merit(self, candidate: Candidate) -> tuple[bool, float]:
        """Rank by meeting the goal, and then by cost. Misses rank by their margin and their size."""
        if (margin := self.margin(candidate)) >= 0:
            return True, -self.cost(candidate)
        return False, margin - tuning.MISS_SIZE_WEIGHT * log(candidate.size)


@dataclass
class QualityFloor(Goal):
    """The fewest bytes for at least this score."""

    quality: float
    is_firm: bool = True
    name, follows_scores = "quality", True

    def margin(self, candidate: Candidate) -> float:
        """Compare the gaps."""
        return log(gap_of(self.quality) / gap_of(candidate.quality))

    def cost(self, candidate: Candidate) -> float:
        """Count bytes."""
        return candidate.size

    def start(self, scale: Scale) -> tuple[float, float]:
        """Follow the gap, under the ceiling that keeps smears away."""
        gap = gap_of(self.quality)
        rise = tuning.MAX_RISE[scale.bit_model] * min(scale.pixels / tuning.SMALL_PIXELS, 1) ** 0.5
        rise *= max(gap, 1) ** tuning.GAP_POWER
        rise /= np.clip(gap, 1, 2) ** (tuning.DAMPING[scale.bit_model] / scale.sparseness)
        flat_fall = tuning.FLAT_STEEPNESS * log(scale.sparseness) * log(np.clip(gap, 0.3, 1))
        return scale.log_lambda + tuning.GAP_POWER * log(gap) + flat_fall, scale.log_lambda + log(rise)

    def gap_at(self, _rise: float) -> float:
        """Take the floor's."""
        return gap_of(self.quality)

    def next_attempt(self, last: Attempt, _found: Candidate, best: Candidate) -> Attempt | None:
        """Go on as `normal` if `fast` has missed, and give a still picture's near miss a better palette."""
        if self.margin(best) >= 0 or not self.is_firm:
            return None
        if last.plan == "fast":
            return last._replace(plan="normal")
        is_near = self.margin(best) > -tuning.FAR_MISS and len(best.labels) == 1
        was_careful = last.plan != "normal" or is_palette_limited(gap_of(self.quality), last.colors)
        return last._replace(plan="careful") if is_near and not was_careful else None

    def tolerance(self, planned: float) -> float:
        """Allow less under a high floor, where a small margin costs many bytes."""
        return planned / 2 if gap_of(self.quality) < tuning.CAREFUL_GAP else planned


@dataclass
class ByteLimit(Goal):
    """The best score within so many bytes, as `file_size` counts them."""

    limit: int
    file_size: Callable[[Colors, Sequence[Labels]], int]
    name, follows_scores = "bytes", False

    def margin(self, candidate: Candidate) -> float:
        """Compare the sizes."""
        return log(self.limit / candidate.size)

    def cost(self, candidate: Candidate) -> float:
        """Take the score. That varies by a point or two by chance, so then the fuller file is the safer."""
        return -candidate.quality - 2 * (candidate.size >= 0.9 * self.limit)

    def start(self, scale: Scale) -> tuple[float, float]:
        """Follow the usual slope from the size that is expected. Any size must be met, so nothing caps λ."""
        return scale.log_lambda - log(self.limit / scale.size) / tuning.SLOPES[self.name], inf

    def gap_at(self, rise: float) -> float:
        """Take that of the floor which would start at this λ."""
        return exp(rise / tuning.GAP_POWER)

    def next_attempt(self, last: Attempt, found: Candidate, best: Candidate) -> Attempt | None:
        """Try fewer colours while nothing fits, or while that may improve a poor or middling result."""
        has_lost = self.margin(found) >= 0 and found.quality < best.quality - 1
        is_far = len(best.labels) >= tuning.LONG_CLIP and best.size > 4 * self.limit  # Attempts are slow.
        is_poor = self.margin(best) < 0 or best.quality < tuning.POOR_QUALITY + 20
        may_help = last.colors > 2 and is_poor and not (has_lost or is_far)
        return last._replace(colors=max(last.colors // 4, 2)) if may_help else None

    def sized(self, candidate: Candidate) -> Candidate:
        """Pack the file."""
        return candidate._replace(size=self.file_size(candidate.palette, candidate.labels))

    def tolerance(self, planned: float) -> float:
        """Allow more than for a floor, but use most of the limit."""
        return min(3 * planned, -log(0.92))
