"""`shrink`: the smallest file that looks as good."""

import logging
import os
import time
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Literal

import numpy as np

from vividq.arguments import ArgumentError, number, one_of, whole_number
from vividq.heuristics.palette.efforts import Effort
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.goal import Candidate, Goal
from vividq.io_utils.formats.catalog import FORMATS, SHRINKABLE
from vividq.io_utils.formats.png.chunks import Header
from vividq.io_utils.packer import Packer, marked
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS, Indexed
from vividq.io_utils.pictures.masks import as_weights
from vividq.io_utils.pictures.pixels import ImageLike
from vividq.objective.arrays import Mask
from vividq.result import Shrunk
from vividq.settings import Settings, Watcher

PIXEL_ART_COLORS = 16  # A picture with no more keeps its pixels.
MIN_GAIN = 0.03  # Pixels that a palette already holds are not changed to save less than this share.
MARK_SHARE = (
    0.005  # An exact result is marked, so that the next run is quick, if that adds no more than this.
)
TRIAL_PIXELS = 2**16  # Under a time limit, packing is timed on about this many of each of two frames.

EXACT, LEFT = (
    "its pixels stay exact",
    "left as it is",
)  # The notes of the rule on replacing, before its reason.
# The notes that say only that there was nothing more to gain.
LOSSLESS = "quality 100 keeps every sample"
FITS = "it fits with every pixel kept"
SHRUNK_BEFORE = "it was shrunk before, to quality"
FEW_COLORS = "with so few colours, any change would show"
NO_GAIN = "changing pixels would gain nothing"
ROUTINE_NOTES = (LOSSLESS, FITS, SHRUNK_BEFORE, FEW_COLORS, NO_GAIN)


def shrink(
    image: ImageLike | Clip,
    *,
    quality: float = 80,
    lossless: bool = False,
    max_bytes: int | None = None,
    colors: int = 256,
    format: Literal["png", "gif", "webp"] = "png",  # noqa: A002 (Pillow's name for it)
    indexed: bool = False,
    dithering: float = 1.0,
    strip: bool = False,
    keep_metadata: bool = False,
    replacing: bool = False,
    mask: ImageLike | None = None,
    effort: Effort = "normal",
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    on_progress: Watcher | None = None,
) -> Shrunk:
    """Make the smallest file that still looks like the picture, the animation or the video.

    Parameters
    ----------
    image : image or Clip
        Given a file of the same format, the result is never larger, and an earlier result is left as it is.
    quality : float
        A floor on the SSIMULACRA 2 scale, up to 100. Where `colors` cannot reach it, the pixels are kept.
    lossless : bool
        The same as quality 100: every sample stays. It is an error if `format` cannot hold them.
    max_bytes : int, optional
        Get the best look that fits instead, whatever `quality` is.
    colors : int
        The most, from 2 to 256. The search chooses how many are worth their bytes.
    format : {"png", "gif", "webp"}
    indexed : bool
        Whether the result must have at most `colors` colours, even if they cannot reach `quality`.
    dithering : float
        How much the search may dither, from 0 for not at all to 1.
    strip : bool
        Whether to convert to sRGB, so that the colour profile can go as well as the other metadata.
    keep_metadata : bool
        Whether text, EXIF and other metadata that may be private go into a result of the input's format.
    replacing : bool
        Whether the result is to replace the input's file. Its metadata then stays, unless `strip` is set,
        and so does any data in its pixels; see docs/replacing.md.
    mask : image, optional
        How much each pixel matters. The quality is then measured with these weights.
    effort, time_limit, seed, threads, on_progress
        As for `solve`. The time limit covers the search and the packing.

    Raises
    ------
    ValueError
        If an argument is out of range, the picture cannot be read or nothing fits in `max_bytes`.

    Examples
    --------
    ``shrink("photo.png", quality=75).save("small.png")``
    """
    colors = whole_number("colors", colors, 2, MAX_INDEXED_COLORS)
    settings = Settings(
        colors, effort=effort, time_limit=time_limit, seed=seed, backend="numba", threads=threads
    )
    kind = one_of("format", format.lower() if isinstance(format, str) else format, SHRINKABLE)
    quality = number("quality", quality, "a number from 0 to 100", lambda value: 0 <= value <= 100)
    max_bytes = None if max_bytes is None else whole_number("max_bytes", max_bytes, 1)
    if lossless and max_bytes:
        raise ArgumentError("max_bytes", "None for a lossless result", max_bytes)
    dithering = number("dithering", dithering, "a number from 0 to 1", lambda value: 0 <= value <= 1)
    quality = 100 if lossless else quality
    is_exact = quality == 100 and not max_bytes
    packer = Packer(
        image,
        kind,
        lossless=is_exact,
        strip=strip,
        keep_metadata=keep_metadata,
        replacing=replacing,
        max_colors=colors if indexed else None,
        quick=effort == "fast",
    )
    goal = Goal(quality, max_bytes, packer.marked_size, lzw=kind == "gif")

    if not (shrunk := _left_as_it_is(packer, goal, colors)):
        if lossless and (obstacle := packer.reason_not_exact()):
            raise ValueError(f"it cannot be lossless: {obstacle}")
        if kind == "gif" and any(
            (frame[..., 3:] % 255).any() for frame in packer.source.frames if frame.shape[2] == 4
        ):
            logging.getLogger(__name__).warning(
                "A GIF's alpha is on or off. The quality leaves that loss out."
            )
        weights = None if mask is None else packer.turned(as_weights(mask, packer.source.frames[0].shape))
        engine = settings.engine(on_progress)
        shrunk = _smallest(packer, goal, weights, settings, engine)
        shrunk = replace(shrunk, stop_reason=engine.budget.stop_reason, seconds=engine.budget.seconds)
    if replacing or not packer.same_format or not isinstance(image, str | os.PathLike):
        return shrunk
    again = partial(
        shrink,
        indexed=indexed,
        dithering=dithering,
        quality=quality,
        max_bytes=max_bytes,
        colors=colors,
        format=format,
        strip=strip,
        mask=mask,
    )
    return replace(shrunk, _input=(Path(image).absolute(), partial(again, replacing=True, **settings.search)))


