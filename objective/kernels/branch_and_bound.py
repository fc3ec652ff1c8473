"""The largest gain of any centre, real-valued or integer, by branch and bound in double precision.

A centre is ``r * u`` from a corner, with `u` a unit vector along ``(1, a, b)`` for `a` and `b` in [0, 1].
Three such *sectors* make up a corner's octant. A *box* is a range of each of r, a and b, and docs/bound.md
shows that the gain in it is at most the largest of eight sums, one for each vertex.

Points come in *blocks* of `BLOCK` neighbours, one in each lane. A point's six *columns* are its weight times
(2x, 2y, 2z, multiplier − |x|², 1, surcharge rate), with x measured from the corner.
"""

from math import ceil, floor, sqrt
from typing import Annotated, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from vividq.objective.arrays import Flags, Floats
from vividq.objective.kernels.library import inner, kernel
from vividq.objective.kernels.simd import Vector, if_less, less_bits, load, splat_double, store, sum_of_lanes

BLOCK = 8  # Doubles in the widest register. A larger block would more often lie across a cluster's edge.
MAX_DEPTH = 64  # A box this many halvings down is taken as it is.
MIDDLE = 127.6  # Beyond this, with room for rounding, a centre belongs to another corner.
LOOSENESS = 0.25  # A box far above the threshold needs its bound no closer than this share of the way down.
LEAF_SIDE = 3.0  # In a box no larger than this, trying each integer centre is quicker than halving it.

Triple = tuple[float, float, float]


class Query(NamedTuple):
    """Which centres to search, and how closely."""

    pull: float
    least_cap: float  # Each point pays its rate for every unit by which a centre's cost exceeds this.
    cap: float
    integer: bool  # Whether only centres with integer coordinates count.
    threshold: float  # Gains below this are not looked into.
    tolerance: float  # Real-valued gains near the threshold are bounded to within about this.


@inner
def _unit(a: float, b: float) -> Triple:
    length = sqrt(1 + a * a + b * b)
    return 1 / length, a / length, b / length


@inner
def _dot(u: Triple, v: Triple) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@inner
def _on_tangent(u: Triple, normal: Triple) -> Triple:
    """Extend `u` to the plane that touches the unit sphere at `normal`."""
    cosine = _dot(u, normal)
    return u[0] / cosine, u[1] / cosine, u[2] / cosine


@inner
def _larger(a: Vector, b: Vector) -> Vector:
    return if_less(b, a, a, b)


@inner
def _smaller(a: Vector, b: Vector) -> Vector:
    return if_less(a, b, a, b)


@inner
def _columns(blocks: Floats, i: int) -> tuple[tuple[Vector, Vector, Vector], Vector, Vector, Vector]:
    x = load(blocks, (i, 0, 0), BLOCK), load(blocks, (i, 1, 0), BLOCK), load(blocks, (i, 2, 0), BLOCK)
    return x, load(blocks, (i, 3, 0), BLOCK), load(blocks, (i, 4, 0), BLOCK), load(blocks, (i, 5, 0), BLOCK)


