"""Whether a file is left, repacked or reduced, and why.

A file that is replaced may lose as much of its look as was asked for, and nothing else. Where changing the
pixels might lose more, they stay exact. A file that is not understood whole is left as it is. A result that
is written elsewhere may lose more, since the input remains, but it must still work.
"""

from enum import Enum, auto
from math import inf
from typing import NamedTuple

from vividq.api.shrinking.options import Options
from vividq.api.shrinking.original import Original
from vividq.objective.perception import tuning


class Action(Enum):
    """What is done, from the least change to the most."""

    LEAVE = auto()  # The input's own bytes.
    REPACK = auto()  # The file's samples and frames, compressed anew.
    KEEP_PIXELS = auto()  # The pixels that show, in any layout.
    REDUCE = auto()  # A palette and labels from a search.


class Reason(Enum):
    """Why pixels are kept or a goal is missed. Each value is the wording of the note."""

    LFS_POINTER = "left alone: it is a Git LFS pointer, and `git lfs pull` fetches the picture"
    OTHER_FORMAT = "left alone: only a PNG, GIF or WebP can be shrunk in place"
    SMALLER_AS_IT_IS = "left alone: the {} is smaller than the {:,.1f} kB it would take"
    READ_ONLY = "left as it is: it is read-only"
    IRREPLACEABLE = "left as it is: {}"
    SHRUNK_BEFORE = "it was shrunk before, to quality {}"

    CARTRIDGE = "its pixels stay exact: it may be a game cartridge, which holds its data in the low bits"
    HDR = "its pixels stay exact: it is HDR, whose look cannot be judged"
    COMPILED_NINE_PATCH = "its pixels stay exact: it is a compiled nine-patch"
    NINE_PATCH_BORDER = "its pixels stay exact: a nine-patch's frame needs more colours"
    NORMAL_MAP = "its pixels stay exact: it seems to be a normal map"
    LOOKUP_TABLE = "its pixels stay exact: it seems to be a lookup table"
    DATA_IN_ALPHA = "its pixels stay exact: the low bits of its alpha seem to hold data"
    ORIENTATION = "its pixels stay exact: viewers disagree about turning it, so its orientation stays"
    FAST_FRAMES = "its pixels stay exact: it has frames of 10 ms or less, which viewers time differently"
    BOUND_TO_SAMPLES = "its pixels stay exact: {}"

    LOSSLESS = "quality 100 keeps every sample"
    FEW_COLORS = "with so few colours, any change would show"
    FLAT_CELLS = "it is made of flat cells, in which any change would show"
    FITS = "it fits with every pixel kept"
    NO_GAIN = "changing pixels would gain too little"

    RINGS = "its pixels stay exact: its smooth gradients would show rings"
    CUT_SHORT = "the search was cut short before it met its goal"
    OUT_OF_REACH = "{} colours reach only about quality {}; -q {} would work"
    OFF_THE_SCALE = "{} colours cannot reach any quality on the scale"
    POOR = "its quality is only {}; {}"

    @property
    def is_routine(self) -> bool:
        """Whether it says only that there was nothing more to gain."""
        return self in _ROUTINE


_ROUTINE = (
    Reason.SHRUNK_BEFORE,
    Reason.LOSSLESS,
    Reason.FEW_COLORS,
    Reason.FLAT_CELLS,
    Reason.FITS,
    Reason.NO_GAIN,
)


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
