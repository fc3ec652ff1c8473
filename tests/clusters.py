"""Small synthetic embeddings for the curator, and the classifier that a selection of them makes."""

from types import SimpleNamespace

import numpy as np


def centroids(embeddings, labels, classes):
    """Return each class's mean direction, or zeros for a class with no example."""
    sums = np.array([embeddings[labels == label].sum(axis=0) for label in range(classes)])
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)


def clusters(seed, sizes=(80, 80, 80, 80, 16), distractors=0, dimensions=16, spread=0.2):
    """Draw a pool, four seeds a class and a balanced test set. Distractors, labelled −1, lie near class 0."""
    rng, classes = np.random.default_rng(seed), len(sizes)
    means = np.linalg.qr(rng.normal(size=(dimensions, classes + 1)))[0].T
    means[-1] = 0.6 * means[0] + 0.8 * means[-1]

    def draw(labels):
        return means[labels] + spread * rng.normal(size=(len(labels), dimensions))

    truth = rng.permutation(np.repeat([*range(classes), -1], [*sizes, distractors]))
    seed_labels, test_labels = np.tile(np.arange(classes), 4), np.tile(np.arange(classes), 400)
    return SimpleNamespace(
        inputs=(draw(truth), draw(seed_labels), seed_labels),
        truth=truth,
        test=draw(test_labels),
        test_labels=test_labels,
    )
