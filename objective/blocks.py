"""A histogram for points of many dimensions, such as blocks of pixels.

Cells of a bit an axis would be far too many, so the curve runs through the points' principal axes instead.
"""

import numpy as np

from vividq.objective.arrays import Bytes
from vividq.objective.histogram import MORTON_DIMS, Histogram, morton_keys_of

MAX_POINTS = 400_000  # A larger picture's codebook is learnt from a sample: a hundred blocks a codeword.
RANK_BITS = 19  # Room to number all the points that share a place on the curve.


def block_histogram(points: Bytes) -> Histogram:
    """Count the distinct rows of a contiguous uint8 array of more than `MORTON_DIMS` columns."""
    if len(points) > MAX_POINTS:
        points = points[np.random.default_rng(0).choice(len(points), MAX_POINTS, replace=False)]
    _, firsts, counts = np.unique(
        points.view(f"V{points.shape[1]}").ravel(), return_index=True, return_counts=True
    )
    points = points[firsts]
    centered = points - points.mean(axis=0, dtype=np.float32)
    along = centered @ np.linalg.eigh(centered.T @ centered)[1][:, -MORTON_DIMS:]
    along -= along.min(axis=0)
    keys = morton_keys_of((along * (255 / max(along.max(), 1))).astype(np.uint8)).astype(np.int64)
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    ranks = np.arange(len(keys)) - keys.searchsorted(keys)
    return Histogram.of(keys << RANK_BITS | ranks, points[order], counts[order])
