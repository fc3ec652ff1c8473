"""The passes of dithering, some whole rows at a time: each pixel's mix, and then an entry that serves it.

A pixel's mix is stored as `PARTS` numbers, darkest first: an entry times 2**16, plus its share of `WHOLE`.
In a flat area, a colour that the palette can mix is matched *strictly*, whatever grain that takes.
"""

from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from vividq.objective.backends.cpu.jit import inner, kernel
from vividq.objective.backends.cpu.mixes import AXES, LANES, PARTS, Mix, enter, find_mix, nearest
from vividq.objective.backends.cpu.simd import load, splat, store
from vividq.objective.terms import Array

WHOLE = 0xFFFF
TAG_AXES = LANES - AXES
MARGIN = 2  # No error travels further, sideways or down.
FLAT_RADIUS = 3  # A pixel is flat if those this far away on all four sides have its colour.
LEAST_PRICE = 1e-4  # Of grain. A strict match is then out by at most a hundredth of the palette's extent.
HUE_STEP = 3  # Where it is not flat, red and blue move by up to a level so that colours share their mixes.
MATCH = 4.0  # A colour is taken to be mixable if it is missed by less.
MEMO_BITS = 18
COLOR, FLAT, STRICT, NOTE = range(PARTS, PARTS + 4)  # What a note holds after its mix, and its length.
GRAY_STEP = 0x010101  # From a colour to its next lighter shade.
GOLDEN = 0x9E3779B1  # 2**32 over the golden ratio, which spreads colours over the memo.


class Mixer(NamedTuple):
    """A palette, as dithering sees it."""

    palette: Array
    levels: Array  # What each 8-bit level counts for in an average.
    basis: Array  # From those, and alpha, to a point.
    points: Array  # (entries, LANES).
    planes: Array  # For `nearest`: of every entry, and of those that an opaque pixel may take.
    ranks: Array  # Each entry's place in the order of brightness.
    price: float  # Of grain, where a match is not strict.
    memo: Array  # The notes of mixes that have been found, by a hash of their colours.


class Rows(NamedTuple):
    """Some rows of a picture."""

    top: int
    labels: Array  # At first, each pixel's nearest entry.
    held: Array  # Pixels whose labels must stay.
    strict: Array
    opaque: Array
    mixes: Array


@inner
def _color_at(image: Array, y: int, x: int) -> int:
    """Return the four bytes of a pixel, or of the nearest one within the picture."""
    row, column = uint64(min(max(y, 0), len(image) - 1)), uint64(min(max(x, 0), image.shape[1] - 1))
    color = (int64(image[row, column, 3]) if image.shape[2] > 3 else 255) << 24
    for channel in range(3):
        color |= int64(image[row, column, channel]) << 8 * channel
    return int(color)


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
def _slot(color: int) -> int:
    """Return a place in the memo. The shades of a hue are neighbours there, and so share the cache."""
    green = color >> 8 & 255
    start = ((color - green * GRAY_STEP) * GOLDEN & 0xFFFFFFFF) >> 32 - MEMO_BITS
    return (start + green) % (1 << MEMO_BITS)


@inner
def _start(mixer: Mixer, mix: Mix, color: int) -> int:
    """Set up a search from the mix of the next shade, if that is known. Return the number of its entries."""
    alpha, count = color >> 24, 0
    for axis in range(AXES):
        mix.point[axis] = mixer.basis[axis, 3] * alpha
        for channel in range(3):
            level = mixer.levels[color >> 8 * channel & 255]
            mix.point[axis] += mixer.basis[axis, channel] * level * (alpha / 255)
    for shade in (color - GRAY_STEP, color + GRAY_STEP):
        note = mixer.memo[_slot(shade)]
        if not count and note[COLOR] == shade and shade >> 24 == alpha:
            while count < PARTS and note[count]:
                enter(mix, count, mixer.points, note[count] >> 16, (note[count] & WHOLE) / WHOLE)
                count += 1
    return count


@inner
def _note_mix(mixer: Mixer, mix: Mix, color: int, flat: bool, note: Array) -> None:
    planes, count, strict = mixer.planes[int(color >> 24 == 255)], _start(mixer, mix, color), flat
    for _ in range(2):
        least_price = LEAST_PRICE if strict else mixer.price
        count, miss = find_mix(mix, count, mixer.points, planes, mixer.price, least_price)
        if not strict or miss < MATCH**2:
            break
        strict = False
    for part in range(PARTS):
        note[part] = 0
    given = 0
    for i in range(count):
        place, share = 0, int(mix.shares[i] * WHOLE) if i < count - 1 else WHOLE - given
        for j in range(count):
            place += mixer.ranks[mix.entries[j]] < mixer.ranks[mix.entries[i]]
        note[place], given = mix.entries[i] << 16 | share, given + share
    note[COLOR], note[FLAT], note[STRICT] = color, flat, strict


