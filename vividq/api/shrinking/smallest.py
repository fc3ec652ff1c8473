"""Carrying out the decision on a file: its own bytes, its pixels packed exactly, or what a search finds."""

import logging
from dataclasses import replace
from math import inf
from time import perf_counter

from vividq.api.shrinking.decision import Action, Plan, decide, judge
from vividq.api.shrinking.original import Original
from vividq.api.shrinking.packer import Packer
from vividq.api.shrinking.reasons import Reason
from vividq.api.shrinking.shrunk import Shrunk
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.goal import ByteLimit, QualityFloor
from vividq.io_utils.formats.png.chunks import Header
from vividq.io_utils.marks import ShrinkMark, marked
from vividq.io_utils.pictures.clips import NOTABLE_ALPHA_LOSS
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS
from vividq.io_utils.pictures.pixels import harden
from vividq.objective.perception import tuning
from vividq.settings import Settings, Watcher


def smallest(original: Original, settings: Settings, on_progress: Watcher | None = None) -> Shrunk:
    """Return the smallest file that the options allow, or raise `ValueError` if they allow none."""
    options, plan = original.options, decide(original, original.options)
    if plan.action is Action.LEAVE:
        return _left(original, plan)
    started, packer = perf_counter(), Packer(original, settings.effort == "fast", settings.thread_count)
    if options.lossless and (obstacle := original.lossless_obstacle()):
        raise ValueError(f"it cannot be lossless: {obstacle}")
    if options.lossless and not original.can_keep_pixels:
        raise ValueError(f"it cannot be lossless in {options.colors} colours")
    if original.kind == "gif" and 0 < original.decoded.soft_alpha_share <= NOTABLE_ALPHA_LOSS:
        logging.getLogger(__name__).warning("A GIF's alpha is on or off. The quality leaves that loss out.")
    if settings.time_limit and packer.seconds_to_pack() > tuning.PACKING_SHARE * settings.time_limit:
        packer = replace(packer, quick=True)

    if plan.action is Action.REDUCE:
        engine = settings.engine(on_progress)
        engine.budget.started = started if settings.time_limit else engine.budget.started
        shrunk = replace(_reduced(packer, plan, settings, engine), stop_reason=engine.budget.stop_reason)
    else:
        data = packer.repacked() if plan.action is Action.REPACK else packer.exact()
        if len(data) > (options.max_bytes or inf):
            raise ValueError(f"nothing fits in {options.max_bytes:,} bytes, since {plan.note}")
        shrunk = _exact(packer, data, plan, is_final=bool(plan.reason and plan.reason.is_routine))
    if (
        shrunk.quality == 100
        and original.kind == "gif"
        and original.decoded.soft_alpha_share > NOTABLE_ALPHA_LOSS
    ):
        shrunk = replace(shrunk, quality=_hardened_quality(original), reason=None, note="")
    return replace(shrunk, seconds=perf_counter() - started)


def _hardened_quality(original: Original) -> float:
    """Return the mean score of the frames with their alpha on or off, which is far from exact."""
    from vividq.objective.perception.meter import Meter, packed_rgba

    frames = original.decoded.frames
    return sum(Meter(packed_rgba(each)).score(packed_rgba(harden(each))) for each in frames) / len(frames)


def _left(original: Original, plan: Plan) -> Shrunk:
    limit, mark = original.options.max_bytes, original.intact_mark
    if plan.reason is Reason.IRREPLACEABLE and limit and original.size > limit:
        raise ValueError(f"it is over {limit:,} bytes, and cannot be replaced: {original.fault}")
    colors = original.color_count if plan.reason is Reason.IRREPLACEABLE else mark and mark.colors
    return Shrunk(original.content, 100.0, colors or None, plan.reason, plan.note)


def _reduced(packer: Packer, plan: Plan, settings: Settings, engine: Engine) -> Shrunk:
    """Search, and return what was found unless the exact pixels are the better choice."""
    from vividq.api.shrinking.candidates import best_candidate

    original, options = packer.original, packer.original.options
    may_keep = original.fits_palette or options.allows_true_color
    if options.max_bytes:
        from vividq.api.shrinking.sizing import fitted

        if may_keep and (exact := packer.exact_within(options.max_bytes)):
            return _exact(packer, exact, Plan(Action.KEEP_PIXELS, Reason.FITS), is_final=False)
        original = (packer := fitted(packer, options.max_bytes, engine)).original
    is_firm = options.is_quality_asked or original.can_keep_pixels or not original.clip.timing
    goal = (
        ByteLimit(options.max_bytes, packer.marked_size)
        if options.max_bytes
        else QualityFloor(plan.floor or options.quality, is_firm)
    )
    found, is_final = best_candidate(packer, goal, settings, engine), engine.budget.stop_reason == "finished"
    plan = judge(original, options, plan, found, is_final)
    exact_packer = packer if is_final else replace(packer, quick=True)
    if plan.action is Action.KEEP_PIXELS or found is None:
        return _exact(packer, exact_packer.exact(), plan, is_final)

    quality = found.quality if options.max_bytes else min(found.quality, options.quality)
    data, colors = packer.marked(found.palette, found.labels, quality)
    # Pixels are changed only for a gain that is worth it, and a file of the same format never grows.
    to_beat = min(len(data) / (1 - tuning.MIN_GAIN * may_keep), options.max_bytes or inf)
    may_keep = original.fits_palette or original.keeps_format or options.colors == MAX_INDEXED_COLORS
    if may_keep and (exact := exact_packer.exact_within(to_beat)):
        return _exact(packer, exact, Plan(Action.KEEP_PIXELS, Reason.NO_GAIN), is_final)
    return Shrunk(data, found.quality, colors, plan.reason, plan.note)


def _exact(packer: Packer, data: bytes, plan: Plan, is_final: bool) -> Shrunk:
    """Return a file with the pixels as they are. An earlier mark stays, or they would be degraded again.

    If the outcome `is_final`, a new mark lets the next run skip the file. It is added where it costs little,
    or spares a search.
    """
    original, options, earlier = packer.original, packer.original.options, packer.original.mark
    is_usual = options.allows_true_color and options.mask is None and options.dithering == 1
    is_final = is_final and is_usual and not (options.max_bytes or packer.quick)
    room = min(original.size if original.keeps_format else inf, options.max_bytes or inf)
    spared_search = options.in_place and plan.reason in (Reason.NO_GAIN, Reason.OUT_OF_REACH, Reason.RINGS)
    most = room if earlier or spared_search else min(room, len(data) * (1 + tuning.MARK_SHARE))
    if (earlier or is_final) and len(ShrinkMark(0, 0, 0).added_to(data)) <= most:
        data, _ = marked(data, min(earlier.quality if earlier else 100, options.quality if is_final else 100))
    elif earlier and original.size <= room and not original.loses_metadata:
        data = original.content
    if len(data) >= original.size and options.in_place and not original.loses_metadata:
        data = original.content
    is_deep = original.kind == "png" and Header.of(data).depth == 16
    return Shrunk(data, 100.0, None if is_deep else original.color_count, plan.reason, plan.note)
