"""The histogram for a search, weighted by a mask and in bounded memory."""

import numpy as np

from vividq.objective.arrays import Mask, Pixels, pack_colors, unpack_colors
from vividq.objective.backends.protocol import Backend
from vividq.objective.histogram import Histogram, morton_keys_of

# A histogram with alpha takes 100 bytes a colour, and under a soft mask nearly each pixel has its own.
MAX_RGBA_COLORS, PIXELS_PER_RGBA_COLOR = 2**16, 12  # Past both, it counts an even sample.
WEIGHT_STEPS, MAX_WEIGHT = 2**16, 2**36  # Weights become whole numbers, whose squared sums must fit 64 bits.


def count_colors(pixels: Pixels, backend: Backend, weights: Mask | None = None) -> Histogram:
    """Count a flat array's colours, each pixel by its weight from 0 to 1."""
    if weights is not None:
        pixels, weights = _with_weight(pixels, weights)
        if weights.min() < 1:
            return _weighted(pixels, weights)
    return backend.histogram(_sampled(pixels) if pixels.shape[1] == 4 else pixels)


def _with_weight(pixels: Pixels, weights: Mask) -> tuple[Pixels, Mask]:
    """Return the pixels that have weight. The others are painted too, so they may need alpha 0 or 255."""
    counted = weights > 0
    for alpha in (0, 255) if pixels.shape[1] == 4 else ():
        exact = pixels[:, 3] == alpha
        counted[exact.argmax()] |= exact.any() and not (exact & counted).any()
    kept = weights[counted]
    return pixels[counted], np.where(kept > 0, kept, kept[kept > 0].min())


def _weighted(pixels: Pixels, weights: Mask) -> Histogram:
    keys, firsts, places = np.unique(morton_keys_of(pixels), return_index=True, return_inverse=True)
    steps = min(WEIGHT_STEPS, MAX_WEIGHT / weights.sum(dtype=float))
    counts = np.maximum(np.rint(np.bincount(places, weights) * steps), 1).astype(np.int64)
    return Histogram.of(keys, pixels[firsts], counts)


def _sampled(pixels: Pixels) -> Pixels:
    """Return RGBA pixels, or if their colours are too many, an even sample in the order of alpha."""
    most = max(MAX_RGBA_COLORS, len(pixels) // PIXELS_PER_RGBA_COLOR)
    codes = np.sort(pack_colors(pixels))
    if np.count_nonzero(codes[1:] != codes[:-1]) <= most:
        return pixels
    return unpack_colors(np.append(codes[:: -(-len(codes) // most)], codes[-1]), 4)
