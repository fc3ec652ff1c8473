"""The passes of dithering, some whole rows at a time: each pixel's mix, and then an entry that serves it.

A pixel's mix is stored as `PARTS` numbers, darkest first: an entry times 2**16, plus its share of `WHOLE`.
In a flat area, a colour that the palette can mix is matched *exactly*, whatever noise that takes.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy import int64, uint64

from vividq.objective.arrays import (
    Flags,
    Floats,
    Indices,
    Integers,
    Labels,
    Packed,
    Pixels,
    ReadOnly,
    Singles,
)
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.mixes import AXES, LANES, PARTS, Gamut, Mix, aim, enter, find_mix
from vividq.objective.kernels.simd import load, splat, store, sum_of_lanes
from vividq.objective.kernels.tiles import GROUP

WHOLE = 0xFFFF
RANDOM_AXES = LANES - AXES
MARGIN = 2  # No error travels further, sideways or down.
FLAT_RADIUS = 3  # A pixel is flat if those this far away on all four sides have its colour.
MIN_PENALTY = 1e-4  # On noise. An exact match is then out by at most a hundredth of the palette's extent.
HUE_STEP = 3  # Where it is not flat, red and blue move by up to a level so that colours share their mixes.
MAX_EXACT_BIAS = 4.0  # A colour is taken to be mixable if its mix's bias is smaller.
MEMO_BITS = 18
COLOR, KIND, EXACT, RECORD_LENGTH = range(PARTS, PARTS + 4)  # A record's fields after its mix; its length.
TRACE = WHOLE // 200  # A smaller share of a mix does not show.
GRAY_WIDTH = 1  # A pixel is grey if its red and its blue are this near its green.
GRAY_STEP = 0x010101  # From a colour to its next lighter shade.
GOLDEN = 0x9E3779B1  # 2**32 over the golden ratio, which spreads colours over the memo.


class PaletteTables(NamedTuple):
    """A palette, in the forms that dithering needs. A pixel stays in the *group* of its nearest entry."""

    colors: Annotated[Packed, "entries"]
    levels: Annotated[Floats, "256"]  # What each 8-bit level counts for in an average.
    basis: Annotated[Floats, f"{AXES}, 4"]  # From those, and alpha, to a point.
    points: Annotated[Singles, f"entries, {LANES}"]
    groups: Annotated[Labels, "entries"]
    # For `nearest`, in each group: of every entry, and of those for opaque pixels and for greys.
    planes: Annotated[
        Singles, f"group_count, 3, {AXES + 1}, columns", f"entries <= columns and columns % {GROUP} == 0"
    ]
    ranks: Annotated[Indices, "entries"]  # Each entry's place in the order of brightness.
    gamut: Gamut
    penalty: float  # On noise, where a match is not exact.
    # A hash table, by colour, of records of the mixes that have been found.
    memo: Annotated[Packed, f"{1 << MEMO_BITS}, {RECORD_LENGTH}"]


class Rows(NamedTuple):
    """Some rows of a picture."""

    top: int
    labels: Annotated[Labels, "height, width"]  # At first, each pixel's nearest entry.
    held: Annotated[Flags, "height, width"]  # Pixels whose labels must stay.
    exact: Annotated[Flags, "height, width"]  # Pixels whose mixes match them exactly.
    mixes: Annotated[Packed, f"height, width, {PARTS}"]


@inner
def _color_at(image: Pixels, y: int, x: int) -> int:
    """Return the four bytes of a pixel, or of the nearest one within the picture."""
    row, column = uint64(min(max(y, 0), len(image) - 1)), uint64(min(max(x, 0), image.shape[1] - 1))
    color = (int64(image[row, column, 3]) if image.shape[2] > 3 else 255) << 24
    for channel in range(3):
        color |= int64(image[row, column, channel]) << 8 * channel
    return int(color)


@inner
def _choices(color: int) -> int:
    """Return the index of the planes that a colour's mix is chosen from."""
    red, green, blue = color & 255, color >> 8 & 255, color >> 16 & 255
    return 0 if color >> 24 < 255 else 1 + int(max(abs(red - green), abs(blue - green)) <= GRAY_WIDTH)


