"""vividq picks the best K colours for a picture."""

from pathlib import Path

# Three subpackages lie beside this folder in a clone. Links lead to them, unless git could make none.
if not Path(__path__[0], "objective").is_dir():
    __path__.append(str(Path(__path__[0]).parent))

from vividq.api.animation import animation, load_clip
from vividq.api.bands import LAYOUTS, bands
from vividq.api.certify import Certificate, certify
from vividq.api.curate import curate
from vividq.api.elbow import Elbow, elbow
from vividq.api.palette import Palette, palette, shared_palette
from vividq.api.quantize import quantize
from vividq.api.remap import remap
from vividq.api.score import score
from vividq.api.shrink import Shrunk, shrink
from vividq.api.solve import solve
from vividq.api.vq import Encoded, vq_decode, vq_encode
from vividq.api.warm_up import warm_up
from vividq.heuristics.budget import Progress
from vividq.heuristics.labeling.frames import DITHERS
from vividq.heuristics.palette.efforts import EFFORTS
from vividq.io_utils.read.clips import Clip
from vividq.io_utils.read.pictures import load
from vividq.objective.backends.choice import BACKENDS
from vividq.objective.backends.protocol import BackendError
from vividq.objective.score import Score
from vividq.result import Result
from vividq.settings import OBJECTIVES, SPACES

__version__ = "0.2.0"
__all__ = [
    "BACKENDS",
    "DITHERS",
    "EFFORTS",
    "LAYOUTS",
    "OBJECTIVES",
    "SPACES",
    "BackendError",
    "Certificate",
    "Clip",
    "Elbow",
    "Encoded",
    "Palette",
    "Progress",
    "Result",
    "Score",
    "Shrunk",
    "animation",
    "bands",
    "certify",
    "curate",
    "elbow",
    "load",
    "load_clip",
    "palette",
    "quantize",
    "remap",
    "score",
    "shared_palette",
    "shrink",
    "solve",
    "vq_decode",
    "vq_encode",
    "warm_up",
]
