"""SSIMULACRA 2 (Sneyers, 2022), as its authors' program computes it, less that one's rounding noise."""

from collections.abc import Iterable

import numpy as np

from vividq.objective.backends.cpu.jit import kernel
from vividq.objective.perception.planes import RADIUS, F, blurred, cones, halved, opponents
from vividq.objective.terms import Array

SCALES = 6
LEAST_SIDE = 8  # A scale with a shorter side is the last.
BACKDROPS = (25.5, 229.5)  # The greys behind a translucent picture: 0.1 and 0.9.
STRIP_ROWS = 64  # Worked on at once, so that they stay in the cache. A multiple of two.
CONTRAST_FLOOR = F(0.0009)

# The metric's weights, less those under 0.003. The axes are X, Y and B; the scale; the 1-norm and the
# 4-norm; and lost structure, added edges and lost edges.
WEIGHTS = np.zeros((3, SCALES, 2, 3))
WEIGHTS[0, 1:5, 1] = [[1.10417, 0, 0], [1.84225, 11.44117, 0], [1.87876, 10.94907, 0], [0, 0.99818, 0]]
WEIGHTS[0, 4, 0, 1] = 0.96779
WEIGHTS[1, :2, 1] = [[7.46689, 0, 17.44583], [6.68368, 0, 1.02789]]
WEIGHTS[1, 2:5, 1] = [[19.21324, 0, 0], [24.43301, 0.28521, 0], [34.77906, 44.83563, 0]]
WEIGHTS[1, 2:4, 0, 0] = [225.20515, 176.39318]
WEIGHTS[2, 3:5, 1] = [[8.82698, 23.19243, 0], [0, 171.26673, 0.98079]]
WEIGHTS[2, 4, 0] = [95.10805, 0.98640, 0.98344]


