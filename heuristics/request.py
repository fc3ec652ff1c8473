"""What is asked of a search, and what it runs on."""

from typing import NamedTuple

import numpy as np

from vividq.heuristics.budget import Budget
from vividq.heuristics.palette.efforts import Plan
from vividq.objective.arrays import Colors, pack_colors, unpack_colors
from vividq.objective.backends.protocol import Backend
from vividq.objective.bit_depths import rounded
from vividq.objective.histogram import Histogram
from vividq.objective.spaces import RGB, Space
from vividq.objective.terms import Weights


class Engine(NamedTuple):
    """What a search runs on."""

    backend: Backend
    budget: Budget
    seed: int


class Request(NamedTuple):
    """What is asked of a palette."""

    colors: int  # The fixed ones included.
    weights: Weights
    plan: Plan
    space: Space = RGB
    fixed: Colors = np.zeros((0, 0), np.uint8)  # Distinct colours, with as many channels as the pixels.
    exact: bool = False  # Whether even a picture that has fewer colours must get that many.

    @property
    def plain(self) -> bool:
        """Whether only the squared error counts."""
        return not any(self.weights[1:])

    def own_palette(self, histogram: Histogram) -> Colors | None:
        """Return the fixed colours and then the picture's own, if there is room for them all."""
        if self.space.is_coarse:
            own = unpack_colors(
                np.unique(pack_colors(rounded(histogram.colors(), self.space.bits))), histogram.dims
            )
        elif len(histogram.keys) <= self.colors:
            own = histogram.colors()
        else:
            return None
        colors = np.vstack([*self.fixed, own[: self.colors + 1]])
        palette: Colors = colors[np.sort(np.unique(colors, return_index=True, axis=0)[1])]
        return palette if len(palette) <= self.colors else None

    def size_for(self, histogram: Histogram) -> int:
        """Return the number of colours that a picture is to get."""
        own = None if self.exact else self.own_palette(histogram)
        return self.colors if own is None else len(own)
