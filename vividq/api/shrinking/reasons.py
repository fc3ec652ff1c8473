"""Why `shrink` keeps pixels or misses a goal, as values, and the one place where they are put into words."""

from enum import Enum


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
