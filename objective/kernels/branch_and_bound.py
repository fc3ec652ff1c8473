"""The largest gain of any real-valued centre, by branch and bound in double precision.

A centre is ``r * u`` from a corner, with `u` a unit vector along ``(1, a, b)`` for `a` and `b` in [0, 1].
Three such *sectors* make up a corner's octant. A *box* is a range of each of r, a and b, and docs/bound.md
shows that the gain in it is at most the largest of eight sums, one for each vertex.
"""

from math import sqrt

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from vividq.objective.arrays import Flags, Floats, Rank1, Rank2
from vividq.objective.kernels.library import inner, kernel

MOST_DEPTH = 64  # A box this many halvings down is taken as it is.
MIDDLE = 127.6  # Beyond this, with room for rounding, a centre belongs to another corner.
LOOSENESS = 0.25  # A box far above the threshold needs its bound no closer than this share of the way down.

Vector = tuple[float, float, float]


@inner
def _unit(a: float, b: float) -> Vector:
    length = sqrt(1 + a * a + b * b)
    return 1 / length, a / length, b / length


@inner
def _dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@inner
def _on_tangent(u: Vector, normal: Vector) -> Vector:
    """Extend `u` to the plane that touches the unit sphere at `normal`."""
    cosine = _dot(u, normal)
    return u[0] / cosine, u[1] / cosine, u[2] / cosine


@inner
def bound_box(
    rows: Floats,
    pull: float,
    box: Floats,
    settled: Floats,
    shell: NDArray[np.int32],
    count: int,
    kept: NDArray[np.int32],
) -> tuple[float, int, float, float, int]:
    """Bound the gain in a box, and sort out the points for its halves.

    `settled` sums the points that gain throughout the box, and the first `count` of `shell` are in doubt.
    Those that prove to gain throughout join `settled`, and those still in doubt go to `kept`. Returns the
    bound, its vertex, estimates of its radial and angular excess, and the number kept.
    """
    r0, r1, a0, a1, b0, b1 = box[0], box[1], box[2], box[3], box[4], box[5]
    normal, middle = _unit((a0 + a1) / 2, (b0 + b1) / 2), (r0 + r1) / 2
    u0, u1, u2, u3 = _unit(a0, b0), _unit(a0, b1), _unit(a1, b0), _unit(a1, b1)
    cosine = min(_dot(u0, normal), _dot(u1, normal), _dot(u2, normal), _dot(u3, normal))
    p0, p1 = _on_tangent(u0, normal), _on_tangent(u1, normal)
    p2, p3 = _on_tangent(u2, normal), _on_tangent(u3, normal)
    radial = (r1 - middle) ** 2
    # With r² replaced by its tangent at the middle, these are the prices of the two end radii.
    q0, q1 = r0 * (r0 + 2 * pull) - radial, r1 * (r1 + 2 * pull) - radial

    # The eight sums are kept in scalars, which stay in registers.
    x, base, mass = (settled[0], settled[1], settled[2]), settled[3], settled[4]
    t0, t1, t2, t3 = _dot(x, p0), _dot(x, p1), _dot(x, p2), _dot(x, p3)
    near, far, moment, size = base - mass * q0, base - mass * q1, t0, 0
    g0, g1, g2, g3 = near + r0 * t0, near + r0 * t1, near + r0 * t2, near + r0 * t3
    g4, g5, g6, g7 = far + r1 * t0, far + r1 * t1, far + r1 * t2, far + r1 * t3
    for place in range(count):
        i = uint64(shell[place])
        x, base, weight = (rows[i, 0], rows[i, 1], rows[i, 2]), rows[i, 3], rows[i, 4]
        near, far = base - weight * q0, base - weight * q1
        t0, t1, t2, t3 = _dot(x, p0), _dot(x, p1), _dot(x, p2), _dot(x, p3)
        most, least = max(t0, t1, t2, t3), min(t0, t1, t2, t3) * cosine
        if max(near + r0 * most, far + r1 * most) <= 0:
            continue
        g0, g1 = g0 + max(near + r0 * t0, 0.0), g1 + max(near + r0 * t1, 0.0)
        g2, g3 = g2 + max(near + r0 * t2, 0.0), g3 + max(near + r0 * t3, 0.0)
        g4, g5 = g4 + max(far + r1 * t0, 0.0), g5 + max(far + r1 * t1, 0.0)
        g6, g7 = g6 + max(far + r1 * t2, 0.0), g7 + max(far + r1 * t3, 0.0)
        mass, moment = mass + weight, moment + t0
        if min(near + r0 * least, far + r1 * least) >= weight * radial:
            for column in range(5):
                settled[column] += rows[i, column]
        else:
            kept[uint64(size)], size = i, size + 1
    bound, vertex = g0, 0
    for n, gain in enumerate((g1, g2, g3, g4, g5, g6, g7)):
        if gain > bound:
            bound, vertex = gain, n + 1
    return bound, vertex, mass * radial, r1 * moment * (1 - cosine), size


@kernel
def search_sector(
    rows: Rank2[Floats],
    pull: float,
    cap: float,
    threshold: float,
    tolerance: float,
    peaks: Rank2[Floats],
    halt: Rank1[Flags],
) -> tuple[float, int]:
    """Return an upper bound on the gain in one sector, and the number of boxes bounded above `threshold`.

    A point's row is its weight times (2x, 2y, 2z, multiplier − |x|², 1), with x measured from the corner.
    Those boxes' best vertices and estimated gains go to `peaks`, while there is room. The bound is infinite
    if another thread sets ``halt[0]``.
    """
    shells = np.empty((MOST_DEPTH + 2, len(rows)), np.int32)
    counts, settled = np.zeros(MOST_DEPTH + 2, np.int64), np.zeros((MOST_DEPTH + 2, 5))
    boxes, depths = np.zeros((MOST_DEPTH + 2, 6)), np.zeros(MOST_DEPTH + 2, np.int64)
    for i in range(len(rows)):
        shells[0, i] = i
    counts[0], boxes[0, 1], boxes[0, 3], boxes[0, 5] = len(rows), cap, 1, 1
    top, largest, found = 0, 0.0, 0
    while top >= 0 and not halt[0]:
        box, depth = boxes[top], depths[top]
        top -= 1
        if box[0] * _unit(box[3], box[5])[0] > MIDDLE:
            continue
        for column in range(5):
            settled[depth + 1, column] = settled[depth, column]
        bound, vertex, radial, angular, counts[depth + 1] = bound_box(
            rows, pull, box, settled[depth + 1], shells[depth], counts[depth], shells[depth + 1]
        )
        if (
            bound <= threshold
            or radial + angular <= tolerance + LOOSENESS * (bound - threshold)
            or depth == MOST_DEPTH
        ):
            largest = max(largest, bound)
            if bound > threshold and found < len(peaks):
                direction = _unit(box[2 + (vertex >> 1 & 1)], box[4 + (vertex & 1)])
                for axis in range(3):
                    peaks[found, axis] = box[vertex >> 2] * direction[axis]
                peaks[found, 3], found = bound - radial - angular, found + 1
            continue
        side = 0 if 2 * radial > angular else 2 if box[3] - box[2] >= box[5] - box[4] else 4
        top += 2
        for column in range(6):
            boxes[top, column] = box[column]
        box[side + 1] = boxes[top, side] = (box[side] + box[side + 1]) / 2
        depths[top - 1] = depths[top] = depth + 1
    return (largest if top < 0 else np.inf), found
