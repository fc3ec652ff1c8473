"""The likely class of each unlabelled embedding, judged from a few labelled seeds and from its neighbours."""

from typing import NamedTuple

import numpy as np

from vividq.objective.arrays import Indices, Singles

NEIGHBORS = 10  # Well under the size of a rare class, so that most of them share an item's class.
BLOCK = 512  # Rows of the similarity matrix that are held at once.
SHRINKAGE = 0.2  # Of the mean variance, added to each, so that whitening does not blow up empty directions.
SMOOTHING_STEPS = 2  # Each mixes an item with its neighbours. Many would blur small classes into large ones.
NEIGHBOR_WEIGHT = 2.0  # Of the neighbours' mean, beside the item's own 1.
SELF_TRAINING_STEPS = 3  # Later ones change little.
CONFIDENCE = 15.0  # The log-odds between an item's class and an average one.
WIDEST_GAP = 2.0  # In contrasts. It keeps every probability above 0, and so every class's size.


class Inference(NamedTuple):
    """What is inferred about N items and C classes."""

    probabilities: Singles  # N×C. Each row sums to 1.
    labels: Indices  # N. The likeliest classes.
    typicality: Singles  # N. The similarity to the nearest class's seeds, which is low for distractors.


def infer(pool: Singles, seeds: Singles, members: Singles) -> Inference:
    """Spread the seeds' classes over the pool. `members` has a one-hot row for each seed."""
    points = unit(np.vstack([pool, seeds]))
    points = whiten(unit(points - points.mean(axis=0)))
    smooth, neighbors = points, nearest(points, min(NEIGHBORS, len(points) - 1))
    for _ in range(SMOOTHING_STEPS):
        smooth = unit(points + NEIGHBOR_WEIGHT * sum(smooth[column] for column in neighbors.T) / NEIGHBORS)
    unlabelled, anchors = smooth[: len(pool)], unit(members.T @ smooth[len(pool) :])
    probabilities = _softmax(unlabelled @ anchors.T)
    for _ in range(SELF_TRAINING_STEPS):  # Held half-way to its seeds, a class cannot wander off.
        probabilities = _softmax(unlabelled @ unit(anchors + unit(probabilities.T @ unlabelled)).T)
    typicality = (points[: len(pool)] @ unit(members.T @ points[len(pool) :]).T).max(axis=1)
    return Inference(probabilities, probabilities.argmax(axis=1), typicality)


def unit(vectors: Singles) -> Singles:
    """Scale each row to length 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def nearest(points: Singles, count: int) -> Indices:
    """Return the indices of each unit vector's nearest others, in no order."""
    neighbors = np.empty((len(points), count), np.intp)
    for start in range(0, len(points), BLOCK):
        distances = -points[start : start + BLOCK] @ points.T
        np.fill_diagonal(distances[:, start:], np.inf)
        neighbors[start : start + BLOCK] = distances.argpartition(count - 1)[:, :count]
    return neighbors


def whiten(points: Singles) -> Singles:
    """Play down the directions in which neighbours differ, since those say little about the class."""
    differences = points - points[nearest(points, 1)[:, 0]]
    variances, axes = np.linalg.eigh(differences.T @ differences)
    floor = SHRINKAGE * variances.mean() or 1
    return unit(points @ (axes / np.sqrt(variances + floor)))


def contrast(similarities: Singles) -> float:
    """Return how much nearer an item typically is to its nearest class than to an average one."""
    return max(float((similarities.max(axis=1) - similarities.mean(axis=1)).mean()), 1e-6)


def _softmax(similarities: Singles) -> Singles:
    gaps = (similarities.max(axis=1, keepdims=True) - similarities) / contrast(similarities)
    odds = np.exp(-CONFIDENCE * np.minimum(gaps, WIDEST_GAP))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
