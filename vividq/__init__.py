"""vividq picks the best K colours for a picture. Each name is imported when it is first used."""

import os
from importlib import import_module

TYPE_CHECKING = False  # Type checkers take it for true, and `typing` need not be imported.

# Three subpackages lie beside this folder in a clone. Links lead to them, unless git could make none.
if not os.path.isdir(os.path.join(__path__[0], "objective")):  # noqa: PTH112, PTH118 (pathlib is slow to import)
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

__version__ = "0.4.0"
_NAMES = {
    "api.animation": "animation load_clip",
    "api.bands": "LAYOUTS bands",
    "api.certify": "Certificate certify",
    "api.curate": "curate",
    "api.elbow": "Elbow elbow",
    "api.kmeans": "ColorKMeans",
    "api.moves": "MOVES",
    "api.palette": "Palette palette shared_palette",
    "api.quantize": "quantize",
    "api.remap": "remap",
    "api.score": "score",
    "api.shrink": "shrink",
    "api.shrinking.shrunk": "Shrunk",
    "api.solve": "solve",
    "api.tiles": "Tiled tiles",
    "api.vq": "Encoded vq_decode vq_encode",
    "api.warm_up": "warm_up",
    "heuristics.budget": "Progress",
    "heuristics.labeling.frames": "DITHERS",
    "heuristics.palette.efforts": "EFFORTS",
    "heuristics.palette.move_hints": "MoveHints",
    "heuristics.statistics": "Statistics",
    "io_utils.pictures.clips": "Clip",
    "io_utils.pictures.pixels": "load",
    "objective.backends.choice": "BACKENDS",
    "objective.backends.protocol": "BackendError",
    "objective.score": "Score",
    "result": "Result",
    "settings": "OBJECTIVES SPACES",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

if TYPE_CHECKING:
    from vividq.api.animation import animation as animation
    from vividq.api.animation import load_clip as load_clip
    from vividq.api.bands import LAYOUTS as LAYOUTS
    from vividq.api.bands import bands as bands
    from vividq.api.certify import Certificate as Certificate
    from vividq.api.certify import certify as certify
    from vividq.api.curate import curate as curate
    from vividq.api.elbow import Elbow as Elbow
    from vividq.api.elbow import elbow as elbow
    from vividq.api.kmeans import ColorKMeans as ColorKMeans
    from vividq.api.moves import MOVES as MOVES
    from vividq.api.palette import Palette as Palette
    from vividq.api.palette import palette as palette
    from vividq.api.palette import shared_palette as shared_palette
    from vividq.api.quantize import quantize as quantize
    from vividq.api.remap import remap as remap
    from vividq.api.score import score as score
    from vividq.api.shrink import shrink as shrink
    from vividq.api.shrinking.shrunk import Shrunk as Shrunk
    from vividq.api.solve import solve as solve
    from vividq.api.tiles import Tiled as Tiled
    from vividq.api.tiles import tiles as tiles
    from vividq.api.vq import Encoded as Encoded
    from vividq.api.vq import vq_decode as vq_decode
    from vividq.api.vq import vq_encode as vq_encode
    from vividq.api.warm_up import warm_up as warm_up
    from vividq.heuristics.budget import Progress as Progress
    from vividq.heuristics.labeling.frames import DITHERS as DITHERS
    from vividq.heuristics.palette.efforts import EFFORTS as EFFORTS
    from vividq.heuristics.palette.move_hints import MoveHints as MoveHints
    from vividq.heuristics.statistics import Statistics as Statistics
    from vividq.io_utils.pictures.clips import Clip as Clip
    from vividq.io_utils.pictures.pixels import load as load
    from vividq.objective.backends.choice import BACKENDS as BACKENDS
    from vividq.objective.backends.protocol import BackendError as BackendError
    from vividq.objective.score import Score as Score
    from vividq.result import Result as Result
    from vividq.settings import OBJECTIVES as OBJECTIVES
    from vividq.settings import SPACES as SPACES
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'vividq' has no attribute {name!r}")
        return getattr(import_module(f"vividq.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_HOMES]