def _left_as_it_is(packer: Packer, goal: Goal, colors: int) -> Shrunk | None:
    """Return the input's own bytes if it is a finished result, or must not be replaced."""
    mark = packer.mark_if_finished()
    if mark and (mark.colors or MAX_INDEXED_COLORS) <= colors and (mark.colors or not packer.max_colors):
        is_enough = len(packer.content) <= goal.max_bytes if goal.max_bytes else mark.quality <= goal.quality
        if is_enough:
            return Shrunk(packer.content, 100.0, mark.colors or None, f"{SHRUNK_BEFORE} {mark.quality}")
    if reason := packer.reason_to_leave():
        if len(packer.content) > (goal.max_bytes or inf):
            raise ValueError(f"it is over {goal.max_bytes:,} bytes, and cannot be replaced: {reason}")
        return Shrunk(packer.content, 100.0, packer.color_count, f"{LEFT}: {reason}")
    return None


def _smallest(packer: Packer, goal: Goal, weights: Mask | None, settings: Settings, engine: Engine) -> Shrunk:
    """Choose between the pixels as they are and the best palette and labels that a search finds."""
    # Another run may skip a result only if this one tried as much as that can.
    is_thorough = (
        settings.size == MAX_INDEXED_COLORS
        and not packer.max_colors
        and weights is None
        and not goal.max_bytes
    )
    if reason := _reason_not_to_search(packer, goal, settings.size):
        return _exact(packer, goal, reason, is_thorough)
    found = _search(packer, goal, weights, settings, engine)
    if engine.budget.stop_reason != "finished":
        packer.quick, is_thorough = packer.quick or not (found and goal.is_met(found)), False
    note = "" if found and goal.is_met(found) else _shortfall(found, goal, settings, engine)
    if note and not goal.max_bytes and packer.can_keep_pixels:
        return _exact(packer, goal, note, is_thorough)
    if found is None or (note and goal.max_bytes):
        raise ValueError(note)
    data, count = marked(
        packer.encoded(found.palette, found.labels), found.quality if goal.max_bytes else goal.quality
    )
    has_palette = (packer.color_count or inf) <= settings.size
    limit = min(len(data) * (1 + MIN_GAIN * has_palette), goal.max_bytes or inf)
    may_keep = has_palette or packer.same_format or settings.size == MAX_INDEXED_COLORS
    if may_keep and packer.may_be_exact_within(limit) and len(packer.exact) <= limit:
        return _exact(packer, goal, NO_GAIN, is_thorough)
    return Shrunk(data, found.quality, count, note)


