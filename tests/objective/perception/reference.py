"""SSIMULACRA 2 in plain NumPy, slow and in double precision."""

import numpy as np

from vividq.objective.kernels.perception.ssimulacra import TAPS
from vividq.objective.kernels.perception.xyb import ABSORBANCE, BIAS
from vividq.objective.perception.meter import WEIGHTS


def blur(plane):
    for _ in range(2):
        padded = np.pad(plane, [(4, 4), (0, 0)])
        plane = sum(float(tap) * padded[n : n + len(plane)] for n, tap in enumerate(TAPS)).T
    return plane


def linear_light(pixels, grey):
    alpha = pixels[..., 3:] / 255 if pixels.shape[2] == 4 else 1
    values = pixels[..., :3] / 255 * alpha + grey * (1 - alpha)
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def xyb(light):
    long, medium, short = np.moveaxis(np.cbrt(light @ ABSORBANCE.T + BIAS) - np.cbrt(BIAS), 2, 0)
    luma = (long + medium) / 2
    return 7 * (long - medium) + 0.42, luma + 0.01, short - luma + 0.55


def halve(light):
    light = np.pad(light, [(0, len(light) % 2), (0, light.shape[1] % 2), (0, 0)], "edge")
    return (light[::2, ::2] + light[1::2, ::2] + light[::2, 1::2] + light[1::2, 1::2]) / 4


def norms(a, b):
    mean_a, mean_b = blur(a), blur(b)
    covariance = blur(a * b) - mean_a * mean_b
    variances = blur(a * a + b * b) - mean_a**2 - mean_b**2
    ssim = (1 - (mean_a - mean_b) ** 2) * (2 * covariance + 0.0009) / (variances + 0.0009)
    edges = (1 + abs(b - mean_b)) / (1 + abs(a - mean_a)) - 1
    maps = np.maximum([1 - ssim, edges, -edges], 0)
    return [maps.mean(axis=(1, 2)), (maps**4).mean(axis=(1, 2)) ** 0.25]


def ssimulacra2(original, picture):
    errors = []
    for grey in (0.1, 0.9)[: original.shape[2] - 2]:
        scales = [(linear_light(original, grey), linear_light(picture, grey))]
        while len(scales) < 6 and min(scales[-1][0].shape[:2]) >= 8:
            scales.append(tuple(map(halve, scales[-1])))
        found = np.ravel([[norms(xyb(a)[plane], xyb(b)[plane]) for a, b in scales] for plane in range(3)])
        errors.append(found @ WEIGHTS.ravel()[: len(found)] * 0.9562382616834844)
    error = np.polyval([6.248496625763138e-05, -0.020884521182843837, 2.326765642916932, 0], max(errors))
    return 100 - 10 * error**0.6276336467831387
