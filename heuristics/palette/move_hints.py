"""What the moves know about a palette: which clusters are cheap to merge or worth splitting."""

import numpy as np

from vividq.objective.arrays import AnyLabels, Centers, Floats, Sums
from vividq.objective.histogram import Level
from vividq.objective.terms import Terms, best_cap, cluster_means, lengths, pulled_centers, tally

CELLS_SAMPLED = 24  # For each cluster. More would rank the moves no better, and threads wait for this.
AXIS_NOISE = 0.3  # Keeps a cluster from being offered the same split every time.


class MoveHints:
    """Estimates from a sample of one level's cells, refreshed whenever the palette changes."""

    def __init__(self, level: Level, terms: Terms, sums: Sums) -> None:
        self.terms, self.cap = terms, best_cap(terms, sums)
        self.stride = max(1, len(level) // (CELLS_SAMPLED * len(sums)))
        self.cells = level.sums(self.stride)
        self.points = cluster_means(self.cells)
        self.sites = self.centers_for(self.points)  # The best centre for each cell alone.
        self.axes = np.zeros(sums[:, :-1].shape)

    def refresh(self, centers: Centers, sums: Sums, labels: AnyLabels, rng: np.random.Generator) -> None:
        """Update the estimates for a palette, given its clusters' sums and each cell's label."""
        labels = labels[:: self.stride].astype(np.intp)
        self.centers, self.means, self.cap = centers, cluster_means(sums), best_cap(self.terms, sums)
        self.sizes = sums[:, -1]
        self._rank_merges(sums, labels)
        self._rank_splits(labels, rng)
        offsets = self.sites - centers.take(labels, axis=0)
        self.errors = np.cumsum(self.cells[:, -1] * np.einsum("nd,nd->n", offsets, offsets))
        self.radius = float(np.sqrt(self.errors[-1] / self.cells[:, -1].sum()))

    def centers_for(self, means: Centers) -> Centers:
        """Return the best centre for each mean under the current cap."""
        return means if self.terms.plain else pulled_centers(means, self.terms.pull, self.cap)

    def draw_sites(self, count: int, rng: np.random.Generator) -> Centers:
        """Draw sites in proportion to their error, as k-means++ does."""
        return np.asarray(self.sites[self.errors.searchsorted(rng.random(count) * self.errors[-1])])

    def _merge_costs(self, pairs: Sums) -> tuple[Floats, Centers]:
        """Return the cost of merging each pair of clusters (Ward's criterion), and their two centres."""
        means = cluster_means(pairs)
        centers = self.centers_for(means)
        first, second = pairs[:, 0, -1], pairs[:, 1, -1]
        spread = np.einsum("kd,kd->k", means[:, 0] - means[:, 1], centers[:, 0] - centers[:, 1])
        return spread * first * second / np.maximum(first + second, 1), centers

    def _rank_merges(self, sums: Sums, labels: AnyLabels) -> None:
        """List neighbouring clusters, cheapest to merge first. Neighbours follow each other on the curve."""
        colors = len(sums)
        ends_of_runs = labels[:-1][labels[:-1] != labels[1:]]
        chain = np.concatenate([np.flatnonzero(sums[:, -1] == 0), ends_of_runs, labels[-1:]])
        following = np.concatenate([chain[1:], chain[:1]])
        codes = np.sort(np.minimum(chain, following) * colors + np.maximum(chain, following))
        codes = np.concatenate([codes[:1], codes[1:][codes[1:] != codes[:-1]]])
        pairs = np.array(np.divmod(codes, colors)).T
        losses, _ = self._merge_costs(sums.take(pairs, axis=0))
        losses[pairs[:, 1] < len(self.terms.fixed)] = np.inf  # A merge frees the later of the two.
        order = losses.argsort(kind="stable")[: 2 * colors]
        self.pairs, self.losses = pairs[order], losses[order]
        self.merged = self.centers_for(cluster_means(sums.take(self.pairs.T, axis=0).sum(axis=0)))

    def _rank_splits(self, labels: AnyLabels, rng: np.random.Generator) -> None:
        """Halve each cluster across its last split's axis, which thus turns towards the best one."""
        colors = len(self.means)
        axes = self.axes / (lengths(self.axes)[:, None] + 1e-9) + rng.normal(0, AXIS_NOISE, self.axes.shape)
        offsets = self.points - self.means.take(labels, axis=0)
        sides = np.einsum("nd,nd->n", offsets, axes.take(labels, axis=0)) > 0
        halves = tally(2 * labels + sides, self.cells, 2 * colors).reshape(colors, 2, -1)
        gains, self.halves = self._merge_costs(halves)
        self.axes = self.halves[:, 1] - self.halves[:, 0]
        self.splits = (-gains).argsort(kind="stable")
        self.gains = gains[self.splits] * self.stride
