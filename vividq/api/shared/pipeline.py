"""The first and last steps that the functions share: adjusting a picture, and from labels to a `Result`."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from vividq.heuristics.budget import Progress
from vividq.heuristics.labeling.labeler import Labeling
from vividq.heuristics.labeling.tones import Adjustment, looked_up
from vividq.heuristics.request import Engine
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.frames import FrameStore
from vividq.io_utils.pictures.indexed import Indexed
from vividq.io_utils.pictures.limits import check_size
from vividq.io_utils.pictures.pixels import flatten, without_hidden_data
from vividq.objective.arrays import Labels, Pixels
from vividq.objective.bit_depths import FULL_DEPTH, unshifting
from vividq.objective.score import SCORE_CHUNK, Score, mean_score, palette_score
from vividq.objective.terms import Weights
from vividq.result import Result
from vividq.settings import Settings


def adjusted(clip: Clip, settings: Settings) -> Clip:
    """Return a clip with the tones that are to be matched, if its result will be within the limits."""
    height, width = clip.frames[0].shape[:2]
    if settings.scale > 1:
        check_size(width * settings.scale, height * settings.scale, len(clip.frames))
    if settings.depths != FULL_DEPTH:
        clip = clip.in_srgb()  # Hardware knows no colour tags.
        if (table := unshifting(clip.frames, settings.depths)) is not None:
            clip = clip.mapped(partial(looked_up, table))
    if settings.adjustment == Adjustment():
        return clip
    return clip.mapped(partial(looked_up, settings.adjustment.table()))


def make_result(
    clip: Clip,
    labelings: Iterable[Labeling],
    weights: Weights,
    engine: Engine,
    ordered: bool = False,
    scale: int = 1,
) -> Result:
    """Score the labeling of each of a clip's frames. If `ordered`, files keep the palette's order.

    Each pixel then becomes a square of side `scale`.
    """
    shape, budget, scores = clip.frames[0].shape[:2], engine.budget, []
    labels: FrameStore[Labels] = FrameStore()
    for frame, labeling in zip(clip.frames, labelings, strict=True):
        grid = labeling.labels.reshape(shape)
        labels.append(grid if scale == 1 else grid.repeat(scale, axis=1).repeat(scale, axis=0))
        scores.append(_score(frame, labeling, weights))
        if clip.timing and budget.on_progress:
            with suppress(StopIteration):  # The search is over, and every frame needs its labels.
                budget.on_progress(
                    Progress(len(labels) / len(clip.frames), budget.seconds, scores[-1].total, "frames")
                )
    picture, pixels = Indexed(labeling.palette, labels.simplest()), labeling.pixels.reshape(*shape, -1)
    if clip.timing and not ordered:  # Now, so that the result holds the labels once.
        picture = picture.sorted_for_compression()
    return Result(
        palette=picture.palette,
        frames=picture.frames,
        score=mean_score(weights, scores),
        stop_reason=budget.stop_reason,
        backend=engine.backend.name,
        seconds=budget.seconds,
        trace=budget.trace,
        timing=clip.timing,
        statistics=budget.statistics,
        _metadata=clip.metadata,
        _ordered=ordered or bool(clip.timing),
        _pixels=None if clip.timing or scale > 1 else pixels,
        _original=None if ordered or scale > 1 else _unchanged_table(clip, pixels),
    )


def _unchanged_table(clip: Clip, pixels: Pixels) -> Indexed | None:
    """Return the input's own table and indices, if they give these pixels."""
    own = clip.indexed
    if own and np.array_equal(without_hidden_data(own.palette[own.frames[0]]), pixels):
        return replace(own, metadata=clip.metadata)
    return None


def _score(frame: Pixels, labeling: Labeling, weights: Weights) -> Score:
    """Score a frame's labeling in RGB, over white where there is transparency."""
    palette, error = labeling.palette, labeling.squared_error
    if palette.shape[1] == 4:
        palette, pixels, error = flatten(palette[None])[0], frame.reshape(1, -1, frame.shape[2]), 0
        for part in (slice(at, at + SCORE_CHUNK) for at in range(0, pixels.shape[1], SCORE_CHUNK)):
            painted = palette.take(labeling.labels[part], axis=0)
            errors = np.subtract(painted, flatten(pixels[:, part])[0], dtype=np.int32).ravel()
            error += int((errors * errors).sum(dtype=np.int64))
    return palette_score(weights, palette, labeling.counts, error)
