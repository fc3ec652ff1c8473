"""Conversion to sRGB from a colour space that a file names by ITU-T H.273's codes, or by a PNG's gamma."""

from collections.abc import Sequence

import numpy as np

from vividq.objective.arrays import Floats, Pixels

_D65 = (0.3127, 0.3290)
# The x and y of white, red, green and blue, as in a PNG's cHRM chunk.
PRIMARIES = {
    1: (*_D65, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060),  # BT.709 and sRGB.
    4: (0.310, 0.316, 0.670, 0.330, 0.210, 0.710, 0.140, 0.080),  # BT.470 M.
    5: (*_D65, 0.640, 0.330, 0.290, 0.600, 0.150, 0.060),  # BT.601, 625 lines.
    6: (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070),  # BT.601, 525 lines.
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),  # BT.2020.
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # DCI-P3.
    12: (*_D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # Display P3.
}
# Each transfer function's gamma, or None for sRGB's curve. Browsers give those of video BT.1886's.
GAMMAS = {13: None, 4: 1 / 2.2, 5: 1 / 2.8, 8: 1.0, 17: 1 / 2.6} | dict.fromkeys((1, 6, 14, 15), 1 / 2.4)
PQ, HLG = HDR_TRANSFERS = (16, 18)
SRGB_GAMMAS = (0.43, 0.48)  # Files give sRGB's as about 1 / 2.2.

_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_CHUNK = 2**15  # Pixels converted at once.


def is_known(code_points: bytes) -> bool:
    """Tell whether a cICP chunk names HDR, or full-range RGB in a known space. Browsers ignore others."""
    if len(code_points) == 4 and code_points[1] in HDR_TRANSFERS:
        return True
    return code_points[2:] == b"\0\1" and code_points[0] in PRIMARIES and code_points[1] in GAMMAS


def video_code_points(primaries: int, transfer: int) -> bytes | None:
    """Return the cICP of a decoded video frame, AVIF or HEIC, if it is HDR or has a wide gamut.

    Players show the primaries and curves of standard video as sRGB's.
    """
    if transfer in HDR_TRANSFERS:
        return bytes([primaries, transfer, 0, 1])
    return bytes([primaries, 13, 0, 1]) if primaries in (9, 11, 12) else None


def is_srgb(gamma: float | None, primaries: Sequence[float]) -> bool:
    """Tell whether a colour space is so near sRGB that files use it to mean that."""
    same_curve = gamma is None or SRGB_GAMMAS[0] < gamma < SRGB_GAMMAS[1]
    return same_curve and max(abs(a - b) for a, b in zip(primaries, PRIMARIES[1], strict=True)) < 0.002


def converted(colors: Pixels, gamma: float | None, primaries: Sequence[float]) -> Pixels:
    """Return the sRGB colours that look as these RGB or RGBA ones do. Those outside its gamut are clipped."""
    levels = np.arange(256) / 255
    srgb_light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    light = srgb_light if gamma is None else levels ** (1 / gamma)
    matrix = to_srgb_primaries(primaries)
    shown = colors.copy()
    flat = shown.reshape(-1, shown.shape[-1])[:, :3]
    for part in np.split(flat, range(_CHUNK, len(flat), _CHUNK)):
        part[:] = srgb_levels((light[part] @ matrix.T).clip(0, 1))
    return shown


def srgb_levels(light: Floats) -> Floats:
    """Return the whole levels, from 0 to 255, for linear light from 0 to 1."""
    signal: Floats = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * signal).round()


def to_srgb_primaries(primaries: Sequence[float]) -> Floats:
    """Return the matrix from linear RGB with these primaries to linear sRGB."""
    return np.asarray(np.linalg.solve(_to_cones(PRIMARIES[1]), _to_cones(primaries)), float)


def _to_cones(primaries: Sequence[float]) -> Floats:
    """Return the matrix from linear RGB to cone responses in which white is 1 (Bradford's method)."""
    x, y = np.reshape(primaries, (4, 2)).T
    cones = _BRADFORD @ np.array([x, y, 1 - x - y])
    adapted = cones[:, 1:] / cones[:, :1]
    return np.asarray(adapted * np.linalg.solve(adapted, np.ones(3)))