class Meter:
    """Scores pictures against one original. With alpha, the score is the worse over two greys."""

    def __init__(self, original: Array, weights: Array | None = None) -> None:
        side = min(original.shape[:2])
        scales = sum(-(-side // 2 ** max(scale - 1, 0)) >= LEAST_SIDE for scale in range(SCALES))
        self.is_small = scales < SCALES
        # The metric deals its weights out in order, so with fewer scales they land on other planes.
        self._dealt, self._meant = np.zeros_like(WEIGHTS), WEIGHTS[[1, 0, 2]]
        self._dealt[[1, 0, 2], :scales] = WEIGHTS.reshape(-1, 2, 3)[: 3 * scales].reshape(3, scales, 2, 3)
        if not scales:  # The metric would call anything perfect.
            self._dealt = self._meant
        self._used: Array = (self._dealt + self._meant).sum(axis=(2, 3)) > 0
        self._shares = [np.ones((1, original.shape[1]), F) if weights is None else weights.astype(F)]
        for _ in range(1, SCALES):
            self._shares.append(halved(np.ascontiguousarray(self._shares[-1])[None])[0])
        self._counts = [int(np.flatnonzero(used).max(initial=0)) + 1 for used in self._used.T]
        backdrops = BACKDROPS[: original.shape[2] - 2]
        self._originals = {backdrop: self._seen(original, backdrop) for backdrop in backdrops}
        self._pixels, self._left_out = original, None if weights is None or weights.all() else weights == 0

    def scores(self, palette: Array, labels: Array) -> tuple[float, float]:
        """Return a painting's score, and a wary one that is lower where a small picture fools the metric."""
        norms = []
        for backdrop, original in self._originals.items():
            if self._left_out is None:
                light = cones(palette[None], backdrop)
                planes = opponents(light, self._counts[0])
                seen = self._pyramid(
                    (_painted(planes, rows), _painted(light, rows)) for rows in _strips(labels)
                )
            else:  # The blur would carry the errors of pixels that do not matter into those that do.
                seen = self._seen(
                    np.where(self._left_out[..., None], self._pixels, palette[labels]), backdrop
                )
            norms.append(self._norms(original, seen))
        dealt = max(float(np.vdot(self._dealt, each)) for each in norms)
        return _score(dealt), _score(max(dealt, *(float(np.vdot(self._meant, each)) for each in norms)))

    def _seen(self, pixels: Array, backdrop: float) -> list[Array]:
        lights = (cones(strip, backdrop) for strip in _strips(pixels))
        return self._pyramid((opponents(light, self._counts[0]), light) for light in lights)

    def _pyramid(self, strips: Iterable[tuple[Array, Array]]) -> list[Array]:
        """Return the planes of each scale, given each strip's planes and light."""
        finest, halves = zip(*((planes, halved(light)) for planes, light in strips), strict=True)
        levels, light = [np.concatenate(finest, axis=1)], np.concatenate(halves, axis=1)
        for count in self._counts[1:]:
            levels.append(opponents(light, count))
            light = halved(light)
        return levels

    def _norms(self, originals: list[Array], pictures: list[Array]) -> Array:
        norms = np.zeros_like(self._dealt)
        for plane, scale in np.argwhere(self._used):
            original, picture = originals[scale][plane], pictures[scale][plane]
            shares = np.broadcast_to(self._shares[scale], original.shape)
            total = self._shares[scale].mean(dtype=float) * original.size
            for top in range(0, len(original), STRIP_ROWS):
                rows = slice(max(top - RADIUS, 0), top + STRIP_ROWS + RADIUS)
                a, b = original[rows], picture[rows]
                if np.array_equal(a, b):
                    continue
                means = blurred(a), blurred(b - a), blurred(a * a + b * b), blurred((b - a) ** 2)
                norms[plane, scale] += (
                    _faults(a, b, *means, shares[rows].copy(), top - rows.start).sum(axis=2) / total
                )
        norms[:, :, 1] **= 0.25
        return norms


def _strips(picture: Array) -> list[Array]:
    return [picture[top : top + STRIP_ROWS] for top in range(0, len(picture), STRIP_ROWS)]


@kernel
def _painted(entries: Array, labels: Array) -> Array:
    planes = np.empty((len(entries), labels.shape[0], labels.shape[1]), F)
    for plane in range(len(entries)):
        for y in range(labels.shape[0]):
            for x in range(labels.shape[1]):
                planes[plane, y, x] = entries[plane, 0, labels[y, x]]
    return planes


def _score(error: float) -> float:
    error *= 0.9562382616834844
    error *= 2.326765642916932 - 0.020884521182843837 * error + 6.248496625763138e-05 * error**2
    return float(100 - 10 * error**0.6276336467831387)


@kernel
def _faults(
    a: Array, b: Array, means: Array, shifts: Array, powers: Array, errors: Array, shares: Array, first: int
) -> Array:
    """Sum the three faults and their fourth powers down each column of a strip, from its row `first`."""
    sums, faults = np.zeros((2, 3, a.shape[1]), F), np.empty((3, a.shape[1]), F)
    for y in range(first, min(first + STRIP_ROWS, len(a))):
        for x in range(a.shape[1]):
            mean, shift = means[y, x], shifts[y, x]
            contrast = powers[y, x] - mean * mean - (mean + shift) * (mean + shift) + CONTRAST_FLOOR
            lost = (errors[y, x] - shift * shift) / contrast
            faults[0, x] = lost + shift * shift * (F(1) - lost)
        for x in range(a.shape[1]):
            edge = abs(a[y, x] - means[y, x])
            faults[1, x] = (abs(b[y, x] - means[y, x] - shifts[y, x]) - edge) / (F(1) + edge)
        for kind in range(3):
            values, sign = faults[min(kind, 1)], F(-1 if kind == 2 else 1)
            plain, fourth = sums[0, kind], sums[1, kind]
            for x in range(len(values)):
                fault = sign * values[x] if sign * values[x] > F(1e-8) else F(0)  # Denormals are slow.
                plain[x] += fault * shares[y, x]
                fourth[x] += (fault * fault) * (fault * fault) * shares[y, x]
    return sums
