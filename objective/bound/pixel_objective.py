"""The objective as the lower bound sees it: for each pixel, in units of squared distance."""

from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Centers, Colors, Floats, Labels
from vividq.objective.backends.numba_backend import NumbaBackend
from vividq.objective.terms import Weights, assignment_planes, corner_costs

STRONGEST = 450.0  # More than the cube's diagonal: a pull or a cap price this high empties all but corners.


class PixelObjective(NamedTuple):
    """A score is `scale` times ``mean of (|x − c|² + 2·pull·cost(c)) + 2·cap_price·cap``."""

    scale: float
    pull: float
    cap_price: float

    def paid(self, points: Colors | Floats, centers: Centers) -> Floats:
        """Return each point's price at the centre beside it."""
        prices: Floats = ((points - centers) ** 2).sum(axis=-1) + 2 * self.pull * corner_costs(centers)
        return prices

    def labels(self, points: Colors | Floats, centers: Centers) -> Labels:
        """Return the index of each point's cheapest centre, once the point is cut to whole numbers."""
        return NumbaBackend(1).label(
            points.astype(np.uint8, order="C"), assignment_planes(centers, self.pull)
        )

    def ideal(self, costs: Floats, cap: float | Floats) -> Floats:
        """Return the least price that any centre within the cap offers to points of these costs."""
        radii = np.clip(costs - self.pull, 0, cap)
        prices: Floats = (costs - radii) ** 2 + 2 * self.pull * radii
        return prices


def pixel_objective(weights: Weights) -> PixelObjective:
    """Restate the weights. Extreme ones are lowered, which keeps a lower bound valid and its sums small."""
    scale = weights[0] / 3 if weights[0] > 1e-290 else 0.0  # Nearer 0, division may round far upwards.
    pull, cap_price = (w / (2 * scale) if w < 2 * scale * STRONGEST else STRONGEST for w in weights[:0:-1])
    return PixelObjective(scale, pull, cap_price)
