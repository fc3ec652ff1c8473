"""`ColorKMeans`: the palette search behind scikit-learn's estimator interface, without importing it."""

import sys
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vividq.arguments import MAX_COLORS, ArgumentError, one_of, whole_number
from vividq.heuristics.palette.efforts import Effort
from vividq.heuristics.palette.real_kmeans import fit_centers, nearest_centers
from vividq.objective.arrays import Floats
from vividq.settings import Settings

PARAMETERS = ("n_clusters", "effort", "random_state")
MAX_VALUE = 1e100  # Sums of squares of larger values could overflow.


class ColorKMeans:
    """K-means for N×3 colours on any scale, such as 0 to 1 or 0 to 255, in place of scikit-learn's `KMeans`.

    Parameters
    ----------
    n_clusters : int
        From 1 to 4,096.
    effort : {"fast", "normal", "best"}
        As for `solve`. It takes the place of ``n_init``, ``max_iter`` and ``tol``.
    random_state : int, numpy.random.RandomState or numpy.random.Generator, optional
        By default the seed is 0, so that a fit can be repeated.

    Attributes
    ----------
    cluster_centers_ : numpy.ndarray
        K×3 real-valued centres, on the input's scale. Some repeat if there are fewer distinct colours.
    labels_ : numpy.ndarray
        Each sample's nearest centre.
    inertia_ : float
        The weighted sum of squared distances to those centres.

    Examples
    --------
    ``ColorKMeans(16).fit(image.reshape(-1, 3)).cluster_centers_``
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        effort: Effort = "normal",
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
    ) -> None:
        self.n_clusters, self.effort, self.random_state = n_clusters, effort, random_state

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres, and return the estimator. `y` is ignored."""
        points, seed = _points(X), self.random_state
        weights = _weights(sample_weight, len(points))
        size = whole_number("n_clusters", self.n_clusters, 1, MAX_COLORS)
        if size > len(points):
            raise ArgumentError("n_clusters", f"at most the number of samples, {len(points)}", size)
        if isinstance(seed, np.random.RandomState | np.random.Generator):
            seed = int.from_bytes(seed.bytes(8))
        settings = Settings(effort=self.effort, seed=whole_number("random_state", seed or 0, 0))
        self.cluster_centers_, self.labels_, self.inertia_, self.n_iter_ = fit_centers(
            points, weights, size, settings.effort, settings.engine()
        )
        self.n_features_in_ = 3
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """Return the index of each sample's nearest centre."""
        return nearest_centers(_points(X), self._centers())[0]

    def transform(self, X: ArrayLike) -> Floats:
        """Return the N×K distances from the samples to the centres."""
        points = _points(X)
        return np.column_stack([np.linalg.norm(points - center, axis=1) for center in self._centers()])

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the negative of the samples' inertia, so that higher is better."""
        _, errors = nearest_centers(_points(X), self._centers())
        return -float(errors @ _weights(sample_weight, len(errors)))

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Find the centres, and return `labels_`."""
        return self.fit(X, y, sample_weight).labels_

    def fit_transform(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Floats:
        """Find the centres, and return the samples' distances to them."""
        return self.fit(X, y, sample_weight).transform(X)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the constructor's arguments."""
        return {name: getattr(self, name) for name in PARAMETERS}

    def set_params(self, **params: object) -> Self:
        """Change some of the constructor's arguments, and return the estimator."""
        for name, value in params.items():
            setattr(self, one_of("a parameter", name, PARAMETERS), value)
        return self

    def __sklearn_tags__(self) -> object:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags("clusterer", TargetTags(required=False), TransformerTags())

    def __repr__(self) -> str:
        return f"ColorKMeans({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"

    def _centers(self) -> Floats:
        if not hasattr(self, "cluster_centers_"):
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", ValueError)
            raise error("this ColorKMeans is not fitted yet; call fit first")
        return self.cluster_centers_


def _points(samples: ArrayLike) -> Floats:
    points = np.asarray(samples)
    if points.shape[1:] != (3,) or not len(points):
        raise ArgumentError("X's shape", "(N, 3), which a picture gets from reshape(-1, 3)", points.shape)
    if points.dtype.kind not in "biufO" or not np.abs(points := points.astype(float)).max() <= MAX_VALUE:
        raise ValueError(f"X must hold real numbers of up to {MAX_VALUE:g}, with no NaN or infinity")
    return points


def _weights(sample_weight: ArrayLike | None, count: int) -> Floats:
    weights = np.asarray(1 if sample_weight is None else sample_weight, float)
    if weights.shape not in ((), (count,)) or weights.min() < 0 or not 0 < weights.max() <= MAX_VALUE:
        raise ArgumentError(
            "sample_weight", f"{count} finite numbers of at least 0, not all 0", sample_weight
        )
    return np.full(count, weights)
