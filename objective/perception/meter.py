"""SSIMULACRA 2 (Sneyers, 2022), as its authors' program computes it, less that one's rounding noise."""

from collections.abc import Iterator

import numpy as np

from vividq.objective.arrays import Flags, Mask, Packed, Pixels, Singles
from vividq.objective.kernels.perception.ssimulacra import error_norms, finest_scale, next_scale

SCALES = 6
MIN_SIDE = 8  # A scale with a shorter side is the last.
BACKDROPS = (25.5, 229.5)  # The greys behind a translucent picture: 0.1 and 0.9.
OPAQUE = 0xFF000000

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


def scale_count(shape: tuple[int, ...]) -> int:
    """Return how many scales a picture has. One that is too thin for the metric gets all of them."""
    side = min(shape[:2])
    return sum(-(-side // 2 ** max(scale - 1, 0)) >= MIN_SIDE for scale in range(SCALES)) or SCALES


class Meter:
    """Scores pictures against one original. With alpha, the score is the worse over two greys."""

    def __init__(self, original: Packed, mask: Mask | None = None) -> None:
        scales = scale_count(original.shape)
        # The metric deals its weights out in order, so with fewer scales they land on other planes.
        self._weights = WEIGHTS.reshape(-1, 2, 3)[: 3 * scales].reshape(3, scales, 2, 3)
        self._used: Flags = self._weights.sum(axis=(2, 3)) > 0
        self._masks = [
            np.ones((1, original.shape[1]), np.float32)
            if mask is None
            else np.ascontiguousarray(mask, np.float32)
        ]
        for _ in range(1, scales):
            even = np.pad(self._masks[-1], [(0, side % 2) for side in self._masks[-1].shape], "edge")
            self._masks.append(even.reshape(len(even) // 2, 2, -1, 2).mean(axis=(1, 3), dtype=np.float32))
        backdrops = BACKDROPS[: 1 + (int(original.min()) < OPAQUE)]
        self._planes = {backdrop: list(self._pyramid(original, backdrop)) for backdrop in backdrops}
        self._original, self._left_out = original, None if mask is None or mask.all() else mask == 0

    def score(self, picture: Packed) -> float:
        """Return the score, which is 100 for the original itself."""
        if self._left_out is not None:  # The blur would carry their errors into the pixels that matter.
            picture = np.where(self._left_out, self._original, picture)
        error = 0.9562382616834844 * max(self._error(picture, backdrop) for backdrop in self._planes)
        error *= 2.326765642916932 - 0.020884521182843837 * error + 6.248496625763138e-05 * error**2
        return float(100 - 10 * error**0.6276336467831387)

    def _error(self, picture: Packed, backdrop: float) -> float:
        error = 0.0
        for (at, original), (_, plane) in zip(
            self._planes[backdrop], self._pyramid(picture, backdrop), strict=True
        ):
            mask = self._masks[at[1]]
            means = error_norms(original, plane, mask) / (mask.mean(dtype=float) * plane.size)
            error += float(np.vdot(self._weights[at], [means[0], means[1] ** 0.25]))
        return error

    def _pyramid(self, pixels: Packed, backdrop: float) -> Iterator[tuple[tuple[int, int], Singles]]:
        """Yield the planes that have weights, each after its channel and its scale."""
        planes, light = finest_scale(pixels, np.float32(backdrop), bool(self._used[::2, 0].any()))
        for scale, used in enumerate(self._used.T):
            if scale:
                planes, light = next_scale(light)
            for channel in np.flatnonzero(used).tolist():
                yield (channel, scale), planes[channel % len(planes)]


def packed_rgba(pixels: Pixels) -> Packed:
    """Pack RGB or RGBA pixels as the meter and the distortion model take them. Clear ones become zero."""
    if pixels.shape[-1] == 4:
        packed = np.ascontiguousarray(pixels).view("<u4")[..., 0]
        return np.asarray(packed * (packed >= 1 << 24))
    spare = np.append(pixels, np.uint8(0))  # Each pixel is read with the byte that follows it.
    words = np.ndarray(len(spare) // 3, "<u4", spare, strides=(3,))
    return np.asarray(words | np.uint32(OPAQUE)).reshape(pixels.shape[:-1])
