"""From embeddings to the items worth labelling: inference, a target's weights and shortlist, annealing."""

import numpy as np

from vividq.heuristics.annealing import Schedule, anneal
from vividq.heuristics.budget import Budget
from vividq.heuristics.curation.classifier import Classifier, Neighborhood
from vividq.heuristics.curation.inference import contrast, infer, unit
from vividq.heuristics.curation.selection_problem import SelectionProblem
from vividq.heuristics.curation.targets import query_weights, ranks, shortlist
from vividq.objective.arrays import Coordinates, Indices, Singles

MAX_ITEMS = 20_000  # A larger pool is sampled, as finding neighbours takes quadratic time.
QUERIES_PER_CLASS = 500  # More would add time and memory, and little precision.
CLASSES_PER_QUERY = 4  # A query hardly ever goes to a class beyond its nearest few.
SHARPNESS = 12.0  # The log-odds between a query's nearest class and an average one. A soft one overfits less.
ROUNDS_PER_PICK = 30
MAX_ROUNDS = 20_000  # A budget that wants more has so many items in a class that the choice matters little.


def select(
    pool: Coordinates, seeds: Coordinates, seed_labels: Indices, count: int, target: str, seed: int
) -> Indices:
    """Return the ascending indices of `count` items of the pool. `seed_labels` run from 0 without gaps."""
    rng = np.random.default_rng(seed)
    sample = np.sort(rng.choice(len(pool), min(len(pool), MAX_ITEMS), replace=False))
    vectors, seeds = _rescaled(pool[sample]), _rescaled(seeds)
    members = np.eye(seed_labels.max() + 1, dtype=np.float32)[seed_labels]
    inference = infer(vectors, seeds, members)
    weights = query_weights(target, inference.probabilities, unit(vectors) @ unit(members.T @ seeds).T)
    candidates = shortlist(target, inference, count)
    candidates = candidates[inference.labels[candidates].argsort(kind="stable")]
    empty = empty_classifier(vectors, inference.probabilities, weights, candidates, rng)
    evenly = ranks(inference.labels[candidates], rng.random(len(candidates))).argsort(kind="stable")[:count]
    schedule = Schedule(rounds=min(ROUNDS_PER_PICK * count, MAX_ROUNDS), batch=32, hot=0.02, cold=0.001)
    chosen, _ = anneal(SelectionProblem(empty, evenly), schedule, rng, Budget())
    return np.sort(sample[candidates[chosen]])


def empty_classifier(
    vectors: Singles, probabilities: Singles, weights: Singles, candidates: Indices, rng: np.random.Generator
) -> Classifier:
    """Draw the queries, and give each class its neighbourhood."""
    labels = probabilities.argmax(axis=1)
    queries = np.flatnonzero(ranks(labels, rng.random(len(labels))) < QUERIES_PER_CLASS)
    stands_for = np.maximum(np.bincount(labels) / QUERIES_PER_CLASS, 1)[labels[queries]]
    weights = weights[queries] * stands_for[:, None]
    directions = unit(vectors[queries])
    similarities = directions @ unit(probabilities.T @ vectors).T
    sharpness = SHARPNESS / contrast(similarities)
    nearby = np.zeros(weights.shape, bool)
    np.put_along_axis(nearby, similarities.argsort()[:, -CLASSES_PER_QUERY:], True, axis=1)
    weights /= weights[nearby].sum()
    ideals = sharpness * similarities.max(axis=1).astype(float)
    neighborhoods = []
    for label, near in enumerate(map(np.flatnonzero, nearby.T)):
        own = vectors[candidates[labels[candidates] == label]]
        products = own @ (sharpness * directions[near]).T
        neighborhoods.append(Neighborhood(near, weights[near, label], ideals[near], own, products))
    return Classifier.empty(neighborhoods, len(queries))


def _rescaled(embeddings: Coordinates) -> Singles:
    """Return `float32` rows of mean length 1. They keep their proportions, which the centroids depend on."""
    wide = embeddings.astype(np.result_type(embeddings, np.float32))
    wide /= np.abs(wide).max() or 1  # So that squares neither overflow nor vanish.
    return np.asarray(wide / (np.linalg.norm(wide, axis=1).mean() or 1), np.float32, order="C")
