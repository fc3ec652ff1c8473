"""Recognising pixels that a program reads as data, and those that must keep their colours in a result."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image

from vividq.io_utils.pictures.indexed import Indexed
from vividq.objective.arrays import Flags, Pixels

_CARTRIDGE_NAME = re.compile(r"(?i)\.(p8|p64|tic)\.png$")  # PICO-8's, Picotron's and TIC-80's.
_PICO8_SHAPE = (205, 160, 4)
_NINE_PATCH_TICKS = [(0, 0, 0, 255), (255, 0, 0, 255)]
_INVISIBLE_ALPHA = 248  # Nobody sees an alpha above this, so noise in it is data.
_MIN_EVIDENCE = 16  # Fewer changes of colour may fit a pattern by chance.
_SAMPLE_ROWS = 64

Pinned = tuple[Flags, Indexed]  # Where pixels keep colours of their own, and those pixels as one row.


def may_be_cartridge(names: Sequence[str], pixels: Pixels) -> bool:
    """Tell whether a picture has the name or the size of a fantasy console's game."""
    return any(map(_CARTRIDGE_NAME.search, names)) or pixels.shape == _PICO8_SHAPE


def has_data_in_alpha(pixels: Pixels) -> bool:
    """Tell whether alpha is invisible, yet changes at random along some row or column."""
    if pixels.shape[2] == 3 or (alpha := pixels[..., 3]).min() < _INVISIBLE_ALPHA:
        return False
    changes = max(np.count_nonzero(np.diff(alpha, axis=axis), axis=axis).max() for axis in (0, 1))
    return bool(changes >= _MIN_EVIDENCE)


def is_normal_map(pixels: Pixels) -> bool:
    """Tell whether colours are directions, with each channel from -1 to 1.

    They are unit vectors that differ in direction far more than in length. A map that was resized, or has
    only two channels, is known by lying evenly around the z axis. Flat areas say nothing, and are left out.
    """
    rows = pixels[:: -(-len(pixels) // _SAMPLE_ROWS)]
    is_swizzled = rows.shape[2] == 4 and rows[..., 0].min() == 255  # Unity keeps x in alpha, and 1 in red.
    rows = rows[..., [3, 1, 0]] if is_swizzled else rows[..., :3]
    flat = rows.reshape(-1, 3)
    differs = flat[1:] != flat[:-1]
    vectors = flat[1:][differs[:, 0] | differs[:, 1] | differs[:, 2]].T.astype(np.float32, "C") / 127.5 - 1
    if vectors.shape[1] < _MIN_EVIDENCE:
        return False
    errors, (x, y, z) = np.abs(np.linalg.norm(vectors, axis=0) - 1), vectors
    if np.mean(errors < 2 / 255) > 0.95 and vectors.std(axis=1).max() > 6 / 255:
        return True
    if np.std(x - y) <= np.std(x + y) / 4:  # Shading changes both together, and slopes do not.
        return False
    if np.mean(errors < min(0.05, float(vectors.std(axis=1).max()) / 4) + 1 / 255) > 0.85:
        return True
    is_centered = max(abs(x.mean()), abs(y.mean())) < 0.12 and np.mean(x * x + y * y < 1.1) > 0.95
    return bool(is_centered and (np.mean(z > 0.3) > 0.9 or not np.ptp(z)))


def is_lookup_table(pixels: Pixels) -> bool:
    """Tell whether a picture is a colour ramp of one line, or a colour cube in slices or as a Hald table.

    A row of a cube of side n has a ramp of n pixels after another, so its colours jump at every nth.
    """
    height, width = pixels.shape[:2]
    side = round((height * width) ** (1 / 3))
    if side**3 != height * width or width % side or side < 8:
        return 1 in (height, width)
    lines = pixels.reshape(-1, side, pixels.shape[2])
    ramps, starts = lines[: -1 : side + 1, :, :3].astype(int), lines[1 :: side + 1, 0, :3]
    spans, jumps = (np.abs(ramps[:, -1] - start).sum(axis=1) for start in (ramps[:, 0], starts))
    return bool(np.mean((spans > 2 * _MIN_EVIDENCE) & (2 * jumps > spans) & (jumps < 2 * spans)) > 0.85)


def gradient_share(pixels: Pixels) -> float:
    """Return the share of short stretches of rows that are gradients without noise, of those not flat."""
    rows = pixels[:: -(-len(pixels) // _SAMPLE_ROWS), : pixels.shape[1] // 32 * 32]
    stretches = np.ascontiguousarray(rows.reshape(-1, 32, pixels.shape[2]).transpose(1, 2, 0), np.int16)
    steps = np.diff(stretches, axis=0)
    climb, bend = np.abs(steps).sum(axis=0), np.abs(np.diff(steps, axis=0)).max(axis=(0, 1))
    is_smooth = (bend <= 2) & (climb <= np.abs(steps.sum(axis=0)) + 2).all(axis=0)
    is_flat = ~climb.any(axis=0)
    return int((is_smooth & ~is_flat).sum()) / max(int((~is_flat).sum()), _MIN_EVIDENCE)


def nine_patch_border(names: Sequence[str], pixels: Pixels) -> Pinned | None:
    """Return the one-pixel border of an Android nine-patch, which is known by its name or its ticks."""
    edges = pixels[0], pixels[:, 0], pixels[-1], pixels[:, -1]
    is_named = any(name.lower().endswith(".9.png") for name in names)
    if min(pixels.shape[:2]) < 3 or not (is_named or (pixels.shape[2] == 4 and _are_ticks(edges))):
        return None
    border = np.ones(pixels.shape[:2], bool)
    border[1:-1, 1:-1] = False
    return border, Indexed.of_pixels([pixels[border][None]])


def color_bleed(pixels: Pixels, colors: int) -> Pinned | None:
    """Return the clear pixels that texture filtering mixes into visible ones, in so many colours.

    A game's textures have the colour of their edges there, or else they would get dark fringes.
    """
    is_clear = pixels[..., 3] == 0
    if colors < 1 or not pixels[is_clear].any():
        return None
    shown, (height, width) = np.pad(~is_clear, 1), is_clear.shape
    rim = is_clear & np.any([shown[y : y + height, x : x + width] for y in range(3) for x in range(3)], 0)
    if not pixels[rim].any():
        return None
    line = np.array(Image.fromarray(pixels[rim][None, :, :3]).quantize(colors).convert("RGBA"))
    line[..., 3] = 0
    return rim, Indexed.of_pixels([line])


def _are_ticks(edges: tuple[Pixels, ...]) -> bool:
    """Tell whether the top, left, bottom and right edges are transparent but for a nine-patch's ticks."""
    ticks = [(edge[:, None] == _NINE_PATCH_TICKS).all(axis=2).any(axis=1) for edge in edges]
    only_ticks = all((tick | (edge[:, 3] == 0)).all() for tick, edge in zip(ticks, edges, strict=True))
    return only_ticks and bool(ticks[0].any() and ticks[1].any()) and not ticks[0][0]
