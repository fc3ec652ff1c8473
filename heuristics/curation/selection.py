"""From embeddings to the items worth labelling: inference, a target's stakes and shortlist, annealing."""

import numpy as np

from vividq.heuristics.annealing import Schedule, anneal
from vividq.heuristics.budget import Budget
from vividq.heuristics.curation.classifier import Audience, Classifier
from vividq.heuristics.curation.inference import contrast, infer, unit
from vividq.heuristics.curation.selection_problem import SelectionProblem
from vividq.heuristics.curation.targets import ranks, shortlist, stakes
from vividq.objective.terms import Array

MOST_ITEMS = 20_000  # A larger pool is sampled, as finding neighbours takes quadratic time.
JUDGES_PER_CLASS = 500  # More would add time and memory, and little precision.
CLASSES_PER_JUDGE = 4  # A judge hardly ever votes for a class beyond its nearest few.
SHARPNESS = 12.0  # The log-odds between a judge's nearest class and an average one. Soft votes overfit less.
ROUNDS_PER_PICK = 30
MOST_ROUNDS = 20_000  # A budget that wants more has so many items in a class that the choice matters little.
BATCH, HOT, COLD = 32, 0.02, 0.001


def select(pool: Array, seeds: Array, seed_labels: Array, count: int, target: str, seed: int) -> Array:
    """Return the ascending indices of `count` items of the pool. `seed_labels` run from 0 without gaps."""
    rng = np.random.default_rng(seed)
    sample = np.sort(rng.choice(len(pool), min(len(pool), MOST_ITEMS), replace=False))
    vectors, seeds = _rescaled(pool[sample]), _rescaled(seeds)
    members = np.eye(seed_labels.max() + 1, dtype=np.float32)[seed_labels]
    inference = infer(vectors, seeds, members)
    worth = stakes(target, inference.chances, unit(vectors) @ unit(members.T @ seeds).T)
    candidates = shortlist(target, inference, count)
    candidates = candidates[inference.labels[candidates].argsort(kind="stable")]
    empty = empty_classifier(vectors, inference.chances, worth, candidates, rng)
    evenly = ranks(inference.labels[candidates], rng.random(len(candidates))).argsort(kind="stable")[:count]
    schedule = Schedule(min(ROUNDS_PER_PICK * count, MOST_ROUNDS), BATCH, HOT, COLD)
    chosen, _ = anneal(SelectionProblem(empty, evenly), schedule, rng, Budget())
    return np.sort(sample[candidates[chosen]])


def empty_classifier(
    vectors: Array, chances: Array, worth: Array, candidates: Array, rng: np.random.Generator
) -> Classifier:
    """Draw the judges, and give each class its audience."""
    labels = chances.argmax(axis=1)
    judges = np.flatnonzero(ranks(labels, rng.random(len(labels))) < JUDGES_PER_CLASS)
    stands_for = np.maximum(np.bincount(labels) / JUDGES_PER_CLASS, 1)[labels[judges]]
    worth = worth[judges] * stands_for[:, None]
    directions = unit(vectors[judges])
    similarities = directions @ unit(chances.T @ vectors).T
    sharpness = SHARPNESS / contrast(similarities)
    in_sight = np.zeros(worth.shape, bool)
    np.put_along_axis(in_sight, similarities.argsort()[:, -CLASSES_PER_JUDGE:], True, axis=1)
    worth /= worth[in_sight].sum()
    ideals = sharpness * similarities.max(axis=1).astype(float)
    audiences = []
    for label, near in enumerate(map(np.flatnonzero, in_sight.T)):
        own = vectors[candidates[labels[candidates] == label]]
        products = own @ (sharpness * directions[near]).T
        audiences.append(Audience(near, worth[near, label], ideals[near], own, products))
    return Classifier.empty(audiences, len(judges))


def _rescaled(embeddings: Array) -> Array:
    """Return `float32` rows of mean length 1. They keep their proportions, which the centroids depend on."""
    wide = embeddings.astype(np.result_type(embeddings, np.float32))
    wide /= np.abs(wide).max() or 1  # So that squares neither overflow nor vanish.
    return np.asarray(wide / (np.linalg.norm(wide, axis=1).mean() or 1), np.float32, order="C")
