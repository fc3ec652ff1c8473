"""Scenes: runs of frames that share a palette, and a sample of the colours in each."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vividq.heuristics.shrinking.frames import Frames, Region
from vividq.objective.arrays import Floats, Indices, Packed, Singles
from vividq.objective.kernels.perception.motion import cell_counts
from vividq.objective.perception import tuning
from vividq.objective.perception.model import DistortionModel
from vividq.objective.threads import ThreadPool

MAX_SCENES = 250  # So that all their entries can be told apart in 16 bits.
HISTOGRAM_PIXELS = 20_000
FLAT_SIDE = 8
SAMPLE_STRIDE = 8
EXCERPT_RUN, EXCERPT_STRIDE, MAX_RUNS = 4, 32, 12  # An excerpt has a run of frames from each stride.
MAX_COLORS = 200_000  # In a sample. More are thinned.
CELL = 0xFCFCFCFC  # Thinning keeps a colour from each cell of four levels, so that none that is rare is lost.
RARE_WEIGHT = np.float32(1e-9)  # Of those.


@dataclass
class Scene:
    """Frames that share a palette, and what earlier passes have learnt of them."""

    numbers: range
    palette: Packed
    fixed_entry_count: int  # Those at the palette's start, which are exact.
    usage: Floats  # How many literals have each label, and how many pixels.


def find_scenes(frames: Frames) -> list[range]:
    """Split opaque frames where their colours have changed much, at a cut or by degrees."""
    starts, first = [0], np.zeros(0)
    for number in range(frames.count):
        pixels = frames.pixels(number).ravel()
        cells = pixels[:: len(pixels) // HISTOGRAM_PIXELS | 1] >> 5
        shares = np.bincount(cells & 0o7 | cells >> 5 & 0o70 | cells >> 10 & 0o700, minlength=512) / len(
            cells
        )
        if (
            number - starts[-1] > frames.count / MAX_SCENES
            and np.abs(shares - first).sum() / 2 > tuning.NEW_SCENE_SHARE
        ):
            starts.append(number)
        first = shares if number == starts[-1] else first
    return [range(*ends) for ends in zip(starts, [*starts[1:], frames.count], strict=True)]


def excerpt_of(numbers: range) -> list[int]:
    """Return a few runs of a scene's frames, evenly spread. They are runs, since pixels may be held."""
    count, length = min(max(round(len(numbers) / EXCERPT_STRIDE), 2), MAX_RUNS), EXCERPT_RUN
    starts = (max((2 * n + 1) * len(numbers) // (2 * count) - length // 2, 0) for n in range(count))
    return sorted({number for start in starts for number in numbers[start : start + length]})


def telling_frames(frames: Frames, numbers: range, model: DistortionModel) -> Iterator[int]:
    """Yield the frames whose colours are sampled. Of a long opaque clip, a few will do for a usual quality.

    A frame with new colours is always taken, if they are far from the others or cover more than a speck.
    """
    if frames.count < tuning.LONG_CLIP or frames.channels == 4 or model.quality_gap < tuning.CAREFUL_GAP:
        yield from numbers
        return
    is_seen, is_near = np.zeros((2, 16, 16, 16), bool)
    for number in numbers:
        counts = cell_counts(frames.pixels(number)).reshape(is_seen.shape)
        is_new = counts[~is_near].any() or counts[~is_seen].sum() >= FLAT_SIDE**2
        if is_new or (number - numbers[0]) % SAMPLE_STRIDE == 0:
            is_seen = is_seen | (counts > 0)
            is_near = np.asarray(sliding_window_view(np.pad(is_seen, 1), (3, 3, 3)).any(axis=(3, 4, 5)))
            yield number


class PixelCounts(NamedTuple):
    """How much there is to code. A pixel counts as flat here if it equals its left neighbour."""

    redrawn: float  # Not held from the frame before.
    non_flat: float  # Of those.
    non_flat_times_frames_shown: float


class ColorSample(NamedTuple):
    """The colours that a scene draws."""

    colors: Packed  # But for the flat ones. Some may be listed twice.
    weights: Singles
    flat: Packed  # Those that must stay exact: clear, and then the colours of the largest flat areas.
    counts: PixelCounts


def sample_colors(
    frames: Frames, scene: range, model: DistortionModel, most_flat: int, pool: ThreadPool
) -> ColorSample:
    """Go through some of a scene's frames once, in bounded memory. Each stands for those since the last."""
    colors, weights, flat = np.zeros(0, np.uint32), np.zeros(0, np.float32), Counter[int]()
    sizes, has_clear = np.zeros(3), False
    pairs: Iterable[Any] = pairwise(
        chain([scene[0] - 1 if scene[0] else None], telling_frames(frames, scene, model))
    )
    for count, regions in enumerate(frames.regions(pairs, model, pool), 1):  # noqa: B007 (the last is used)
        squares = Counter[int]()
        for new_colors, new_weights, new_squares, new_sizes in pool.map(_survey, regions):
            colors, weights = np.append(colors, new_colors), np.append(weights, new_weights)
            squares, sizes, has_clear = (
                squares + new_squares,
                sizes + new_sizes,
                has_clear or not new_colors.all(),
            )
            if len(colors) > MAX_COLORS + np.count_nonzero(weights == RARE_WEIGHT):
                colors, weights = _thinned(colors, weights)
        flat |= squares
    least = tuning.FLAT_SHARE * np.prod(frames.shape) / FLAT_SIDE**2
    chosen = [color for color, count in flat.most_common() if color and count >= least][:most_flat]
    exact = np.array([0] * has_clear + chosen, np.uint32)
    is_free = np.ones(len(colors), bool)
    for color in exact:
        is_free &= colors != color
    return ColorSample(colors[is_free], weights[is_free], exact, PixelCounts(*sizes * len(scene) / count))


def _survey(region: Region) -> tuple[Packed, Singles, Counter[int], Floats]:
    """Return a region's colours and their weights, its flat squares by colour, and its `PixelCounts`."""
    (band, weights), pixels = region.band(), region.pixels
    rows, columns = (side // FLAT_SIDE for side in pixels.shape)
    blocks = pixels[: rows * FLAT_SIDE, : columns * FLAT_SIDE].reshape(rows, FLAT_SIDE, columns * FLAT_SIDE)
    low, high = (each.reshape(-1, FLAT_SIDE).T.copy() for each in (blocks.min(axis=1), blocks.max(axis=1)))
    flat, counts = np.unique(low[0][low.min(axis=0) == high.max(axis=0)], return_counts=True)
    free = pixels[:, 1:] != pixels[:, :-1]
    if region.importance is None:
        sizes = [pixels.size, *[np.count_nonzero(free)] * 2]
    else:
        shown = region.importance[:, 1:] * free
        sizes = [np.count_nonzero(region.importance), np.count_nonzero(shown), shown.sum()]
    return (
        band.colors,
        weights,
        Counter(dict(zip(flat.tolist(), counts.tolist(), strict=True))),
        np.array(sizes),
    )


def _thinned(colors: Packed, weights: Singles) -> tuple[Packed, Singles]:
    drawn, shown = drawn_colors(colors, weights, MAX_COLORS // 4), colors[weights > 0]
    keys = np.sort((shown & np.uint32(CELL)).astype(np.uint64) << 32 | shown)  # Quicker than sorting indices.
    rare = keys[np.append(True, np.diff(keys >> 32) > 0)[: len(keys)]].astype(np.uint32)
    shares = np.repeat(
        np.array([weights.sum() / len(drawn), RARE_WEIGHT], np.float32), [len(drawn), len(rare)]
    )
    return np.append(drawn, rare), shares


def drawn_colors(colors: Packed, weights: Singles, count: int, offset: float = 0.5) -> Packed:
    """Draw colours by their weights, at even steps."""
    ends = np.cumsum(weights, dtype=float)
    places: Indices = ends.searchsorted((np.arange(count) + offset) * (ends[-1] / count))
    return colors[places]
