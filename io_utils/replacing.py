"""The one rule on replacing a file: it may lose as much of its look as was asked for, and nothing else.

Where we cannot be sure that changing the pixels loses nothing else, they are packed exactly. A file that is
not understood whole is left as it is. docs/replacing.md states the rule for users.
"""

import re

import numpy as np

from vividq.io_utils.formats.container import Container, Keep
from vividq.io_utils.pictures.clips import Clip
from vividq.objective.arrays import Flags, Pixels

_CARTRIDGE_NAME = re.compile(r"(?i)\.(p8|p64|tic)\.png$")  # PICO-8's, Picotron's and TIC-80's.
_PICO8_SHAPE = (205, 160, 4)
_INVISIBLE_ALPHA = 248  # Nobody sees an alpha above this, so noise in it is data.
_MIN_ALPHA_CHANGES = 16  # Along one line. Fewer could be the edges of shapes.
_NINE_PATCH_TICKS = [(0, 0, 0, 255), (255, 0, 0, 255)]


def reason_to_leave(file: Container, keep: Keep) -> str:
    """Say why a file must not be replaced at all, if it must not."""
    return file.fault() or (
        "any change would break its signature" if keep == "all" and file.is_signed() else ""
    )


def reason_to_keep_samples(name: str, file: Container, clip: Clip, keep: Keep, in_place: bool) -> str:
    """Say why a file's samples must stay exact in a result of its own format, if they must.

    A result that is written elsewhere may lose more, since the input remains, but it must still work.
    """
    first = clip.frames[0]
    if _CARTRIDGE_NAME.search(name) or (first.shape == _PICO8_SHAPE and not clip.timing):
        return "it may be a game cartridge, which holds its data in the low bits"
    if clip.metadata.is_hdr:
        return "it is HDR, whose look cannot be judged"
    if file.is_compiled_nine_patch and keep != "all":
        return "it is a compiled nine-patch"
    if not in_place:
        return ""
    if keep != "all" and clip.metadata.orientation > 1:
        return "viewers disagree about turning it, so its orientation stays"
    if first.shape[2] == 4 and _has_data_in_alpha(first):
        return "the low bits of its alpha seem to hold data"
    if clip.timing and 0 < min(duration or np.inf for duration in clip.timing.durations) <= 10:
        return "it has frames of 10 ms or less, which a new file would drop"
    return file.pixel_dependence(keep)


def nine_patch_border(name: str, clip: Clip) -> Flags | None:
    """Return a mask of an Android nine-patch's one-pixel border, which must stay exact, or None."""
    pixels = clip.frames[0]
    if clip.timing or min(pixels.shape[:2]) < 3:
        return None
    edges = pixels[0], pixels[:, 0], pixels[-1], pixels[:, -1]
    is_named = name.lower().endswith(".9.png")
    if not is_named and not (pixels.shape[2] == 4 and _are_ticks(edges)):
        return None
    frame = np.ones(pixels.shape[:2], bool)
    frame[1:-1, 1:-1] = False
    return frame


def _are_ticks(edges: tuple[Pixels, ...]) -> bool:
    """Tell whether the top, left, bottom and right edges are transparent but for a nine-patch's ticks."""
    ticks = [(edge[:, None] == _NINE_PATCH_TICKS).all(axis=2).any(axis=1) for edge in edges]
    only_ticks = all((tick | (edge[:, 3] == 0)).all() for tick, edge in zip(ticks, edges, strict=True))
    return only_ticks and bool(ticks[0].any() and ticks[1].any()) and not ticks[0][0]


def _has_data_in_alpha(pixels: Pixels) -> bool:
    """Tell whether alpha is invisible, yet changes at random along some row or column."""
    alpha = pixels[..., 3]
    if alpha.min() < _INVISIBLE_ALPHA:
        return False
    changes = max(np.count_nonzero(np.diff(alpha, axis=axis), axis=axis).max() for axis in (0, 1))
    return bool(changes >= _MIN_ALPHA_CHANGES)
