"""The two ways to reduce a picture: the search, and plain `quantize`, which takes the nearest colours."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

import vividq
from vividq.api.shrinking.packer import Packer
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.frames import Frames
from vividq.heuristics.shrinking.goal import Attempt, Candidate, Goal, gap_of
from vividq.heuristics.shrinking.search import Search
from vividq.io_utils.formats.subframes import rough_size
from vividq.io_utils.pictures.appearance import as_stored
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.frames import FrameStore
from vividq.io_utils.pictures.masks import as_weights
from vividq.objective.arrays import Colors, Labels, Packed
from vividq.objective.kernels.perception.distortion import index_colors, points_of
from vividq.objective.perception import tuning
from vividq.objective.perception.bits import Deflate, Lzw
from vividq.objective.perception.labeling import nearest_labels
from vividq.objective.perception.meter import packed_rgba
from vividq.objective.perception.model import DistortionModel
from vividq.settings import Settings

_NEAREST_SECONDS = 1e-7  # To give a pixel its nearest entry and to score it.


def best_candidate(packer: Packer, goal: Goal, settings: Settings, engine: Engine) -> Candidate | None:
    """Return the better of the search's candidate and the plain one.

    If time runs out before the search has any, return its nearest colours, or None if the pixels may stay.
    """
    original, budget = packer.original, engine.budget
    search = new_search(packer, goal, engine)
    if original.options.bits:  # The search cannot keep its palette to fewer levels.
        return _plain(packer, search)
    if settings.time_limit:
        pixels = 0 if original.can_keep_pixels else search.frames.count * prod(search.frames.shape)
        fallback = replace(packer, quick=True).seconds_to_pack(exact=original.can_keep_pixels)
        budget.reserve = max(packer.seconds_to_pack(), fallback) + pixels * _NEAREST_SECONDS
    attempt = Attempt(settings.effort, packer.free_colors)
    if not (found := search.run(attempt)):
        return None if original.can_keep_pixels else search.nearest_candidate(attempt._replace(plan="fast"))
    is_finished = budget.stop_reason == "finished"
    if not (is_finished and _may_be_beaten(found, search) and budget.affords(budget.seconds)):
        return found
    plain = _plain(packer, search)
    if goal.margin(plain) < 0 and plain.quality <= found.quality:
        return found
    if goal.margin(found) >= 0 and _adds_specks(plain, found, search):
        return found
    return max((each._replace(size=packer.marked_size(*each[:2])) for each in (found, plain)), key=goal.merit)


def new_search(packer: Packer, goal: Goal, engine: Engine) -> Search:
    """Return the search for the packer's frames."""
    original, options, mask = packer.original, packer.original.options, packer.original.options.mask
    if mask is not None:
        mask = as_stored(as_weights(mask, original.decoded.frames[0].shape), original.orientation)
    frames = Frames(original.frames, mask, Lzw() if original.kind == "gif" else Deflate(), options.dithering)
    return Search(frames, goal, engine, packer.threads, FrameStore)


def _may_be_beaten(found: Candidate, search: Search) -> bool:
    """Tell whether the plain result may be better: the search's misses its goal, or is not far smaller."""
    margin = (goal := search.goal).margin(found)
    if search.frames.count > 1:  # A clip's takes long, and can help only with a floor that was asked for.
        return margin < 0 and goal.follows_scores and goal.is_firm
    if not 0 <= margin < tuning.FAR_MISS:  # Far under a limit, the palette held the score back.
        return margin < 0 or not goal.follows_scores
    pixels = search.frames.pixels(0)
    rows = np.arange(len(pixels)) // 32 % (pixels.size // 2**18 + 1) == 0
    labels = nearest_labels(pixels[rows], packed_rgba(found.palette))
    return rough_size(found.labels[0][rows]) > (1 - tuning.MIN_GAIN) * rough_size(labels)


def _plain(packer: Packer, search: Search) -> Candidate:
    """Return the result of `quantize` at its defaults, scored. Its size is not yet known, so it is 1."""
    original, frames, options = packer.original, search.frames, packer.original.options
    result = vividq.quantize(
        Clip(original.frames, original.clip.timing),
        packer.free_colors,
        mask=frames.mask,
        bits=[options.bits] * 4 if options.bits else None,
        dither="floyd-steinberg" if options.bits and options.dithering else None,
        strength=options.dithering,
        seed=search.engine.seed,
        backend="numba",
        threads=search.threads,
    )
    palette = packed_rgba(result.palette)
    scores = [frames.score(n, palette.take(labels)) for n, labels in enumerate(result.frames)]
    return Candidate(result.palette, result.frames, float(np.mean(scores)), 1)


def _adds_specks(plain: Candidate, found: Candidate, search: Search) -> bool:
    """Tell whether its worst error in lightness is beyond the limit, and beyond the search's worst."""
    limit, pixels = DistortionModel(gap_of(found.quality)).limits[0], search.frames.pixels(0)
    return _worst_error(pixels, *plain[:2]) > max(limit, _worst_error(pixels, *found[:2]))


def _worst_error(pixels: Packed, palette: Colors, labels: Sequence[Labels]) -> float:
    colors, indices = index_colors(pixels)
    wanted, shown = (points_of(each)[:, [0, 3]].astype(np.int32) for each in (colors, packed_rgba(palette)))
    return float(np.abs(wanted[indices] - shown[labels[0]]).max())
