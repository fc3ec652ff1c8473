"""The score of a finished picture."""

from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Colors, Integers, Pixels
from vividq.objective.terms import Weights, corner_costs

SCORE_CHUNK = 1 << 14  # Pixels widened at once.


class Score(NamedTuple):
    """A picture's weighted total and its three terms. Lower is better."""

    total: float
    mse: float  # Over pixels and channels.
    max_color_cost: float  # A colour's cost is its distance to the nearest corner of the cube.
    mean_color_cost: float  # Over pixels.


def _weighted(weights: Weights, *terms: float) -> Score:
    return Score(float(np.dot(weights, terms)), *map(float, terms))


def palette_score(weights: Weights, palette: Colors, counts: Integers, squared_error: int) -> Score:
    """Score a picture from its palette, each entry's pixel count and its summed squared error."""
    costs, pixels = corner_costs(palette), counts.sum()
    mse = squared_error / (pixels * palette.shape[1])
    return _weighted(weights, mse, costs[counts > 0].max(), costs @ counts / pixels)


def pixel_score(weights: Weights, original: Pixels, quantized: Pixels) -> Score:
    """Score one flat array of pixels against another."""
    error, largest, total = 0.0, 0.0, 0.0
    for start in range(0, len(original), SCORE_CHUNK):
        painted = quantized[start : start + SCORE_CHUNK].astype(float)
        costs = corner_costs(painted)
        error += ((painted - original[start : start + SCORE_CHUNK]) ** 2).sum()
        largest, total = max(largest, costs.max()), total + costs.sum()
    return _weighted(weights, error / original.size, largest, total / len(original))


def mean_score(weights: Weights, frames: list[Score]) -> Score:
    """Score frames of one size together."""
    _, errors, largest, costs = np.transpose(frames)
    return _weighted(weights, errors.mean(), largest.max(), costs.mean())
