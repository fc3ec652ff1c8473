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
# The impulse response of the metric's recursive Gaussian filter (Charalampidis, 2016), with a sigma of 1.5.
TAPS = np.array([0.00941437, 0.03601111, 0.10933537, 0.21292859, 0.26462111], F)[[0, 1, 2, 3, 4, 3, 2, 1, 0]]
RADIUS = len(TAPS) // 2


@inner
def _cube_root(value: F) -> F:
    """Take one of Halley's steps from a guess: five digits over the cones' range, and it vectorises."""
    guess = np.sqrt(np.sqrt(value))
    guess *= F(0.53) + F(0.49) * guess
    cube = guess * guess * guess
    return F(guess * (cube + value + value) / (cube + cube + value))


@inner
def _light(level: F) -> F:
    below = min(int(level), 254)
    return F(LIGHT[below] + (level - below) * (LIGHT[below + 1] - LIGHT[below]))


@kernel
def cones(pixels: Array, backdrop: float) -> Array:
    """Return the 3×H×W light that the cones take from pixels, which are laid over a grey `backdrop`."""
    height, width, channels = pixels.shape
    planes = np.empty((3, height, width), F)
    for y in range(height):
        for x in range(width):
            r, g, b = LIGHT[pixels[y, x, 0]], LIGHT[pixels[y, x, 1]], LIGHT[pixels[y, x, 2]]
            if channels == 4 and pixels[y, x, 3] < 255:
                alpha = F(pixels[y, x, 3] / 255)
                behind = F(backdrop * (1 - alpha))
                r, g = _light(pixels[y, x, 0] * alpha + behind), _light(pixels[y, x, 1] * alpha + behind)
                b = _light(pixels[y, x, 2] * alpha + behind)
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
    """Blur a plane that is zero beyond its edges."""
    height, width = plane.shape
    across, result = np.zeros((height + 2 * RADIUS, width + 8), F), np.empty((height, width), F)
    row = np.zeros(width + 2 * RADIUS + 8, F)
    for y in range(height):
        source, padded = plane[y], row[RADIUS:]
        for x in range(width):
            padded[x] = source[x]
        for x in range(0, width, 8):
            total = splat(0, 8)
            for tap in range(len(TAPS)):
                total += load(row, (x + tap,), 8) * TAPS[tap]
            store(across, (y + RADIUS, x), total)
    for y in range(height):
        for x in range(0, width, 8):
            total = splat(0, 8)
            for tap in range(len(TAPS)):
                total += load(across, (y + tap, x), 8) * TAPS[tap]
            store(row, (x + RADIUS,), total)
        target, padded = result[y], row[RADIUS:]
        for x in range(width):
            target[x] = padded[x]
    return result
