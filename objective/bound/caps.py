"""From lower bounds at a few caps to one that holds at all of them."""

import numpy as np

from vividq.objective.arrays import Colors, Floats, Integers
from vividq.objective.bound.pixel_objective import PixelObjective

STEP = 0.25  # Between neighbouring caps a bound loses at most a quarter of this squared.
CAPS = np.arange(0, 221 + STEP, STEP)  # No colour is further than 220.9 from a corner.
SQUARED_CAPS = np.arange(3 * 127**2 + 1)  # Those of integer colours.
ALLOWANCE = 1e-4  # Covers the rounding in this file; see docs/bound.md.


def unlimited_colors(colors: Colors, counts: Integers, objective: PixelObjective) -> Floats:
    """Return the least mean price at each of `CAPS` if every colour had a centre to itself."""
    nearest = np.minimum(colors, 255 - colors)
    pixels = np.bincount(np.einsum("nd,nd->n", nearest, nearest, dtype=np.int64), counts)
    costs, weights = np.sqrt(np.arange(len(pixels))), pixels / counts.sum()
    # A cap adds the square of how far the best centre would lie beyond it, so three moments give every cap.
    reach = costs - objective.pull
    beyond = reach.searchsorted(CAPS)
    m0, m1, m2 = (np.append(np.cumsum((weights * reach**n)[::-1])[::-1], 0)[beyond] for n in range(3))
    result: Floats = (weights * objective.ideal(costs, np.inf)).sum() + m2 - 2 * CAPS * m1 + CAPS**2 * m0
    return result


def _concave_hull(values: Floats) -> Floats:
    """Return the least concave sequence that is nowhere below `values`."""
    ys, hull = values.tolist(), [0]
    for k in range(1, len(ys)):
        while len(hull) > 1:
            i, j = hull[-2:]
            if (ys[j] - ys[i]) * (k - i) > (ys[k] - ys[i]) * (j - i):
                break
            hull.pop()
        hull.append(k)
    result: Floats = np.interp(np.arange(len(ys)), hull, values[hull])
    return result


def _never_rising(values: Floats) -> Floats:
    """Pass each bound on to all smaller caps, which leave a palette less room."""
    return np.maximum.accumulate(values[::-1])[::-1]


class CapBounds:
    """Lower bounds on the mean price at each of `CAPS`, and what follows from them."""

    def __init__(self, proven: Floats, cap_price: float) -> None:
        self._proven, self._charges = proven.copy(), 2 * cap_price * CAPS
        self._infer()

    def add(self, index: int, bound: float) -> None:
        """Take in a lower bound on the mean price at one cap."""
        if bound > self._proven[index]:
            self._proven[index] = bound
            self._infer()

    def at_squared_caps(self) -> Floats:
        """Return bounds on the whole objective at each of `SQUARED_CAPS`."""
        by_chord = np.interp(np.sqrt(SQUARED_CAPS), CAPS, self.totals) - STEP**2 / 4 - ALLOWANCE
        return np.maximum(by_chord, self.lowest)

    def _infer(self) -> None:
        """Use that the least mean price falls with the cap, and is concave once the cap's square is off."""
        means = _never_rising(_concave_hull(_never_rising(self._proven) - CAPS**2) + CAPS**2)
        self.totals = means + self._charges  # Bounds on the whole objective at each cap.
        self.weakest = len(CAPS) - 1 - int(self.totals[::-1].argmin())
        by_chord = np.minimum(self.totals[:-1], self.totals[1:]) - STEP**2 / 4
        by_falling = means[1:] + self._charges[:-1]
        self.lowest = max(float(np.maximum(by_chord, by_falling).min()) - ALLOWANCE, 0.0)  # At any real cap.