@inner
def _rounded(color: int) -> int:
    """Move red and blue to a whole number of steps from green. Greys stay, and brightness hardly moves."""
    green = color >> 8 & 255
    for shift in (0, 16):
        level = color >> shift & 255
        moved = level + HUE_STEP // 2 - (level - green + 256 * HUE_STEP + HUE_STEP // 2) % HUE_STEP
        color += min(max(moved, 0), 255) - level << shift
    return color


@inner
def _slot(color: int, group: int) -> int:
    """Return a slot in the memo. The shades of a hue are neighbours there, and so share cache lines."""
    green = color >> 8 & 255
    start = ((color - green * GRAY_STEP) * GOLDEN & 0xFFFFFFFF) >> 32 - MEMO_BITS
    return (start + green + group * GOLDEN) % (1 << MEMO_BITS)


@inner
def _start(tables: PaletteTables, mix: Mix, color: int, group: int) -> int:
    """Set up a search from the mix of the next shade, if that is known. Return the number of its entries."""
    alpha, count = color >> 24, 0
    for axis in range(AXES):
        mix.point[axis] = tables.basis[axis, 3] * alpha
        for channel in range(3):
            level = tables.levels[color >> 8 * channel & 255]
            mix.point[axis] += tables.basis[axis, channel] * level * (alpha / 255)
    aim(mix)
    for shade in (color - GRAY_STEP, color + GRAY_STEP):
        record = tables.memo[_slot(shade, group)]
        is_alike = shade >> 24 == alpha and _choices(shade) == _choices(color)
        if not count and is_alike and record[COLOR] == shade and record[KIND] >> 1 == group:
            while count < PARTS and record[count]:
                enter(mix, count, tables.points, record[count] >> 16, (record[count] & WHOLE) / WHOLE)
                count += 1
    return count


@inner
def _record_mix(tables: PaletteTables, mix: Mix, color: int, group: int, flat: bool, record: Packed) -> None:
    planes, count, exact = tables.planes[group, _choices(color)], _start(tables, mix, color, group), flat
    for _ in range(2):
        least_penalty = MIN_PENALTY if exact else tables.penalty
        count, bias = find_mix(mix, count, tables.points, planes, tables.gamut, tables.penalty, least_penalty)
        if not exact or bias < MAX_EXACT_BIAS**2:
            break
        exact = False
    for part in range(PARTS):
        record[part] = 0
    given = 0
    for i in range(count):
        place, share = 0, int(mix.shares[i] * WHOLE) if i < count - 1 else WHOLE - given
        for j in range(count):
            place += tables.ranks[mix.entries[j]] < tables.ranks[mix.entries[i]]
        record[place], given = mix.entries[i] << 16 | share, given + share
    record[COLOR], record[KIND], record[EXACT] = color, 2 * group + flat, exact


@inner
def _mix_row(tables: PaletteTables, mix: Mix, image: Pixels, rows: Rows, y: int, colors: Integers) -> None:
    """Look up the colours in a loop of their own, which is short enough to wait for many records at once."""
    row = rows.top + y
    for x in range(len(colors)):
        color, flat = _color_at(image, row, x), True
        for down, across in ((0, -FLAT_RADIUS), (0, FLAT_RADIUS), (-FLAT_RADIUS, 0), (FLAT_RADIUS, 0)):
            flat = flat and _color_at(image, row + down, x + across) == color
        rows.exact[y, x] = flat
        colors[x] = 0 if color == tables.colors[rows.labels[y, x]] else color if flat else _rounded(color)
    for x in range(len(colors)):
        color, flat = colors[x], rows.exact[y, x]
        if color >> 24 == 0:
            rows.mixes[y, x, 0] = int64(rows.labels[y, x]) << 16 | WHOLE
            continue
        group = int(tables.groups[rows.labels[y, x]])
        record = tables.memo[uint64(_slot(color + flat, group))]
        if record[COLOR] != color or record[KIND] != 2 * group + flat:
            _record_mix(tables, mix, color, group, flat, record)
        rows.exact[y, x] = record[EXACT]
        for part in range(PARTS):
            rows.mixes[y, x, part] = record[part]