@inner
def _bound_box(
    blocks: Floats,
    query: Query,
    box: Floats,
    settled: Floats,
    shells: NDArray[np.int32],
    depth: int,
    count: int,
) -> tuple[float, int, float, float, int]:
    """Bound the gain in a box, and sort out the blocks for its halves.

    ``settled[depth]`` sums the blocks that gain throughout the box, and the first `count` of
    ``shells[depth]`` are in doubt. Both are brought up to date at the next depth. Returns the bound, its
    vertex, estimates of its radial and angular excess, and the number of blocks still in doubt.
    """
    r0, r1, a0, a1, b0, b1 = box[0], box[1], box[2], box[3], box[4], box[5]
    normal, middle = _unit((a0 + a1) / 2, (b0 + b1) / 2), (r0 + r1) / 2
    u0, u1, u2, u3 = _unit(a0, b0), _unit(a0, b1), _unit(a1, b0), _unit(a1, b1)
    cosine = min(_dot(u0, normal), _dot(u1, normal), _dot(u2, normal), _dot(u3, normal))
    p0, p1 = _on_tangent(u0, normal), _on_tangent(u1, normal)
    p2, p3 = _on_tangent(u2, normal), _on_tangent(u3, normal)
    radial = (r1 - middle) ** 2
    # With r² replaced by its tangent at the middle, these are the prices of the two end radii.
    q0, q1 = r0 * (r0 + 2 * query.pull) - radial, r1 * (r1 + 2 * query.pull) - radial
    # The surcharge is replaced by one of its two linear pieces, which at r0 may be a refund.
    e0, e1 = (r0 - query.least_cap, r1 - query.least_cap) if r1 > query.least_cap else (0.0, 0.0)
    refund = max(-e0, 0.0)

    x, base, mass, rate = _columns(settled, depth)
    s0, s1, s2, s3, s4, s5 = x[0], x[1], x[2], base, mass, rate
    t0, t1, t2, t3 = _dot(x, p0), _dot(x, p1), _dot(x, p2), _dot(x, p3)
    near, far, moment, size = base - mass * q0 - rate * e0, base - mass * q1 - rate * e1, t0, 0
    g0, g1, g2, g3 = near + t0 * r0, near + t1 * r0, near + t2 * r0, near + t3 * r0
    g4, g5, g6, g7 = far + t0 * r1, far + t1 * r1, far + t2 * r1, far + t3 * r1
    zero = splat_double(0, BLOCK)
    for place in range(count):
        i = shells[uint64(depth), uint64(place)]
        x, base, weight, rate = _columns(blocks, i)
        near, far = base - weight * q0 - rate * e0, base - weight * q1 - rate * e1
        t0, t1, t2, t3 = _dot(x, p0), _dot(x, p1), _dot(x, p2), _dot(x, p3)
        most = _larger(_larger(t0, t1), _larger(t2, t3))
        highest = _larger(near + most * r0, far + most * r1)
        if not less_bits(zero, highest):
            continue
        g0, g1 = g0 + _larger(near + t0 * r0, zero), g1 + _larger(near + t1 * r0, zero)
        g2, g3 = g2 + _larger(near + t2 * r0, zero), g3 + _larger(near + t3 * r0, zero)
        g4, g5 = g4 + _larger(far + t0 * r1, zero), g5 + _larger(far + t1 * r1, zero)
        g6, g7 = g6 + _larger(far + t2 * r1, zero), g7 + _larger(far + t3 * r1, zero)
        mass, moment = mass + if_less(zero, highest, weight, zero), moment + if_less(zero, highest, t0, zero)
        least = _smaller(_smaller(t0, t1), _smaller(t2, t3)) * cosine
        if less_bits(_smaller(near + least * r0 - rate * refund, far + least * r1), weight * radial):
            shells[uint64(depth + 1), uint64(size)], size = i, size + 1
        else:
            s0, s1, s2, s3, s4, s5 = s0 + x[0], s1 + x[1], s2 + x[2], s3 + base, s4 + weight, s5 + rate
    for column, lanes in enumerate((s0, s1, s2, s3, s4, s5)):
        store(settled, (depth + 1, column, 0), lanes)
    bound, vertex = -np.inf, 0
    for n, gains in enumerate((g0, g1, g2, g3, g4, g5, g6, g7)):
        gain = sum_of_lanes(gains)
        if gain > bound:
            bound, vertex = gain, n
    return bound, vertex, sum_of_lanes(mass) * radial, r1 * sum_of_lanes(moment) * (1 - cosine), size


@inner
def _gain(
    blocks: Floats,
    query: Query,
    center: Triple,
    settled: Floats,
    shells: NDArray[np.int32],
    depth: int,
    count: int,
) -> float:
    """Return the gain of one centre in a box whose blocks have been sorted out."""
    square = _dot(center, center)
    price, excess = square + 2 * query.pull * sqrt(square), max(sqrt(square) - query.least_cap, 0.0)
    x, base, weight, rate = _columns(settled, depth)
    gain, zero = base - weight * price - rate * excess + _dot(x, center), splat_double(0, BLOCK)
    for place in range(count):
        x, base, weight, rate = _columns(blocks, shells[uint64(depth), uint64(place)])
        gain += _larger(base - weight * price - rate * excess + _dot(x, center), zero)
    return float(sum_of_lanes(gain))


@inner
def _integer_centers(box: Floats, centers: Floats) -> int:
    """List the integer centres in a small box, and count them."""
    r0, r1, a0, a1, b0, b1 = box[0], box[1], box[2], box[3], box[4], box[5]
    count = 0
    for x in range(floor(r0 * _unit(a1, b1)[0]), min(ceil(r1 * _unit(a0, b0)[0]), 127) + 1):
        for y in range(floor(a0 * x), ceil(a1 * x) + 1):
            for z in range(floor(b0 * x), ceil(b1 * x) + 1):
                r, a, b = sqrt(x * x + y * y + z * z), y / max(x, 1), z / max(x, 1)
                if r0 <= r <= r1 and a0 <= a <= a1 and b0 <= b <= b1:
                    centers[count, 0], centers[count, 1], centers[count, 2] = x, y, z
                    count += 1
    return count


