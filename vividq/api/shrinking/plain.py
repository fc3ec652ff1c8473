"""The plain candidate of `shrink`: what `quantize` makes, with each pixel in its nearest colour."""

from collections.abc import Sequence

import numpy as np

from vividq.api.quantize import quantize
from vividq.heuristics.shrinking.goal import Candidate, gap_of
from vividq.heuristics.shrinking.search import Search
from vividq.io_utils.formats.subframes import rough_size
from vividq.io_utils.pictures.clips import Clip
from vividq.objective.arrays import Colors, Labels, Packed
from vividq.objective.kernels.perception.distortion import index_colors, points_of
from vividq.objective.perception import tuning
from vividq.objective.perception.labeling import nearest
from vividq.objective.perception.meter import packed_rgba
from vividq.objective.perception.model import DistortionModel


def may_be_beaten(found: Candidate, search: Search) -> bool:
    """Tell whether the plain result may be better: the search's misses its goal, or is not far smaller."""
    if search.goal.margin(found) < 0 or search.frames.count > 1:
        return search.goal.margin(found) < 0
    pixels = search.frames.pixels(0)
    rows = np.arange(len(pixels)) // 32 % (pixels.size // 2**18 + 1) == 0
    colors, indices = index_colors(pixels[rows])
    labels = nearest(points_of(colors), packed_rgba(found.palette)).take(indices)
    return rough_size(found.labels[0][rows]) > tuning.PLAIN_SHARE * rough_size(labels)


def plain_candidate(clip: Clip, colors: int, search: Search) -> Candidate:
    """Return the result of `quantize` at its defaults, scored. Its size is left at 0."""
    frames = search.frames
    result = quantize(
        clip, colors, mask=frames.mask, seed=search.engine.seed, backend="numba", threads=search.threads
    )
    palette = packed_rgba(result.palette)
    scores = [frames.score(frames.pixels(n), palette.take(labels)) for n, labels in enumerate(result.frames)]
    return Candidate(result.palette, result.frames, float(np.mean(scores)), 0)


def adds_specks(plain: Candidate, found: Candidate, search: Search) -> bool:
    """Tell whether its worst error in lightness is beyond the limit, and beyond the search's worst."""
    limit, pixels = DistortionModel(gap_of(found.quality)).limits[0], search.frames.pixels(0)
    return _worst_error(pixels, *plain[:2]) > max(limit, _worst_error(pixels, *found[:2]))


def _worst_error(pixels: Packed, palette: Colors, labels: Sequence[Labels]) -> float:
    colors, indices = index_colors(pixels)
    wanted, shown = (points_of(each)[:, [0, 3]].astype(np.int32) for each in (colors, packed_rgba(palette)))
    return float(np.abs(wanted[indices] - shown[labels[0]]).max())
