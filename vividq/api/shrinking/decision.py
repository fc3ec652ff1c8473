"""Whether a file is left, repacked or reduced, and why.

A file that is replaced may lose as much of its look as was asked for, and nothing else. Where changing the
pixels might lose more, they stay exact. A file that is not understood whole is left as it is. A result that
is written elsewhere may lose more, since the input remains, but it must still work.
"""

from enum import Enum, auto
from math import exp, floor, inf
from typing import NamedTuple

from vividq.api.shrinking.options import Options
from vividq.api.shrinking.original import Original
from vividq.api.shrinking.reasons import Reason
from vividq.heuristics.shrinking.goal import PERFECT, Candidate
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS
from vividq.objective.perception import tuning


class Action(Enum):
    """What is done, from the least change to the most."""

    LEAVE = auto()  # The input's own bytes.
    REPACK = auto()  # The file's samples and frames, compressed anew.
    KEEP_PIXELS = auto()  # The pixels that show, in any layout.
    REDUCE = auto()  # A palette and labels from a search.


class Plan(NamedTuple):
    """An action and its reason. Reducing needs none."""

    action: Action
    reason: Reason | None = None
    details: tuple[object, ...] = ()  # For the gaps in the reason's wording.
    floor: float | None = None  # On quality, where a search is to aim higher than was asked.

    @property
    def note(self) -> str:
        """The reason in words."""
        return self.reason.value.format(*self.details) if self.reason else ""


def decide(facts: Original, options: Options) -> Plan:
    """Return the most that may be done to an input.

    It only reads facts and options. A fact is worked out when it is read, so the cheap ones come first.
    """
    if plan := _left(facts, options):
        return plan
    if facts.keeps_format and (plan := _repacked(facts, options)):
        return Plan(Action.REPACK, Reason.LOSSLESS) if options.lossless else plan
    if options.lossless:
        return Plan(Action.KEEP_PIXELS, Reason.LOSSLESS)
    if options.colors < facts.border_colors + 2:
        return Plan(Action.KEEP_PIXELS, Reason.NINE_PATCH_BORDER)
    if options.max_bytes or options.bits:
        return Plan(Action.REDUCE)
    if plan := _kept(facts, options):
        return plan
    may_ring = 80 <= options.quality < tuning.GLOW_QUALITY and options.allows_true_color and facts.is_glow
    return Plan(Action.REDUCE, floor=tuning.GLOW_QUALITY if may_ring else None)


def judge(facts: Original, options: Options, plan: Plan, found: Candidate | None, is_final: bool) -> Plan:
    """Return what to do after a search, which has run to its end if it `is_final`.

    Raise `ValueError` if there is nothing that could be saved.
    """
    fallback = Action.KEEP_PIXELS if facts.can_keep_pixels else Action.REDUCE
    if found and (found.size <= options.max_bytes if options.max_bytes else found.quality >= options.quality):
        # Halfway to a glow's floor, rings are hard to see.
        if plan.floor and facts.can_keep_pixels and found.quality < (plan.floor + options.quality) / 2:
            return Plan(Action.KEEP_PIXELS, Reason.RINGS)
        return _advice(facts, options, found) if options.max_bytes else Plan(Action.REDUCE)
    if not (found and is_final):
        if options.max_bytes:
            raise ValueError(Reason.CUT_SHORT.value)
        return Plan(fallback, Reason.CUT_SHORT)
    if options.max_bytes:
        raise ValueError(f"nothing fits in {options.max_bytes:,} bytes: the least found is {found.size:,.0f}")
    if not (options.is_quality_asked or facts.can_keep_pixels):
        return _advice(facts, options, found)
    # A search for another floor takes another path, so the floor that is named leaves room.
    if (reachable := floor(PERFECT - exp(tuning.FAR_MISS / 2) * (PERFECT - found.quality))) < 0:
        return Plan(fallback, Reason.OFF_THE_SCALE, (options.colors,))
    return Plan(fallback, Reason.OUT_OF_REACH, (options.colors, floor(found.quality), reachable))


