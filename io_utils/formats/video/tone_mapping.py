"""From HDR to sRGB, by the ITU's recommendations and reports.

BT.2100 turns the signal into the light of a display, which for HLG is one of 1,000 nits. BT.2408 puts
reference white at 203 nits, and that becomes sRGB's white. BT.2390's EETF leaves dim colours as they are,
and rolls off the brighter ones so that the peak just fits. It acts on the largest of R, G and B, and the
other two keep their ratio to it, so that hues stay. Colours outside sRGB's gamut are then clipped.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from vividq.io_utils.pictures.color_tags import PQ, PRIMARIES, srgb_levels, to_srgb_primaries
from vividq.objective.arrays import Floats, Pixels, Singles

WHITE_NITS = 203
# Brighter light is clipped. A curve for a higher peak would dim the mid-tones, to tell apart a few levels.
PEAK_NITS = 1000

_M1, _M2, _C1, _C2, _C3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128  # Of PQ.
_A, _B, _C = 0.17883277, 0.28466892, 0.55991073  # Of HLG.
_HLG_GAMMA, _LUMINANCE = 1.2, np.array([0.2627, 0.6780, 0.0593], np.float32)
_STEPS = 2**16 - 1  # Of each table.
_CHUNK = 2**14  # Pixels converted at once.


def tone_mapped(signal: NDArray[np.uint16], primaries: int, transfer: int, peak: float = PEAK_NITS) -> Pixels:
    """Return the sRGB pixels for full-range RGB or RGBA of 16 bits. The codes are those of ITU-T H.273."""
    light_of, gain_of, level_of = _tables(transfer, peak)
    matrix = to_srgb_primaries(PRIMARIES.get(primaries, PRIMARIES[9])).astype(np.float32)
    pixels = (signal >> 8).astype(np.uint8, order="C")
    given, shown = (each.reshape(-1, signal.shape[-1])[:, :3] for each in (signal, pixels))
    for at in range(0, len(given), _CHUNK):
        light = light_of.take(given[at : at + _CHUNK].T)  # A row for each channel. The peak is 1.
        if transfer != PQ:
            light *= np.einsum("c,cn->n", _LUMINANCE, light) ** np.float32(_HLG_GAMMA - 1)
        largest = light.max(axis=0)
        light *= gain_of.take((np.minimum(largest, 1) * _STEPS).astype(np.intp)) / np.maximum(largest, 1)
        light = np.einsum("rc,cn->rn", matrix, light)
        shown[at : at + _CHUNK] = level_of.take((light * _STEPS + 0.5).astype(np.intp), mode="clip").T
    return pixels


@lru_cache(maxsize=2)
def _tables(transfer: int, peak: float) -> tuple[Singles, Singles, Pixels]:
    """Return the light of each signal, the factor that takes each light to sRGB's, and that light's level."""
    steps = np.arange(_STEPS + 1) / _STEPS
    if transfer == PQ:
        peak = max(peak, WHITE_NITS)
        light = _pq_nits(steps) / peak
    else:
        peak, light = PEAK_NITS, np.where(steps <= 0.5, steps**2 / 3, (np.exp((steps - _C) / _A) + _B) / 12)
    shares = np.maximum(steps, 1 / _STEPS)
    gain = _rolled_off(shares * peak, peak) / WHITE_NITS / shares
    return light.astype(np.float32), gain.astype(np.float32), srgb_levels(steps).astype(np.uint8)


def _rolled_off(nits: Floats, peak: float) -> Floats:
    """Apply the EETF: a Hermite spline in PQ, from slope 1 at the knee to slope 0 at white."""
    top, white = _pq_signal(np.array([peak, WHITE_NITS], float))
    signal, knee = _pq_signal(nits), 1.5 * white - 0.5 * top
    t = np.maximum(signal - knee, 0) / max(top - knee, 1e-9)
    spline = (
        (2 * t**3 - 3 * t**2 + 1) * knee
        + (t**3 - 2 * t**2 + t) * (top - knee)
        + (3 * t**2 - 2 * t**3) * white
    )
    return _pq_nits(np.where(signal > knee, spline, signal))


def _pq_nits(signal: Floats) -> Floats:
    power = signal ** (1 / _M2)
    return np.asarray(10_000 * (np.maximum(power - _C1, 0) / (_C2 - _C3 * power)) ** (1 / _M1))


def _pq_signal(nits: Floats) -> Floats:
    power = (nits / 10_000) ** _M1
    return np.asarray(((_C1 + _C2 * power) / (1 + _C3 * power)) ** _M2)
