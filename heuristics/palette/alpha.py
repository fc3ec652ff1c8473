"""What a palette needs so that alpha 0 and 255 stay exact."""

import numpy as np

from vividq.heuristics.labeling.labeler import Labeler
from vividq.objective.arrays import Bytes, Centers, Colors
from vividq.objective.backends.protocol import Backend
from vividq.objective.histogram import Histogram
from vividq.objective.spaces import Space
from vividq.objective.terms import assignment_planes, cluster_means, tally

ALPHA_STEPS = 4  # Of Lloyd's, once entries have been made opaque or not. Only those near the edge move.
OPAQUE_SHARE = 0.2  # An entry with this share of opaque pixels is made opaque, rather than losing them.


def with_clear_entry(fixed: Colors, alphas: Bytes, size: int) -> Colors:
    """Add a transparent entry if the picture's `alphas` need one, and check the room for an opaque one."""
    clear, opaque = (int(alpha in alphas and alpha not in fixed[:, 3]) for alpha in (0, 255))
    if (needed := len(fixed) + clear + opaque) > size:
        raise ValueError(f"colors must be at least {needed} to keep alpha 0 and 255 exact, not {size}")
    return np.vstack([fixed, np.zeros((clear, 4), np.uint8)])


def with_opaque_entries(
    histogram: Histogram, fixed: Colors, centers: Centers, space: Space, backend: Backend
) -> Colors:
    """Return the palette of `centers`, with the entries that opaque pixels rely on made opaque."""
    colors, counts, size, first = histogram.colors(), histogram.counts(), len(centers), len(fixed)
    if not colors[:, 3].min() < colors[:, 3].max() == 255:
        return np.vstack([fixed, space.decode(centers[first:])])
    points = space.encode(colors)
    labels = backend.label(points, assignment_planes(centers, 0))
    opaque, pixels = (np.bincount(labels, counts * kept, size) for kept in (colors[:, 3] == 255, 1))
    solid = opaque > OPAQUE_SHARE * pixels
    solid[:first] = fixed[:, 3] == 255
    if not solid.any():
        solid[first + opaque[first:].argmax()] = True
    cells = np.column_stack([points.astype(float), np.ones(len(labels))]) * counts[:, None]
    for _ in range(ALPHA_STEPS):
        sums = tally(labels, cells, size)
        centers = np.where(sums[:, -1:] > 0, cluster_means(sums), centers)
        palette = np.vstack([fixed, space.decode(centers[first:])])
        palette[solid, 3] = 255
        labels = Labeler(backend, palette, space).label(colors)
    return palette
