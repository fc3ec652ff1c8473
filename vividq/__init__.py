"""vividq picks the best K colours for a picture."""

from heuristics.budget import Progress
from heuristics.efforts import EFFORTS
from heuristics.painter import DITHERS
from io_utils.pictures import load
from objective.backend import BackendError
from objective.backends import BACKENDS
from objective.score import Score
from vividq.api import score, solve
from vividq.certificate import Certificate, certify
from vividq.curation import curate
from vividq.everyday import OBJECTIVES, SPACES, quantize, remap, warm_up
from vividq.rearrange import LAYOUTS, bands
from vividq.result import Result
from vividq.sweep import Elbow, elbow
from vividq.vq import Encoded, vq_decode, vq_encode

__version__ = "0.1.0"
__all__ = [
    "BACKENDS",
    "DITHERS",
    "EFFORTS",
    "LAYOUTS",
    "OBJECTIVES",
    "SPACES",
    "BackendError",
    "Certificate",
    "Elbow",
    "Encoded",
    "Progress",
    "Result",
    "Score",
    "bands",
    "certify",
    "curate",
    "elbow",
    "load",
    "quantize",
    "remap",
    "score",
    "solve",
    "vq_decode",
    "vq_encode",
    "warm_up",
]