@inner
def _report(peaks: Floats, found: int, center: Triple, gain: float) -> int:
    if found == len(peaks):
        return found
    peaks[found, 0], peaks[found, 1], peaks[found, 2] = center
    peaks[found, 3] = gain
    return found + 1


@inner
def _into_sector(points: Floats, corner: Triple, first_axis: int, cap: float, blocks: Floats) -> int:
    """Write a sector's columns for the blocks that are near enough to gain there, and count them."""
    count = 0
    for i in range(len(points)):
        multiplier, weight = load(points, (i, 3, 0), BLOCK), load(points, (i, 4, 0), BLOCK)
        square = splat_double(0, BLOCK)
        for column in range(3):
            axis = (first_axis + column) % 3
            offset = (load(points, (i, axis, 0), BLOCK) - corner[axis]) * (-1 if corner[axis] else 1)
            store(blocks, (count, column, 0), weight * offset * 2)
            square += offset * offset
        store(blocks, (count, 3, 0), weight * (multiplier - square))
        store(blocks, (count, 4, 0), weight)
        store(blocks, (count, 5, 0), weight * load(points, (i, 5, 0), BLOCK))
        count += less_bits(square, (multiplier + cap * cap) * 2) != 0
    return count


@kernel
def search_sector(
    points: Annotated[Floats, f"blocks, 6, {BLOCK}"],
    corner: Triple,
    first_axis: int,
    query: Query,
    peaks: Annotated[Floats, "most_peaks, 4"],
    halt: Annotated[Flags, "1"],
) -> tuple[float, int]:
    """Return an upper bound on the gain in one sector, and the number of centres found above the threshold.

    A block of `points` has three coordinates, multiplier, weight and rate. The centres found, in the
    sector's own axes, go to `peaks` with their estimated gains, while there is room. The bound is infinite if
    another thread sets ``halt[0]``.
    """
    blocks, shells = np.empty(points.shape), np.empty((MAX_DEPTH + 2, len(points)), np.int32)
    counts, settled = np.zeros(MAX_DEPTH + 2, np.int64), np.zeros((MAX_DEPTH + 2, 6, BLOCK))
    boxes, depths = np.zeros((MAX_DEPTH + 2, 6)), np.zeros(MAX_DEPTH + 2, np.int64)
    centers = np.empty((int(3 * LEAF_SIDE + 3) ** 3, 3))  # No two centres of a leaf are 3 sides apart.
    counts[0] = _into_sector(points, corner, first_axis, query.cap, blocks)
    for i in range(counts[0]):
        shells[0, i] = i
    boxes[0, 1], boxes[0, 3], boxes[0, 5] = query.cap, 1, 1
    top, largest, found, threshold = 0, 0.0, 0, query.threshold
    while top >= 0 and not halt[0]:
        box, depth = boxes[top], depths[top]
        top -= 1
        if box[0] * _unit(box[3], box[5])[0] > MIDDLE:
            continue
        bound, vertex, radial, angular, count = _bound_box(
            blocks, query, box, settled, shells, depth, counts[depth]
        )
        depth += 1
        length, width = box[1] - box[0], box[1] * max(box[3] - box[2], box[5] - box[4])
        close = not query.integer and radial + angular <= query.tolerance + LOOSENESS * (bound - threshold)
        if bound <= threshold or close or depth > MAX_DEPTH:
            largest = max(largest, bound)
            if bound > threshold and not query.integer:
                u, r = _unit(box[2 + (vertex >> 1 & 1)], box[4 + (vertex & 1)]), box[vertex >> 2]
                found = _report(peaks, found, (r * u[0], r * u[1], r * u[2]), bound - radial - angular)
        elif query.integer and max(length, width) <= LEAF_SIDE:
            for n in range(_integer_centers(box, centers)):
                center = centers[n, 0], centers[n, 1], centers[n, 2]
                gain = _gain(blocks, query, center, settled, shells, depth, count)
                largest = max(largest, gain)
                if gain > threshold:
                    found = _report(peaks, found, center, gain)
                    threshold = max(threshold, query.threshold + LOOSENESS * (gain - query.threshold))
        else:
            along = length > width if query.integer else 2 * radial > angular
            side = 0 if along else 2 if box[3] - box[2] >= box[5] - box[4] else 4
            top += 2
            for column in range(6):
                boxes[top, column] = box[column]
            box[side + 1] = boxes[top, side] = (box[side] + box[side + 1]) / 2
            depths[top - 1] = depths[top] = depth
            counts[depth] = count
    return (largest if top < 0 else np.inf), found