@inner
def _mix_row(mixer: Mixer, mix: Mix, image: Array, rows: Rows, y: int, colors: Array) -> None:
    """Look up the colours in a loop of their own, which is short enough to wait for many notes at once."""
    row = rows.top + y
    for x in range(len(colors)):
        color, flat = _color_at(image, row, x), True
        for down, across in ((0, -FLAT_RADIUS), (0, FLAT_RADIUS), (-FLAT_RADIUS, 0), (FLAT_RADIUS, 0)):
            flat = flat and _color_at(image, row + down, x + across) == color
        rows.strict[y, x], rows.opaque[y, x] = flat, color >> 24 == 255
        colors[x] = 0 if color == mixer.palette[rows.labels[y, x]] else color if flat else _rounded(color)
    for x in range(len(colors)):
        color, flat = colors[x], rows.strict[y, x]
        if color >> 24 == 0:
            rows.mixes[y, x, 0] = int64(rows.labels[y, x]) << 16 | WHOLE
            continue
        note = mixer.memo[uint64(_slot(color + flat))]
        if note[COLOR] != color or note[FLAT] != flat:
            _note_mix(mixer, mix, color, flat, note)
        rows.strict[y, x] = note[STRICT]
        for part in range(PARTS):
            rows.mixes[y, x, part] = note[part]


@kernel
def find_mixes(mixer: Mixer, mix: Mix, image: Array, rows: Rows) -> None:
    """Fill in the rows' zeroed mixes. A pixel that is clear, or has an entry's colour, gets that alone."""
    colors = np.empty(image.shape[1], np.int64)
    for y in range(len(rows.labels)):
        _mix_row(mixer, mix, image, rows, y, colors)


@inner
def _diffuse_row(mixer: Mixer, rows: Rows, y: int, spread: Array, debts: Array, wanted: Array) -> None:
    width, row = rows.labels.shape[1], rows.top + y
    here, below, further, ahead = row % 3, (row + 1) % 3, (row + 2) % 3, 1 - row % 2 * 2
    for place in range(width + 2 * MARGIN):
        store(debts, (further, place, 0), splat(0, LANES))
    for step in range(width):
        x = step if ahead > 0 else width - 1 - step
        mix, label = rows.mixes[y, x], rows.labels[y, x]
        strict, opaque = rows.strict[y, x], rows.opaque[y, x]
        if mix[0] & WHOLE < WHOLE:  # A lone entry can make up for no error, and would pass it on as a smear.
            debt = splat(0, LANES)
            for part in range(PARTS):
                debt += load(mixer.points, (mix[part] >> 16, 0), LANES) * ((mix[part] & WHOLE) * (1 / WHOLE))
            debt += load(debts, (here, x + MARGIN, 0), LANES)
            if not rows.held[y, x]:
                store(wanted, (0,), debt)
                if not (strict or opaque):
                    store(wanted, (AXES,), splat(0, TAG_AXES))
                label = nearest(mixer.planes[int(opaque)], wanted, opaque and not strict)
            debt -= load(mixer.points, (label, 0), LANES)
            places = (here, 1), (here, 2), (below, -1), (below, 0), (below, 1), (further, 0)
            for n, (line, aside) in enumerate(places):
                to = line, x + MARGIN + aside * ahead, 0
                store(debts, to, load(debts, to, LANES) + debt * load(spread, (int(strict), n, 0), LANES))
        elif not rows.held[y, x]:
            label = mix[0] >> 16
        rows.labels[y, x] = label


@kernel
def diffuse(mixer: Mixer, rows: Rows, spread: Array, debts: Array) -> None:
    """Diffuse error along rows in alternate directions. `debts` carries it to the rows that follow.

    `spread` is the share of each lane that goes to each of six neighbours, by whether the giver is strict.
    """
    wanted = np.empty(LANES, np.float32)
    for y in range(len(rows.labels)):
        _diffuse_row(mixer, rows, y, spread, debts, wanted)


@kernel
def pattern(rows: Rows, thresholds: Array) -> None:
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