@kernel
def find_mixes(
    tables: PaletteTables,
    mix: Mix,
    image: ReadOnly[Annotated[Pixels, "image_height, width, channels", "image_height > 0 and channels >= 3"]],
    rows: Rows,
) -> None:
    """Fill in the rows' zeroed mixes. A pixel that is clear, or has an entry's colour, gets that alone."""
    colors = np.empty(image.shape[1], np.int64)
    for y in range(len(rows.labels)):
        _mix_row(tables, mix, image, rows, y, colors)


@inner
def _nearest_part(points: Singles, mix: Packed, target: Singles) -> int:
    """Return the entry of a mix that is nearest to the target. Any other entry would tint a thin stroke."""
    least, label = np.inf, 0
    for part in range(PARTS):
        offset = load(points, (mix[part] >> 16, 0), LANES) - load(target, (0,), LANES)
        distance = sum_of_lanes(offset * offset)
        if mix[part] & WHOLE >= TRACE and distance < least:
            least, label = distance, mix[part] >> 16
    return label


@inner
def _diffuse_row(
    tables: PaletteTables, rows: Rows, y: int, stencil: Singles, errors: Singles, target: Singles
) -> None:
    width, row = rows.labels.shape[1], rows.top + y
    here, below, further, ahead = row % 3, (row + 1) % 3, (row + 2) % 3, 1 - row % 2 * 2
    for place in range(width + 2 * MARGIN):
        store(errors, (further, place, 0), splat(0, LANES))
    for step in range(width):
        x = step if ahead > 0 else width - 1 - step
        mix, label, exact = rows.mixes[y, x], rows.labels[y, x], rows.exact[y, x]
        if mix[0] & WHOLE < WHOLE:  # A lone entry can make up for no error, and would pass it on as a smear.
            error = splat(0, LANES)
            for part in range(PARTS):
                error += load(tables.points, (mix[part] >> 16, 0), LANES) * (
                    (mix[part] & WHOLE) * (1 / WHOLE)
                )
            error += load(errors, (here, x + MARGIN, 0), LANES)
            if not rows.held[y, x]:
                store(target, (0,), error)
                if not exact:
                    store(target, (AXES,), splat(0, RANDOM_AXES))
                label = _nearest_part(tables.points, mix, target)
            error -= load(tables.points, (label, 0), LANES)
            places = (here, 1), (here, 2), (below, -1), (below, 0), (below, 1), (further, 0)
            for n, (line, aside) in enumerate(places):
                to = line, x + MARGIN + aside * ahead, 0
                store(errors, to, load(errors, to, LANES) + error * load(stencil, (int(exact), n, 0), LANES))
        elif not rows.held[y, x]:
            label = mix[0] >> 16
        rows.labels[y, x] = label


@kernel
def diffuse(
    tables: PaletteTables,
    rows: Rows,
    stencil: Annotated[Singles, f"2, 6, {LANES}"],
    errors: Annotated[Singles, f"{MARGIN + 1}, width + 2 * {MARGIN}, {LANES}"],
) -> None:
    """Diffuse error along rows in alternate directions. `errors` carries that to the rows that follow.

    `stencil` is the share of each lane that goes to each of six neighbours, by whether the match is exact.
    """
    target = np.empty(LANES, np.float32)
    for y in range(len(rows.labels)):
        _diffuse_row(tables, rows, y, stencil, errors, target)


@kernel
def pattern(rows: Rows, thresholds: Annotated[Integers, "down, across", "down > 0 and across > 0"]) -> None:
    """Give each pixel the entry of its mix at which the shares so far pass its threshold."""
    for y in range(len(rows.labels)):
        line = thresholds[(rows.top + y) % len(thresholds)]
        for x in range(rows.labels.shape[1]):
            left, part = line[x & len(line) - 1], 0
            for i in range(PARTS - 1):
                left -= rows.mixes[y, x, i] & WHOLE
                part += left >= 0
            if not rows.held[y, x]:
                rows.labels[y, x] = rows.mixes[y, x, uint64(part)] >> 16
