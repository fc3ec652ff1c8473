"""The contest's rules, as far as the commands need them."""

from objective.terms import CONTEST_WEIGHTS

SIZE = (512, 512)
COLORS = 37
WEIGHTS = CONTEST_WEIGHTS
FOLDERS = ("valid_data", "train_data")

_MAX_POINTS = 1.5
_FULL_MARKS_BELOW = 8000
_NO_MARKS_ABOVE = 8900


def points(score: float) -> float:
    """Return the points that the contest awards for a mean score."""
    share = (_NO_MARKS_ABOVE - score) / (_NO_MARKS_ABOVE - _FULL_MARKS_BELOW)
    return _MAX_POINTS * min(max(share, 0.0), 1.0)
