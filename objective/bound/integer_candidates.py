"""Integer centres that are likely to gain the most. They steer the multipliers and prove nothing."""

import numpy as np

from vividq.objective.arrays import Centers, Floats
from vividq.objective.bound.multipliers import best_of_each_cube
from vividq.objective.bound.soft_dual import SoftDual
from vividq.objective.histogram import morton_keys_of
from vividq.objective.terms import corner_costs, lengths, nearest_corners

SHELL = 0.5  # A centre this much further inside the cap than another gains too much less to be tried.
LEADERS = 25  # For each colour, the candidates that are all kept and whose neighbourhoods are searched.
REACH = 3.0  # Of that search. About as far as a centre moves along the cap to find an integer point.
SCATTERED = 40  # For each colour, further candidates that leave no part of the picture unwatched.
CUBE = 4.0  # Each of those is the best in a cube of this side.

_STEPS = np.indices((7, 7, 7)).reshape(3, -1).T - 3


def moved(centers: Centers, old_cap: float, new_cap: float) -> Centers:
    """Move the centres at or beyond the old cap to the new one, and bring the others within it."""
    costs, corners = corner_costs(centers), nearest_corners(centers)
    radii = np.where(costs > old_cap - SHELL, new_cap, np.minimum(costs, new_cap))
    return np.asarray(corners + (centers - corners) * (radii / np.maximum(costs, 1e-9))[:, None]).clip(0, 255)


def improved(centers: Centers, dual: SoftDual, multipliers: Floats) -> Centers:
    """Return the best integer centres within the caps of `dual` that lie near the best of `centers`."""
    leaders = LEADERS * dual.colors
    best = centers[np.argsort(-dual.gains(centers, multipliers))[:leaders]]
    pool = _distinct(np.vstack([_around(best, REACH, SHELL, dual.caps), _around(centers, 1, 2, dual.caps)]))
    gains = dual.gains(pool, multipliers)
    scattered = best_of_each_cube(pool, gains, CUBE)[: SCATTERED * dual.colors]
    return _distinct(np.vstack([pool[np.argsort(-gains)[:leaders]], scattered]))


def _around(centers: Centers, reach: float, depth: float, caps: tuple[float, float]) -> Centers:
    """Return the integer points under the cap within `reach` of a centre, at most `depth` further in."""
    points = (np.rint(centers)[:, None] + _STEPS[lengths(_STEPS) <= reach]).clip(0, 255)
    costs, least = corner_costs(points), np.minimum(corner_costs(centers), caps[0]) - depth
    return np.asarray(points[(least[:, None] <= costs) & (costs <= caps[1])])


def _distinct(centers: Centers) -> Centers:
    """Drop repeats. The rest come in Morton order, in which the kernels skip them fastest."""
    return centers[np.unique(morton_keys_of(centers.astype(np.uint8)), return_index=True)[1]]