def _advice(facts: Original, options: Options, found: Candidate) -> Plan:
    """Say what would help a poor result, where no quality was asked for."""
    if found.quality >= tuning.POOR_QUALITY:
        return Plan(Action.REDUCE)
    ways = "more colours, or another format, would help"
    if options.max_bytes:
        less = "a smaller --width" + (", a lower --fps or an earlier --end" if facts.clip.timing else "")
        more = "bytes" if options.colors == MAX_INDEXED_COLORS else "bytes or colours"
        ways = f"allow more {more}, or {'use -o with' if options.in_place else 'give'} {less}"
        if options.in_place and found.quality < 0:
            raise ValueError(f"in {options.max_bytes:,} bytes too little of it would be left; {ways}")
    return Plan(Action.REDUCE, Reason.POOR, (floor(found.quality), ways))


def _left(facts: Original, options: Options) -> Plan | None:
    """Leave a file that is finished, or that must not be replaced."""
    if options.in_place and not facts.keeps_format:
        return Plan(Action.LEAVE, Reason.LFS_POINTER if facts.is_lfs_pointer else Reason.OTHER_FORMAT)
    if options.in_place and facts.is_read_only:
        return Plan(Action.LEAVE, Reason.READ_ONLY)
    if not options.bits and (mark := facts.intact_mark):
        meets_goal = facts.size <= options.max_bytes if options.max_bytes else mark.quality <= options.quality
        if meets_goal and (mark.colors <= options.colors if mark.colors else options.allows_true_color):
            return Plan(Action.LEAVE, Reason.SHRUNK_BEFORE, (mark.quality,))
    if options.in_place and facts.fault:
        return Plan(Action.LEAVE, Reason.IRREPLACEABLE, (facts.fault,))
    return None


def _repacked(facts: Original, options: Options) -> Plan | None:
    """Repack a file whose samples are more than a look."""
    reason = None
    if facts.may_be_cartridge:
        reason = Reason.CARTRIDGE
    elif facts.is_hdr:
        reason = Reason.HDR
    elif facts.is_compiled_nine_patch:
        reason = Reason.COMPILED_NINE_PATCH
    elif options.in_place:
        if facts.pixel_dependence:
            return Plan(Action.REPACK, Reason.BOUND_TO_SAMPLES, (facts.pixel_dependence,))
        if facts.loses_orientation:
            reason = Reason.ORIENTATION
        elif facts.has_fast_frames:
            reason = Reason.FAST_FRAMES
        else:
            reason = _data_in_pixels(facts)
    return reason and Plan(Action.REPACK, reason)


def _kept(facts: Original, options: Options) -> Plan | None:
    """Keep the pixels if the options allow that, and a change would show or add to an earlier one."""
    count = facts.color_count or inf
    if count > options.colors and not (facts.keeps_format and options.allows_true_color):
        return None
    if facts.mark and facts.mark.quality <= options.quality:
        return Plan(Action.KEEP_PIXELS, Reason.SHRUNK_BEFORE, (facts.mark.quality,))
    if count <= min(options.colors, options.exact_colors):
        return Plan(Action.KEEP_PIXELS, Reason.FEW_COLORS)
    if count <= options.colors and facts.has_flat_cells:
        return Plan(Action.KEEP_PIXELS, Reason.FLAT_CELLS)
    reason = _data_in_pixels(facts)
    return reason and Plan(Action.KEEP_PIXELS, reason)


def _data_in_pixels(facts: Original) -> Reason | None:
    if facts.has_data_in_alpha:
        return Reason.DATA_IN_ALPHA
    if facts.is_normal_map:
        return Reason.NORMAL_MAP
    return Reason.LOOKUP_TABLE if facts.is_lookup_table else None
