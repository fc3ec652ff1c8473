"""What a search for a small file aims at: a floor on quality, or a limit on bytes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import exp, inf, log
from typing import NamedTuple, Protocol

import numpy as np

from vividq.heuristics.palette.efforts import Effort
from vividq.objective.arrays import Colors, Labels
from vividq.objective.perception import tuning

PERFECT = 100.01  # Just over the best score, so that the distance to it has a logarithm.


def gap_of(quality: float) -> float:
    """Return the points that a score is short of a perfect one, over the 20 of quality 80."""
    return (PERFECT - quality) / 20


class Candidate(NamedTuple):
    """A palette and each frame's labels, as measured."""

    palette: Colors
    labels: Sequence[Labels]
    quality: float
    size: float

    @property
    def reachable_quality(self) -> float:
        """A floor on quality that a new search is safe to meet, given that this one got here."""
        return PERFECT - tuning.SPREAD * (PERFECT - self.quality)


class Attempt(NamedTuple):
    """One search, from a first palette to a settled λ."""

    effort: Effort
    colors: int
    has_careful_palette: bool = False


class Scale(NamedTuple):
    """What is expected of a picture before its first pass. `tuning` has the formulas."""

    log_lambda: float  # For quality 80.
    size: float  # At that λ.
    pixels: float
    sparseness: float
    bit_model: str  # Its name.


class Goal(Protocol):
    """One of quality and size must be met, and the other is then as good as can be."""

    slope: float  # How the margin usually follows log λ.
    doubt: float  # The margin by which a miss must seem certain, before the goal is given up.

    def margin(self, candidate: Candidate) -> float:
        """Return the log of the factor by which a candidate meets the goal. It is negative for a miss."""

    def cost(self, candidate: Candidate) -> float:
        """Return the log of what is to be least among the candidates that meet the goal."""

    def size_of(self, palette: Colors, labels: Sequence[Labels], estimate: float) -> float:
        """Return a candidate's bytes, as exactly as the goal needs them."""

    def start(self, scale: Scale) -> tuple[float, float]:
        """Return the first log λ, and the greatest."""

    def gap_at(self, rise: float) -> float:
        """Return the gap that the distortion model should suit, where log λ is so far over that for 80."""

    def tolerance(self, planned: float, scale: Scale) -> float:
        """Return the margin that is near enough, given that of the plan."""

    def attempts(self, first: Attempt, best: Callable[[], Candidate]) -> Iterator[Attempt]:
        """Yield the searches to follow the first, each in the light of the `best` candidate so far."""

    def merit(self, candidate: Candidate) -> tuple[bool, float]:
        """Rank by meeting the goal, and then by cost. Misses rank by their margin and their size."""
        margin = self.margin(candidate)
        return margin >= 0, -self.cost(candidate) if margin >= 0 else margin - tuning.MISS_SIZE_WEIGHT * log(
            candidate.size
        )


@dataclass
class QualityFloor(Goal):
    """The fewest bytes for at least this score."""

    quality: float

    def __post_init__(self) -> None:
        self.slope, self.doubt, self._gap = tuning.SLOPES["quality"], tuning.FAR_MISS, gap_of(self.quality)

    def margin(self, candidate: Candidate) -> float:
        """Compare the gaps."""
        return log(self._gap / gap_of(candidate.quality))

    def cost(self, candidate: Candidate) -> float:
        """Count bytes."""
        return log(candidate.size)

    def size_of(self, _palette: Colors, _labels: Sequence[Labels], estimate: float) -> float:
        """Take the estimate, which is enough to rank candidates."""
        return estimate

    def start(self, scale: Scale) -> tuple[float, float]:
        """Follow the gap, under the ceiling that keeps smears away."""
        excess = max(self._gap, 1)
        rise = (
            tuning.MAX_RISE[scale.bit_model]
            * min(scale.pixels / tuning.SMALL_PIXELS, 1) ** 0.5
            * excess**tuning.GAP_POWER
        )
        rise /= min(excess, 2) ** (tuning.DAMPING[scale.bit_model] / scale.sparseness)
        flat_fall = tuning.FLAT_STEEPNESS * log(scale.sparseness) * log(min(max(self._gap, 0.3), 1))
        return scale.log_lambda + tuning.GAP_POWER * log(self._gap) + flat_fall, scale.log_lambda + log(rise)

    def gap_at(self, _rise: float) -> float:
        """Take the floor's."""
        return self._gap

    def tolerance(self, planned: float, scale: Scale) -> float:
        """Allow less under a high floor, and more in a flat picture, whose size follows its quality less."""
        return float(planned * (min(scale.sparseness**0.5, 2) if self._gap >= tuning.CAREFUL_GAP else 1 / 2))

    def attempts(self, first: Attempt, best: Callable[[], Candidate]) -> Iterator[Attempt]:
        """Go on as `normal` if `fast` has missed, and give a still picture's near miss a better palette."""
        if first.effort == "fast" and self.margin(best()) < 0:
            yield (first := first._replace(effort="normal"))
        if -tuning.FAR_MISS < self.margin(best()) < 0 and len(best().labels) == 1:
            yield first._replace(has_careful_palette=True)


class QualityAim(QualityFloor):
    """A floor that nobody asked for. If it seems out of reach, no time is spent on making sure."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.doubt = 0.0

    def attempts(self, _first: Attempt, _best: Callable[[], Candidate]) -> Iterator[Attempt]:
        """Make no more."""
        return iter(())


@dataclass
class ByteLimit(Goal):
    """The best score within so many bytes, as `file_size` counts them."""

    limit: int
    file_size: Callable[[Colors, Sequence[Labels]], int]

    def __post_init__(self) -> None:
        self.slope, self.doubt = tuning.SLOPES["bytes"], tuning.FAR_MISS

    def margin(self, candidate: Candidate) -> float:
        """Compare the sizes."""
        return log(self.limit / candidate.size)

    def cost(self, candidate: Candidate) -> float:
        """Take the gap."""
        return log(gap_of(candidate.quality))

    def size_of(self, palette: Colors, labels: Sequence[Labels], _estimate: float) -> float:
        """Pack the file."""
        return self.file_size(palette, labels)

    def start(self, scale: Scale) -> tuple[float, float]:
        """Follow the usual slope from the size that is expected. Any size must be met, so nothing caps λ."""
        return scale.log_lambda - log(self.limit / scale.size) / self.slope, inf

    def gap_at(self, rise: float) -> float:
        """Take that of the floor which would start at this λ."""
        return exp(rise / tuning.GAP_POWER)

    def tolerance(self, planned: float, _scale: Scale) -> float:
        """Allow more than for a floor, but use at least 90% of the limit."""
        return min(3 * planned, -log(0.9))

    def attempts(self, first: Attempt, best: Callable[[], Candidate]) -> Iterator[Attempt]:
        """Try a quarter of the colours while nothing fits, or while fewer may improve a poor result."""
        colors, found = first.colors, best()
        if len(found.labels) >= tuning.LONG_CLIP:  # Attempts are slow, and fewer colours save few bytes.
            if colors > 16 and found.quality < tuning.POOR_QUALITY and found.size < 2 * self.limit:
                yield first._replace(colors=16)
            return
        while colors > 2:
            found = best()
            have_lost = colors < len(np.unique(found.labels[0]))
            if self.margin(found) >= 0 and (found.quality >= tuning.POOR_QUALITY or have_lost):
                return
            yield first._replace(colors=(colors := max(colors // 4, 2)))
