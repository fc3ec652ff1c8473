"""The choice that `shrink` makes: the input as it is, its pixels packed exactly, or what the search finds."""

from math import floor, inf

from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.goal import Candidate, Goal
from vividq.io_utils.formats.catalog import container_of
from vividq.io_utils.formats.png.chunks import Header
from vividq.io_utils.marks import marked
from vividq.io_utils.packer import Packer
from vividq.io_utils.pictures.frames import FrameStore
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS
from vividq.objective.arrays import Mask
from vividq.result import Shrunk
from vividq.settings import Settings

PIXEL_ART_COLORS = 16  # A picture with no more keeps its pixels.
MIN_GAIN = 0.03  # Pixels that a palette already holds are not changed to save less than this share.
MARK_SHARE = (
    0.005  # An exact result is marked, so that the next run is quick, if that adds no more than this.
)

# The notes of the rule on replacing, each of which is followed by its reason.
EXACT, LEFT = "its pixels stay exact", "left as it is"
# The notes that say only that there was nothing more to gain.
LOSSLESS = "quality 100 keeps every sample"
FITS = "it fits with every pixel kept"
SHRUNK_BEFORE = "it was shrunk before, to quality"
FEW_COLORS = "with so few colours, any change would show"
NO_GAIN = "changing pixels would gain nothing"
ROUTINE_NOTES = (LOSSLESS, FITS, SHRUNK_BEFORE, FEW_COLORS, NO_GAIN)


def left_as_it_is(packer: Packer, goal: Goal, colors: int) -> Shrunk | None:
    """Return the input's own bytes if it is a finished result, or must not be replaced."""
    original, mark = packer.original, packer.original.mark_without_decoding()
    fits = len(original.content) <= (goal.max_bytes or inf)
    if mark and (goal.max_bytes or mark.quality <= goal.quality) and fits:
        is_few_enough = mark.colors <= colors if mark.colors else _is_unrestricted(packer, colors)
        if is_few_enough:
            return Shrunk(original.content, 100.0, mark.colors or None, f"{SHRUNK_BEFORE} {mark.quality}")
    if reason := original.reason_to_leave():
        if not fits:
            raise ValueError(f"it is over {goal.max_bytes:,} bytes, and cannot be replaced: {reason}")
        return Shrunk(original.content, 100.0, original.color_count, f"{LEFT}: {reason}")
    return None


def smallest(packer: Packer, goal: Goal, weights: Mask | None, settings: Settings, engine: Engine) -> Shrunk:
    """Choose between the pixels as they are and the best palette and labels that a search finds."""
    original, colors = packer.original, settings.size
    # A later run may skip an exact result only if this one has tried all that it could.
    is_full_search = weights is None and goal.dither == 1 and not (goal.max_bytes or packer.quick)
    tried_all = is_full_search and _is_unrestricted(packer, colors)
    if note := _reason_not_to_search(packer, goal, colors):
        return _exact(packer, goal, note, tried_all and not note.startswith(EXACT))

    found = _search(packer, goal, weights, settings, engine)
    note = "" if found and goal.is_met(found) else _shortfall(found, goal, colors, engine)
    if engine.budget.stop_reason != "finished":
        tried_all, packer.quick = False, packer.quick or bool(note)
    if note and not goal.max_bytes and packer.can_keep_pixels:
        return _exact(packer, goal, note, tried_all)
    if found is None or (note and goal.max_bytes):
        raise ValueError(note)

    quality = found.quality if goal.max_bytes else min(found.quality, goal.quality)
    data, count = marked(packer.encoded(found.palette, found.labels), quality)
    has_palette = (original.color_count or inf) <= colors
    to_beat = min(len(data) * (1 + MIN_GAIN * has_palette), goal.max_bytes or inf)
    if (has_palette or original.container or colors == MAX_INDEXED_COLORS) and packer.is_exact_within(
        to_beat
    ):
        return _exact(packer, goal, NO_GAIN, tried_all)
    return Shrunk(data, found.quality, count, note)


def _is_unrestricted(packer: Packer, colors: int) -> bool:
    """Tell whether the caller would take a result of any number of colours."""
    return colors == MAX_INDEXED_COLORS and not packer.max_colors


def _reason_not_to_search(packer: Packer, goal: Goal, colors: int) -> str:
    """Say why the pixels should stay as they are, if that is clear without a search."""
    original = packer.original
    if original.lossless:
        return LOSSLESS
    has_no_room = colors < packer.pinned_colors + 2
    if reason := original.reason_to_keep_samples or "a nine-patch's frame needs more colours" * has_no_room:
        if len(packer.exact) > (goal.max_bytes or inf):
            raise ValueError(f"nothing fits in {goal.max_bytes:,} bytes, since {EXACT}: {reason}")
        return f"{EXACT}: {reason}"
    count = original.color_count or inf
    if goal.max_bytes:
        may_keep = count <= colors or _is_unrestricted(packer, colors)
        return FITS if may_keep and packer.is_exact_within(goal.max_bytes) else ""
    may_keep = count <= colors or (original.container is not None and _is_unrestricted(packer, colors))
    if may_keep and original.mark and original.mark.quality <= goal.quality:
        return f"{SHRUNK_BEFORE} {original.mark.quality}"
    return FEW_COLORS if count <= min(colors, PIXEL_ART_COLORS) else ""


def _exact(packer: Packer, goal: Goal, note: str, tried_all: bool) -> Shrunk:
    """Return the pixels as they are. An earlier mark stays, and a new one is added where it costs little."""
    original, data, earlier = packer.original, packer.exact, packer.original.mark
    room = min(len(original.content) if original.container else inf, goal.max_bytes or inf)
    if earlier or tried_all:
        quality = min(earlier.quality if earlier else 100, goal.quality if tried_all else 100)
        with_mark, _ = marked(data, quality)
        if len(with_mark) <= (room if earlier else min(room, len(data) * (1 + MARK_SHARE))):
            data = with_mark
        elif earlier and len(short := container_of(data).with_mark(bytes([earlier.quality]))) <= room:
            data = (
                short  # The mark's first version is shorter. Without any, the pixels would be degraded again.
            )
    if len(data) >= len(original.content) and original.in_place and not original.loses_metadata:
        data = original.content
    is_deep = original.kind == "png" and Header.of(data).depth == 16
    return Shrunk(data, 100.0, None if is_deep else original.color_count, note)


def _search(
    packer: Packer, goal: Goal, weights: Mask | None, settings: Settings, engine: Engine
) -> Candidate | None:
    from vividq.heuristics.shrinking.search import find_smallest

    if settings.time_limit:
        engine.budget.reserve = packer.seconds_to_pack()
    goal = goal._replace(best_effort=not packer.can_keep_pixels)
    frames, colors = packer.original.frames, settings.size - packer.pinned_colors
    return find_smallest(
        frames, weights, goal, colors, settings.effort, settings.thread_count, engine, FrameStore
    )


def _shortfall(found: Candidate | None, goal: Goal, colors: int, engine: Engine) -> str:
    if found is None or engine.budget.stop_reason != "finished":
        return "the search was cut short before it met its goal"
    if goal.max_bytes:
        return f"nothing fits in {goal.max_bytes:,} bytes: the least is {found.size:,.0f}"
    if (reachable := floor(found.reachable_quality)) < 0:
        return f"{colors} colours cannot reach any quality on the scale"
    return f"{colors} colours reach only about quality {floor(found.quality)}; -q {reachable} would work"