def _reason_not_to_search(packer: Packer, goal: Goal, colors: int) -> str:
    """Say why the pixels should stay as they are, if that is clear without a search."""
    has_palette = (packer.color_count or inf) <= colors
    if reason := packer.reason_to_keep_samples or (
        colors < len(packer.pinned[0]) + 2 and "its frame must be exact"
    ):
        if goal.max_bytes and len(packer.exact) > goal.max_bytes:
            raise ValueError(
                f"nothing fits in {goal.max_bytes:,} bytes, since the pixels must stay: {reason}"
            )
        return LOSSLESS if goal.quality == 100 and not goal.max_bytes else f"{EXACT}: {reason}"
    if goal.max_bytes:
        may_keep = (has_palette or colors == MAX_INDEXED_COLORS) and packer.may_be_exact_within(
            goal.max_bytes
        )
        return FITS if may_keep and len(packer.exact) <= goal.max_bytes else ""
    if goal.quality == 100 and packer.can_keep_pixels:
        return LOSSLESS
    is_final = has_palette or (packer.same_format and colors == MAX_INDEXED_COLORS and packer.can_keep_pixels)
    if is_final and packer.mark and packer.mark.quality <= goal.quality:
        return f"{SHRUNK_BEFORE} {packer.mark.quality}"
    return FEW_COLORS if has_palette and (packer.color_count or inf) <= PIXEL_ART_COLORS else ""


def _exact(packer: Packer, goal: Goal, note: str, is_thorough: bool) -> Shrunk:
    """Return the pixels as they are. An earlier mark stays, and a new one is added where it costs little."""
    data, content = packer.exact, packer.content
    room = min(len(content) if packer.same_format else inf, goal.max_bytes or inf)
    if packer.mark or (is_thorough and not packer.quick):
        with_mark, _ = marked(
            data, min(packer.mark.quality if packer.mark else 100, goal.quality if is_thorough else 100)
        )
        if len(with_mark) <= (room if packer.mark else min(room, len(data) * (1 + MARK_SHARE))):
            data = with_mark
        elif packer.mark and packer.same_format and len(content) <= room:
            data = content  # Without its mark, the next run would degrade it again.
    if packer.replacing and len(data) >= len(content):
        data = content
    is_deep = packer.kind == "png" and Header.of(data).depth == 16
    return Shrunk(data, 100.0, None if is_deep else packer.color_count, note)


def _search(
    packer: Packer, goal: Goal, weights: Mask | None, settings: Settings, engine: Engine
) -> Candidate | None:
    from vividq.heuristics.shrinking.search import find_smallest
    from vividq.io_utils.pictures.frames import FrameStore

    if settings.time_limit:
        engine.budget.reserve = _seconds_to_pack(packer)
    colors = settings.size - len(packer.pinned[0])
    return find_smallest(
        packer.frames, weights, goal, colors, settings.effort, settings.thread_count, engine, FrameStore
    )


def _seconds_to_pack(packer: Packer) -> float:
    """Estimate the time that the result will take to encode and mark, from a band of a few green levels."""
    frames, (height, width) = packer.frames, packer.frames[0].shape[:2]
    rows = min(TRIAL_PIXELS // width + 1, height)
    labels = [
        frames[n][(height - rows) // 2 :][:rows, :, 1].astype(np.uint16) // np.uint16(4)
        for n in range(min(len(frames), 2))
    ]
    timing = packer.clip.timing and replace(packer.clip.timing, durations=[100, 100])
    trial = Indexed(
        np.arange(64, dtype=np.uint8).repeat(3).reshape(-1, 3), labels, timing, quick=packer.quick
    )
    started = time.perf_counter()
    marked(FORMATS[packer.kind].encode(trial), 0)
    return float((time.perf_counter() - started) * len(frames) * height / (len(labels) * rows))


def _shortfall(found: Candidate | None, goal: Goal, settings: Settings, engine: Engine) -> str:
    if found is None or engine.budget.stop_reason != "finished":
        return "the search was cut short before it met its goal"
    if goal.max_bytes:
        return f"nothing fits in {goal.max_bytes:,} bytes: the least is {found.size:,.0f}"
    reachable = max(int(found.reachable_quality), 0)
    return f"{settings.size} colours reach only about quality {reachable}; -q {reachable} would work"
