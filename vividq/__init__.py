"""vividq picks the best K colours for a picture."""

from heuristics.budget import Progress
from heuristics.efforts import EFFORTS
from heuristics.painter import DITHERS
from io_utils.pictures import load
from objective.backend import BackendError
from objective.backends import BACKENDS
from objective.score import Score
from vividq.api import score, solve
from vividq.everyday import OBJECTIVES, SPACES, quantize, remap, warm_up
from vividq.result import Result

__version__ = "0.1.0"
__all__ = [
    "BACKENDS",
    "DITHERS",
    "EFFORTS",
    "OBJECTIVES",
    "SPACES",
    "BackendError",
    "Progress",
    "Result",
    "Score",
    "load",
    "quantize",
    "remap",
    "score",
    "solve",
    "warm_up",
]
