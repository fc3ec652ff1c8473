"""The Blind Curator's four subscores, and fresh draws of its stand-in data."""

import numpy as np

from tests.clusters import centroids

RARE_CLASSES = 5
BORDERLINE_PER_CLASS = 20


class Draw:
    """The data with each seed swapped for a pool item of its class, and other labels wrong."""

    def __init__(self, folder, number):
        rng, answers = np.random.default_rng(number), np.load(folder / "answers.npz")
        self.pool = np.load(folder / "pool_emb.npy").astype(np.float32)
        self.seeds = np.load(folder / "seed_emb.npy").astype(np.float32)
        self.seed_labels = np.load(folder / "seed_labels.npy")
        self.test, self.test_labels = answers["test_emb"].astype(np.float32), answers["test_labels"]
        self.truth, self.families = answers["pool_truth"], answers["class_family"]
        self.number, self.classes = number, len(self.families)
        for label in range(self.classes):
            seeds = np.flatnonzero(self.seed_labels == label)
            items = rng.choice(np.flatnonzero(self.truth == label), len(seeds), replace=False)
            self.pool[items], self.seeds[seeds] = self.seeds[seeds], self.pool[items]
        genuine = self.truth >= 0
        mistakes = np.count_nonzero(genuine & (answers["pool_labels"] != self.truth))
        wrong = rng.choice(np.flatnonzero(genuine), mistakes, replace=False)
        self.labels = np.where(genuine, self.truth, answers["pool_labels"])
        self.labels[wrong] = (self.truth[wrong] + rng.integers(1, self.classes, mistakes)) % self.classes

    def subscores(self, chosen):
        """Return a selection's four subscores, in percent."""
        model = centroids(self.pool[chosen], self.labels[chosen], self.classes)
        right = (self.test @ model.T).argmax(axis=1) == self.test_labels
        return {
            "accuracy": 100 * right.mean(),
            "rare": 100 * right[np.isin(self.test_labels, self.rare_classes())].mean(),
            "purity": 100 * (self.truth[chosen] >= 0).mean(),
            "borderline": 100 * right[self.borderline_cases()].mean(),
        }

    def rare_classes(self):
        """Return the rarest classes that share their family with another."""
        rarest = np.bincount(self.truth[self.truth >= 0]).argsort(kind="stable")
        return rarest[np.bincount(self.families)[self.families[rarest]] > 1][:RARE_CLASSES]

    def borderline_cases(self):
        """Return each class's test items of least margin against the seeds' centroids."""
        similarities = self.test @ centroids(self.seeds, self.seed_labels, self.classes).T
        own = self.test_labels[:, None] == np.arange(self.classes)
        hardest = (similarities[own] - np.where(own, -np.inf, similarities).max(axis=1)).argsort()
        return np.concatenate([hardest[members[hardest]][:BORDERLINE_PER_CLASS] for members in own.T])
