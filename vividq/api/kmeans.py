"""`ColorKMeans`: the palette search behind scikit-learn's estimator interface, without importing it."""

import sys
from collections.abc import Sequence
from copy import deepcopy
from importlib import import_module
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vividq.arguments import MAX_COLORS, ArgumentError, one_of, whole_number
from vividq.heuristics.palette.efforts import Effort
from vividq.heuristics.palette.real_kmeans import fit_centers, nearest_centers
from vividq.objective.arrays import Floats
from vividq.settings import Settings

PARAMETERS = ("n_clusters", "effort", "random_state")
OUTPUTS = ("default", "pandas", "polars")
UNCHANGED = "$UNCHANGED$"  # scikit-learn's default for a request.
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
        self._sklearn_output_config: dict[str, str] = {}  # The name by which scikit-learn reads it.
        self._requests: dict[str, bool | str | None] = {"fit": None, "score": None}  # For `sample_weight`.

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
        centers, self.labels_, self.inertia_, self.n_iter_ = fit_centers(
            points, weights, size, settings.effort, settings.engine()
        )
        self.cluster_centers_, self.n_features_in_ = centers.astype(_float_type(X)), 3
        if self.cluster_centers_.dtype != centers.dtype:
            self.labels_, errors = nearest_centers(points, self._centers())
            self.inertia_ = float(errors @ weights)
        vars(self).pop("feature_names_in_", None)
        if (names := _column_names(X)) is not None:
            self.feature_names_in_ = names
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """Return the index of each sample's nearest centre."""
        return nearest_centers(self._known(X), self._centers())[0]

    def transform(self, X: ArrayLike) -> Any:  # noqa: ANN401
        """Return the N×K distances from the samples to the centres, as an array or as `set_output` says."""
        points, names = self._known(X), self.get_feature_names_out()
        distances = np.column_stack([np.linalg.norm(points - center, axis=1) for center in self._centers()])
        distances = distances.astype(_float_type(X), copy=False)
        usual = sys.modules["sklearn"].get_config()["transform_output"] if "sklearn" in sys.modules else None
        match self._sklearn_output_config.get("transform", usual):
            case "pandas":
                index = X.index if hasattr(X, "iloc") and hasattr(X, "index") else None
                return import_module("pandas").DataFrame(distances, index, names)
            case "polars":
                return import_module("polars").DataFrame(distances, names.tolist(), orient="row")
        return distances

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the negative of the samples' inertia, so that higher is better."""
        _, errors = nearest_centers(self._known(X), self._centers())
        return -float(errors @ _weights(sample_weight, len(errors)))

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Find the centres, and return `labels_`."""
        return self.fit(X, y, sample_weight).labels_

    def fit_transform(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Any:  # noqa: ANN401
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

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[np.object_]:
        """Return the names of `transform`'s columns: ``colorkmeans0`` and so on."""
        count = len(self._centers())
        if input_features is not None:
            self._check_names("input_features", input_features)
        return np.array([f"{type(self).__name__.lower()}{n}" for n in range(count)], object)

    def set_output(self, *, transform: Literal["default", "pandas", "polars"] | None = None) -> Self:
        """Choose what `transform` returns, and return the estimator."""
        if transform is not None:
            self._sklearn_output_config["transform"] = one_of("transform", transform, OUTPUTS)
        return self

    def set_fit_request(self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Say whether scikit-learn's metadata routing is to pass weights to `fit`, or under which name."""
        self._requests |= {} if sample_weight == UNCHANGED else {"fit": sample_weight}
        return self

    def set_score_request(self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Say the same for `score`."""
        self._requests |= {} if sample_weight == UNCHANGED else {"score": sample_weight}
        return self

    def get_metadata_routing(self) -> object:
        """Return those requests as scikit-learn's `MetadataRequest`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method, alias in self._requests.items():
            getattr(routing, method).add_request(param="sample_weight", alias=alias)
        return routing

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(vars(ColorKMeans()) | state)  # An older pickle lacks the newer attributes.

    def __sklearn_clone__(self) -> Self:
        clone = type(self).__new__(type(self))
        vars(clone).update(deepcopy({name: value for name, value in vars(self).items() if name[-1] != "_"}))
        return clone

    def __sklearn_tags__(self) -> object:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags("clusterer", TargetTags(required=False), TransformerTags(["float64", "float32"]))

    def __repr__(self) -> str:
        return f"ColorKMeans({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"

    def _centers(self) -> Floats:
        if not hasattr(self, "cluster_centers_"):
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", ValueError)
            raise error("this ColorKMeans is not fitted yet; call fit first")
        return self.cluster_centers_.astype(float)

    def _known(self, samples: ArrayLike) -> Floats:
        if (names := _column_names(samples)) is not None:
            self._check_names("X's feature names", names.tolist())
        return _points(samples)

    def _check_names(self, what: str, names: Sequence[str]) -> None:
        fitted = list(getattr(self, "feature_names_in_", names))
        if list(names) != fitted or len(names) != 3:
            raise ArgumentError(what, "the three that fit saw, in their order", list(names))


def _column_names(samples: ArrayLike) -> NDArray[np.object_] | None:
    names = list(getattr(samples, "columns", ()))
    return np.array(names, object) if names and all(isinstance(name, str) for name in names) else None


def _float_type(samples: ArrayLike) -> type[np.floating]:
    return np.float32 if np.asarray(samples).dtype == np.float32 else np.float64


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
