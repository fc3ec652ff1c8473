"""Local damage, which a mean score overlooks. It is measured in CIELAB, over black and over white."""

import numpy as np

from vividq.objective.spaces import XYZ_OF_WHITE


def lab(pixels, grey):
    alpha = pixels[..., 3:] / np.float32(255) if pixels.shape[-1] == 4 else np.float32(1)
    values = (pixels[..., :3] * alpha + grey * (1 - alpha)) / 255
    xyz = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4) @ XYZ_OF_WHITE.T
    x, y, z = np.moveaxis(
        np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz / (3 * (6 / 29) ** 2) + 4 / 29), -1, 0
    )
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def errors(original, picture):
    return [lab(picture, grey) - lab(original, grey) for grey in (0, 255)[: original.shape[-1] - 2]]


def speck(original, picture):
    """The worst pixel's error in L*."""
    return max(np.abs(error[0]).max() for error in errors(original, picture))


def stain(original, picture):
    """The worst 8×8 window's RMS error in a* and b*."""
    worst = 0
    for error in errors(original, picture):
        sums = np.pad(error[1] ** 2 + error[2] ** 2, (1, 0)).cumsum(axis=0).cumsum(axis=1)
        worst = max(worst, (sums[8:, 8:] - sums[8:, :-8] - sums[:-8, 8:] + sums[:-8, :-8]).max())
    return np.sqrt(worst / 64)
