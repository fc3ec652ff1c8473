"""Colour costs for a picture with transparency. No corner should attract alpha, so colour goes first."""

import numpy as np

from vividq.heuristics.counting import count_colors
from vividq.heuristics.reduction import reduce_colors
from vividq.heuristics.request import Engine, Request
from vividq.objective.arrays import Mask, Pixels, pack_colors
from vividq.objective.spaces import RGB


def reduce_rgb_first(pixels: Pixels, request: Request, engine: Engine, weights: Mask | None) -> Pixels:
    """Return flat RGBA pixels with their colours reduced, ready to be reduced again with their alpha."""
    shown, fixed, vivid = pixels[:, 3] > 0, request.fixed, pixels.copy()
    weights = None if weights is None else weights[shown]
    if shown.any() and (weights is None or weights.any()):
        opaque, colors = fixed[fixed[:, 3] == 255, :3], np.ascontiguousarray(pixels[shown, :3])
        room = max(request.colors - (not shown.all()) - (len(fixed) - len(opaque)), len(opaque), 1)
        first = request._replace(colors=room, space=RGB, fixed=opaque)
        vivid[shown, :3] = reduce_colors(
            colors, count_colors(colors, engine.backend, weights), first, engine
        ).pixels
        _restore_colors(vivid, pixels, request.colors)
    return vivid


def _restore_colors(vivid: Pixels, pixels: Pixels, size: int) -> None:
    """Give the least changed pixels their own colours again, until there are `size` or all are back."""
    while (missing := size - len(held := np.unique(pack_colors(vivid)))) > 0:
        own, firsts = np.unique(pack_colors(pixels), return_index=True)
        firsts = firsts[~np.isin(own, held)]
        if not len(firsts):
            return
        changes = np.abs(vivid[firsts] - pixels[firsts].astype(int)).sum(axis=1)
        nearest = firsts[changes.argsort(kind="stable")[:missing]]
        vivid[nearest] = pixels[nearest]
