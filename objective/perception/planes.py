"""Pictures as planes of XYB, the opponent colour space of JPEG XL, at ever smaller scales."""

import numpy as np

from vividq.objective.backends.cpu.jit import inner, kernel
from vividq.objective.backends.cpu.simd import load, splat, store
from vividq.objective.spaces import LINEAR
from vividq.objective.terms import Array

F = np.float32
CONES = np.array([[0.3, 0.622, 0.078], [0.23, 0.692, 0.078], [0.24342269, 0.20476744, 0.55180987]], F)
DARK = F(0.0037930733)  # Light that the cones see even in black.
BLACK = F(np.cbrt(DARK))
LIGHT = LINEAR.astype(F)
RADIUS = 5
_BELL = np.exp(-(np.arange(-RADIUS, RADIUS + 1) ** 2) / (2 * 1.5**2))
TAPS = (_BELL / _BELL.sum()).astype(F)


@inner
def _cube_root(value: F) -> F:
    """Take one of Halley's steps from a guess: five digits over the cones' range, and it vectorises."""
    guess = np.sqrt(np.sqrt(value))
    guess *= F(0.53) + F(0.49) * guess
    cube = guess * guess * guess
    return F(guess * (cube + value + value) / (cube + cube + value))


@kernel
def cones(pixels: Array, backdrop: int) -> Array:
    """Return the 3×H×W light that the cones take from pixels, which are laid over a grey `backdrop`."""
    height, width, channels = pixels.shape
    planes = np.empty((3, height, width), F)
    for y in range(height):
        for x in range(width):
            red, green, blue = np.int64(pixels[y, x, 0]), np.int64(pixels[y, x, 1]), np.int64(pixels[y, x, 2])
            if channels == 4:
                alpha = np.int64(pixels[y, x, 3])
                behind = backdrop * (255 - alpha) + 127
                red, green = (red * alpha + behind) // 255, (green * alpha + behind) // 255
                blue = (blue * alpha + behind) // 255
            r, g, b = LIGHT[np.uint8(red)], LIGHT[np.uint8(green)], LIGHT[np.uint8(blue)]
            for cone in range(3):
                planes[cone, y, x] = CONES[cone, 0] * r + CONES[cone, 1] * g + CONES[cone, 2] * b + DARK
    return planes


@kernel
def opponents(light: Array, count: int) -> Array:
    """Return the first `count` of the planes Y, X and B, shifted and scaled as SSIMULACRA 2 has them."""
    planes = np.empty((count, light.shape[1], light.shape[2]), F)
    for y in range(light.shape[1]):
        long, medium, short = light[0, y], light[1, y], light[2, y]
        luma, red = planes[0, y], planes[min(1, count - 1), y]
        for x in range(len(luma)):
            luma[x] = F(0.5) * (_cube_root(long[x]) + _cube_root(medium[x])) + (F(0.01) - BLACK)
        for x in range(len(luma) if count > 1 else 0):
            red[x] = F(14) * (_cube_root(long[x]) - luma[x] + (F(0.01) - BLACK)) + F(0.42)
        blue = planes[count - 1, y]
        for x in range(len(luma) if count > 2 else 0):
            blue[x] = _cube_root(short[x]) - luma[x] + (F(0.56) - BLACK)
    return planes


@kernel
def halved(planes: Array) -> Array:
    """Average blocks of 2×2. An odd edge is repeated."""
    count, height, width = planes.shape
    small = np.empty((count, (height + 1) // 2, (width + 1) // 2), F)
    for plane in range(count):
        for y in range(small.shape[1]):
            upper, lower, row = (
                planes[plane, 2 * y],
                planes[plane, min(2 * y + 1, height - 1)],
                small[plane, y],
            )
            row[-1] = F(0.5) * (upper[-1] + lower[-1])
            for x in range(width // 2):
                row[x] = F(0.25) * (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1])
    return small


@kernel
def blurred(plane: Array) -> Array:
    """Blur as the `ssimulacra2` package does: mirrored at the top and bottom, and black beyond the sides."""
    height, width = plane.shape
    across, result = np.empty((height, width + 8), F), np.empty((height, width), F)
    row, sources = np.zeros(width + 2 * RADIUS + 8, F), np.empty(len(TAPS), np.int64)
    for y in range(height):
        source, padded = plane[y], row[RADIUS:]
        for x in range(width):
            padded[x] = source[x]
        for x in range(0, width, 8):
            total = splat(0, 8)
            for tap in range(len(TAPS)):
                total += load(row, (x + tap,), 8) * TAPS[tap]
            store(across, (y, x), total)
    for y in range(height):
        for tap in range(len(TAPS)):
            place = (y + tap - RADIUS) % (2 * height)
            sources[tap] = min(place, 2 * height - 1 - place)
        for x in range(0, width, 8):
            total = splat(0, 8)
            for tap in range(len(TAPS)):
                total += load(across, (sources[tap], x), 8) * TAPS[tap]
            store(row, (x + RADIUS,), total)
        target, padded = result[y], row[RADIUS:]
        for x in range(width):
            target[x] = padded[x]
    return result
