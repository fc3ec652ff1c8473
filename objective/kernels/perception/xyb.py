"""XYB, the opponent colour space of JPEG XL, scaled as SSIMULACRA 2 has it. Colours are packed RGBA."""

import numpy as np
from numpy import float32, uint32

from vividq.objective.kernels.library import inner

# From linear sRGB to the light that the long, medium and short cones absorb.
ABSORBANCE = np.array(
    [[0.3, 0.622, 0.078], [0.23, 0.692, 0.078], [0.24342269, 0.20476744, 0.55180987]], float32
)
BIAS = float32(0.0037930733)  # Added to that light, before its cube root is taken.
Y_OFFSET = float32(np.cbrt(BIAS) - 0.01)  # Y plus this is the cube root of the light.
X_SCALE, X_OFFSET, B_OFFSET = float32(7), float32(0.42), float32(0.55)
_LEVELS = np.arange(257) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(float32)

Triple = tuple[float32, float32, float32]


@inner
def _linear(color: uint32, channel: int, backdrop: float32) -> float32:
    value, alpha = color >> 8 * channel & 255, color >> 24
    if alpha == 255:
        return float32(_LINEAR[value])
    level = backdrop + (float32(value) - backdrop) * float32(alpha) * float32(1 / 255)
    below = uint32(level)
    return float32(_LINEAR[below] + (level - float32(below)) * (_LINEAR[below + 1] - _LINEAR[below]))


@inner
def cone_light(color: uint32, backdrop: float32) -> Triple:
    """Return the light that the cones absorb from a colour that lies over a grey of this level."""
    red, green, blue = _linear(color, 0, backdrop), _linear(color, 1, backdrop), _linear(color, 2, backdrop)
    return (
        ABSORBANCE[0, 0] * red + ABSORBANCE[0, 1] * green + ABSORBANCE[0, 2] * blue + BIAS,
        ABSORBANCE[1, 0] * red + ABSORBANCE[1, 1] * green + ABSORBANCE[1, 2] * blue + BIAS,
        ABSORBANCE[2, 0] * red + ABSORBANCE[2, 1] * green + ABSORBANCE[2, 2] * blue + BIAS,
    )


@inner
def _cube_root(value: float32) -> float32:
    """Take one of Halley's steps from a guess: five digits over the cones' range, and it vectorises."""
    guess = np.sqrt(np.sqrt(value))
    guess *= float32(0.53) + float32(0.49) * guess
    cube = guess * guess * guess
    return float32(guess * (cube + value + value) / (cube + cube + value))


@inner
def xyb(long: float32, medium: float32, short: float32) -> Triple:
    """Return X, Y and B, given the cones' light."""
    long, medium, short = _cube_root(long), _cube_root(medium), _cube_root(short)
    mean = float32(0.5) * (long + medium)
    return X_SCALE * (long - medium) + X_OFFSET, mean - Y_OFFSET, short - mean + B_OFFSET
