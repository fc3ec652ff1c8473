"""Colour costs for a picture with transparency. No corner should attract alpha, so colour goes first."""

import numpy as np

from vividq.heuristics.reduction import reduce_colors
from vividq.heuristics.request import Engine, Request
from vividq.objective.spaces import RGB
from vividq.objective.terms import Array


def made_vivid(pixels: Array, request: Request, engine: Engine) -> Array:
    """Return flat RGBA pixels with their colours reduced, ready to be reduced again with their alpha."""
    shown, fixed, vivid = pixels[:, 3] > 0, request.fixed, pixels.copy()
    if shown.any():
        opaque, colors = fixed[fixed[:, 3] == 255, :3], np.ascontiguousarray(pixels[shown, :3])
        room = max(request.colors - (not shown.all()) - (len(fixed) - len(opaque)), len(opaque), 1)
        request = request._replace(colors=room, space=RGB, fixed=opaque)
        vivid[shown, :3] = reduce_colors(colors, engine.backend.histogram(colors), request, engine).pixels
    return vivid
