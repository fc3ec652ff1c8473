"""The contest's rules, as far as the commands need them."""

from vividq.objective.terms import CONTEST_WEIGHTS, Weights

SIZE = (512, 512)
COLORS = 37
FOLDERS = ("valid_data", "train_data")
BASELINE_SCORE = 9181.27  # The organisers' k-means, on the five validation images.
FULL_MARKS_BELOW = 8000

_MAX_POINTS = 1.5
_NO_MARKS_ABOVE = 8900


def by_the_rules(colors: int, weights: Weights) -> bool:
    """Tell whether a score is the contest's own."""
    return (colors, weights) == (COLORS, CONTEST_WEIGHTS)


def points(score: float) -> float:
    """Return the points that the contest awards for a mean score."""
    share = (_NO_MARKS_ABOVE - score) / (_NO_MARKS_ABOVE - FULL_MARKS_BELOW)
    return _MAX_POINTS * min(max(share, 0.0), 1.0)
