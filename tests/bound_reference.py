"""Exhaustive answers to the small problems on which the lower bound is tested. They share no code with it."""

import itertools
from functools import cache, reduce

import numpy as np

CORNERS = np.array(list(itertools.product((0.0, 255.0), repeat=3)))


def few_colors(rng, most=7):
    """The pixels of a few colours, each several times: scattered, close together or on the cube's faces."""
    colors = rng.normal(rng.uniform(0, 255, 3), rng.choice([4, 30, 120]), (rng.integers(2, most + 1), 3))
    colors = colors.clip(0, 255).astype(np.uint8)
    return colors.repeat(rng.integers(1, 9, len(colors)), axis=0)


def random_weights(rng):
    return tuple(rng.uniform(0.2, 4, 3) * [1, *rng.choice([0, 1, 10, 40], 2)])


def least_mean_prices(pixels, colors, pull, caps):
    """For each cap, the least mean of |x − c|² + 2·pull·cost(c) over every partition, with real centres."""
    points, counts = np.unique(pixels, axis=0, return_counts=True)
    shares, caps = counts / counts.sum(), np.asarray(caps, float)
    prices = np.zeros((1 << len(points), len(caps)))
    for subset in range(1, len(prices)):
        inside = (subset >> np.arange(len(points)) & 1).astype(bool)
        mean = np.average(points[inside], axis=0, weights=shares[inside])
        distance = np.linalg.norm(mean - CORNERS, axis=1).min()
        radii = np.clip(distance - pull, 0, caps)
        prices[subset] = shares[inside] @ ((points[inside] - mean) ** 2).sum(axis=1)
        prices[subset] += shares[inside].sum() * ((distance - radii) ** 2 + 2 * pull * radii)
    return least_over_partitions(prices, len(points), colors)


def least_over_partitions(prices, count, colors):
    labels = np.array(list(itertools.product(range(colors), repeat=count - 1)), int)
    labels = np.column_stack([labels, np.zeros(len(labels), int)])
    subsets = np.stack([(labels == k) @ (1 << np.arange(count)) for k in range(colors)], axis=1)
    return reduce(np.minimum, (prices[parts].sum(axis=0) for parts in np.unique(np.sort(subsets), axis=0)))


@cache
def ascending_offsets():
    """Every integer offset from a corner whose coordinates ascend, by squared length."""
    offsets = np.array(list(itertools.combinations_with_replacement(range(128), 3)))
    offsets = offsets[np.argsort((offsets**2).sum(axis=1))]
    return offsets.astype(float), *np.unique((offsets**2).sum(axis=1), return_index=True)


def least_integer_prices(pixels, colors, pull):
    """The same with integer centres, for every squared cap from 0 to 3 · 127².

    Reflecting a centre to its mean's corner, and ordering its offsets as the mean's, keeps its cost and
    brings it no further from the mean.
    """
    points, counts = np.unique(pixels, axis=0, return_counts=True)
    shares, (offsets, squares, starts) = counts / counts.sum(), ascending_offsets()
    prices = np.zeros((1 << len(points), squares[-1] + 1))
    for subset in range(1, len(prices)):
        inside = (subset >> np.arange(len(points)) & 1).astype(bool)
        mean = np.average(points[inside], axis=0, weights=shares[inside])
        toward = np.sort(np.minimum(mean, 255 - mean))
        each = np.full(prices.shape[1], np.inf)
        each[squares] = squares + 2 * pull * squares**0.5 - 2 * np.maximum.reduceat(offsets @ toward, starts)
        prices[subset] = shares[inside] @ ((points[inside] - mean) ** 2).sum(axis=1)
        prices[subset] += shares[inside].sum() * (np.minimum.accumulate(each) + toward @ toward)
    return least_over_partitions(prices, len(points), colors)


def integer_optimum(pixels, colors, weights):
    """The least score of any picture of at most so many colours."""
    scale = weights[0] / 3
    means = least_integer_prices(pixels, colors, weights[2] / (2 * scale))
    return (scale * means + weights[1] * np.arange(len(means)) ** 0.5).min()


def optimum(pixels, colors, weights):
    """The least score with real centres. Caps are sampled, so it may be some 1e-8 too high."""
    scale, middle = weights[0] / 3, 110.5
    for reach in (110.5, 0.5, 0.005):
        caps = np.linspace(max(middle - reach, 0), middle + reach, 1001)
        scores = scale * least_mean_prices(pixels, colors, weights[2] / (2 * scale), caps) + weights[1] * caps
        middle = caps[scores.argmin()]
    return scores.min()


def gains(points, weights, multipliers, pull, centers, rates=0, least_cap=0):
    costs = np.linalg.norm(np.minimum(centers, 255 - centers), axis=1)
    prices = (centers**2).sum(axis=1)[:, None] - 2 * centers @ points.T + (points**2).sum(axis=1)
    prices += rates * np.maximum(costs - least_cap, 0)[:, None]
    return np.maximum(multipliers - prices - 2 * pull * costs[:, None], 0) @ weights


def largest_gain(points, weights, multipliers, pull, cap):
    """The gain is the most that any subset of the points gains at its own best centre."""
    subsets = np.arange(1, 1 << len(points))[:, None] >> np.arange(len(points)) & 1
    means = (subsets * weights) @ points / (subsets @ weights)[:, None]
    corners = 255.0 * (means > 127.5)
    distances = np.linalg.norm(means - corners, axis=1, keepdims=True)
    centers = corners + (means - corners) * np.clip(distances - pull, 0, cap) / np.maximum(distances, 1e-12)
    return gains(points, weights, multipliers, pull, centers).max()
