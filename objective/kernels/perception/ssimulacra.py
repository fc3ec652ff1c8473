"""The passes of SSIMULACRA 2: the planes of each scale, their blur, and the norms of the error maps."""

from typing import Annotated

import numpy as np
from numpy import float32

from vividq.objective.arrays import Floats, Integers, Packed, ReadOnly, Singles
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.perception.xyb import cone_light, xyb
from vividq.objective.kernels.simd import (
    Vector,
    if_less,
    less_bits,
    load,
    magnitude,
    splat,
    store,
    sum_of_lanes,
)

# The impulse response of the metric's recursive Gaussian filter (Charalampidis, 2016), with a sigma of 1.5.
_HALF = [0.00941437, 0.03601111, 0.10933537, 0.21292859]
TAPS = np.array([*_HALF, 0.26462111, *_HALF[::-1]], float32)
SIZE, RADIUS = len(TAPS), len(_HALF)
WIDTH = 16  # Pixels in a vector.
CONTRAST_FLOOR = float32(0.0009)  # SSIM's second constant.
NEGLIGIBLE = float32(1e-8)  # The fourth power of a smaller error would be denormal, which is slow.


@kernel
def finest_scale(
    pixels: ReadOnly[Annotated[Packed, "height, width", "height > 0 and width > 0"]],
    backdrop: float32,
    with_chroma: bool,
) -> tuple[Annotated[Singles, "planes, height, width"], Annotated[Singles, "3, down, across"]]:
    """Return the planes X, Y and B of pixels, or only Y, and the cones' light at half the size."""
    height, width = pixels.shape
    planes = np.empty((3 if with_chroma else 1, height, width), float32)
    light, half = (
        np.empty((3, 2, width), float32),
        np.empty((3, (height + 1) // 2, (width + 1) // 2), float32),
    )
    color = pixels[0, 0]
    cones = cone_light(color, backdrop)
    for y in range(height):
        long, medium, short, row = light[0, y & 1], light[1, y & 1], light[2, y & 1], pixels[y]
        for x in range(width):
            if row[x] != color:
                color = row[x]
                cones = cone_light(color, backdrop)
            long[x], medium[x], short[x] = cones
        _convert_row(long, medium, short, planes, y)
        for cone in range(3 if y & 1 or y == height - 1 else 0):
            _halve_rows(light[cone, 0], light[cone, y & 1], half[cone, y >> 1])
    return planes, half


@kernel
def next_scale(
    light: Annotated[Singles, "3, height, width", "width > 0"],
) -> tuple[Annotated[Singles, "3, height, width"], Annotated[Singles, "3, down, across"]]:
    """Return the planes X, Y and B of the cones' light, and that light at half the size."""
    _, height, width = light.shape
    planes, half = np.empty_like(light), np.empty((3, (height + 1) // 2, (width + 1) // 2), float32)
    for y in range(height):
        _convert_row(light[0, y], light[1, y], light[2, y], planes, y)
        for cone in range(0 if y & 1 else 3):
            _halve_rows(light[cone, y], light[cone, min(y + 1, height - 1)], half[cone, y >> 1])
    return planes, half


@inner
def _convert_row(long: Singles, medium: Singles, short: Singles, planes: Singles, y: int) -> None:
    if len(planes) == 1:
        luma = planes[0, y]
        for x in range(len(long)):
            luma[x] = xyb(long[x], medium[x], short[x])[1]
    else:
        red, luma, blue = planes[0, y], planes[1, y], planes[2, y]
        for x in range(len(long)):
            red[x], luma[x], blue[x] = xyb(long[x], medium[x], short[x])


@inner
def _halve_rows(upper: Singles, lower: Singles, half: Singles) -> None:
    """Average blocks of 2×2. An odd edge is repeated."""
    half[-1] = float32(0.5) * (upper[-1] + lower[-1])
    for x in range(len(upper) // 2):
        half[x] = float32(0.25) * (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1])


@kernel
def error_norms(
    a: Annotated[Singles, "height, width", "height > 0"],
    b: Annotated[Singles, "height, width"],
    weights: Annotated[Singles, "rows, width", "rows == 1 or rows == height"],
) -> Annotated[Floats, "2, 3"]:
    """Sum the three error maps of plane `b` against `a`, and then their fourth powers.

    The maps are 1 - SSIM, added edges and lost edges. `weights` has a row for each of `a`, or one for all.
    The last `SIZE` rows are kept, blurred across. Vectors with no difference in reach are skipped.
    """
    height, width = a.shape
    padded = width + WIDTH + 2 * RADIUS
    rows, across = np.zeros((4, padded), float32), np.zeros((SIZE, 4, padded), float32)
    terms, means = np.zeros((4, padded), float32), np.zeros((4, WIDTH), float32)
    maps, sums = np.zeros((2, WIDTH), float32), np.zeros((2, 3))
    last_difference = np.full(padded // WIDTH + 1, -SIZE)
    for y in range(height + RADIUS):
        _load_terms(a, b, y, terms)
        _blur_across(terms, across[y % SIZE], width, y, last_difference)
        if y < RADIUS:
            continue
        first, second, shares = a[y - RADIUS], b[y - RADIUS], weights[min(y - RADIUS, len(weights) - 1)]
        for x in range(width):
            rows[0, x], rows[1, x], rows[2, x] = first[x], second[x], shares[x]
        ssim = ssim4 = added = added4 = lost = lost4 = splat(0, WIDTH)
        for x in range(0, width, WIDTH):
            if last_difference[x // WIDTH] <= y - SIZE:
                continue
            mean = shift = power = error = splat(0, WIDTH)
            for tap in range(SIZE):
                ring = (y + 1 + tap) % SIZE
                mean += load(across, (ring, 0, x), WIDTH) * TAPS[tap]
                shift += load(across, (ring, 1, x), WIDTH) * TAPS[tap]
                power += load(across, (ring, 2, x), WIDTH) * TAPS[tap]
                error += load(across, (ring, 3, x), WIDTH) * TAPS[tap]
            edge = magnitude(load(rows, (0, x), WIDTH) - mean)
            store(means, (0, 0), error - shift * shift)
            store(means, (1, 0), power - mean * mean - (mean + shift) * (mean + shift) + CONTRAST_FLOOR)
            store(means, (2, 0), magnitude(load(rows, (1, x), WIDTH) - mean - shift) - edge)
            store(means, (3, 0), edge + 1)
            for lane in range(WIDTH):
                maps[0, lane], maps[1, lane] = (
                    means[0, lane] / means[1, lane],
                    means[2, lane] / means[3, lane],
                )
            structure, edges, share = (
                load(maps, (0, 0), WIDTH),
                load(maps, (1, 0), WIDTH),
                load(rows, (2, x), WIDTH),
            )
            ssim, ssim4 = _accumulate(structure - shift * shift * (structure - 1), share, ssim, ssim4)
            added, added4 = _accumulate(edges, share, added, added4)
            lost, lost4 = _accumulate(edges * -1, share, lost, lost4)
        for n, total in enumerate((ssim, added, lost, ssim4, added4, lost4)):
            sums[n // 3, n % 3] += sum_of_lanes(total)
    return sums


@inner
def _load_terms(a: Singles, b: Singles, y: int, terms: Singles) -> None:
    """Fill in what is blurred. Differences lose far less to rounding than the usual products do."""
    means, shifts, powers, errors = terms[0, RADIUS:], terms[1, RADIUS:], terms[2, RADIUS:], terms[3, RADIUS:]
    first, second, inside = a[min(y, len(a) - 1)], b[min(y, len(a) - 1)], float32(y < len(a))
    for x in range(len(first)):
        p, q = first[x] * inside, second[x] * inside
        means[x], shifts[x], powers[x], errors[x] = p, q - p, p * p + q * q, (q - p) * (q - p)


@inner
def _blur_across(terms: Singles, blurred: Singles, width: int, y: int, last_difference: Integers) -> None:
    for x in range(0, width, WIDTH):
        for term in range(4):
            total = splat(0, WIDTH)
            for tap in range(SIZE):
                total += load(terms, (term, x + tap), WIDTH) * TAPS[tap]
            store(blurred, (term, x), total)
        if less_bits(0, load(blurred, (3, x), WIDTH)):
            last_difference[x // WIDTH] = y


@inner
def _accumulate(values: Vector, shares: Vector, plain: Vector, fourth: Vector) -> tuple[Vector, Vector]:
    values = if_less(NEGLIGIBLE, values, values, 0)
    return plain + values * shares, fourth + (values * values) * (values * values) * shares
