import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone, is_clusterer
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests import reference
from vividq import ColorKMeans

COLORS = reference.picture(0, 40).reshape(-1, 3)
REAL = (COLORS + np.random.default_rng(0).random(COLORS.shape)) / 256
SAMPLES = {
    "bytes": COLORS,
    "0 to 1": COLORS / 255,
    "real": REAL,
    "float32": REAL.astype(np.float32),
    "within one 8-bit step": 0.5 + REAL / 300,
    "with an outlier": np.vstack([REAL / 300, [1, 1, 1]]),
}


def distances(points, centers):
    return np.linalg.norm(np.asarray(points, float)[:, None] - centers, axis=2)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_fit_is_a_local_optimum_and_as_good_as_kmeans(name):
    points = SAMPLES[name]
    model = ColorKMeans(8).fit(points)
    apart = distances(points, model.cluster_centers_)
    assert np.array_equal(model.labels_, apart.argmin(axis=1))
    assert np.array_equal(model.predict(points), model.labels_)
    assert model.transform(points) == pytest.approx(apart)
    assert model.inertia_ == -model.score(points) == pytest.approx((apart.min(axis=1) ** 2).sum())
    means = [points[model.labels_ == label].mean(axis=0) for label in range(8)]
    assert model.cluster_centers_ == pytest.approx(np.array(means), abs=0.02 * apart.min(axis=1).mean())
    theirs = [KMeans(8, random_state=seed).fit(points.astype(float)).inertia_ for seed in range(5)]
    assert model.inertia_ <= np.median(theirs)


@pytest.mark.parametrize("distinct", [1, 3, 8])
def test_few_colors_are_kept_exactly(distinct):
    points = np.tile(np.vstack([REAL[:1], REAL[:1] + 1e-5, REAL[2:8]])[:distinct], (9, 1))
    model = ColorKMeans(8).fit(points)
    assert model.cluster_centers_.shape == (8, 3)
    assert model.cluster_centers_[model.labels_] == pytest.approx(points, abs=1e-12)
    assert model.n_iter_ < 20


def test_weights_count_as_repeats():
    weights = np.where(COLORS[:, 0] > 128, 9, np.arange(len(COLORS)) % 2)
    weighted, repeated = (
        ColorKMeans().fit(COLORS, sample_weight=weights),
        ColorKMeans().fit(COLORS.repeat(weights, 0)),
    )
    assert weighted.inertia_ == pytest.approx(repeated.inertia_, rel=0.01)
    assert weighted.inertia_ == -weighted.score(COLORS, sample_weight=weights)
    assert weighted.inertia_ < -0.9 * ColorKMeans().fit(COLORS).score(COLORS, sample_weight=weights)


def test_it_is_cloned_and_pickled():
    model = ColorKMeans(5, effort="fast", random_state=3).fit(REAL)
    assert is_clusterer(model)
    assert repr(clone(model)) == "ColorKMeans(n_clusters=5, effort='fast', random_state=3)"
    assert np.array_equal(clone(model).fit_predict(REAL), model.labels_)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(REAL), model.labels_)
    with pytest.raises(NotFittedError):
        clone(model).predict(REAL)


def test_it_works_in_pipelines_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), ColorKMeans(random_state=np.random.RandomState(0)))
    search = GridSearchCV(pipeline, {"colorkmeans__n_clusters": [2, 6]}, cv=2, error_score="raise").fit(
        COLORS
    )
    assert set(search.predict(COLORS)) == set(range(6))
    assert make_pipeline(ColorKMeans(4), StandardScaler()).fit(COLORS).transform(COLORS[:9]).shape == (9, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ColorKMeans().fit(COLORS.reshape(40, 40, 3)), r"reshape\(-1, 3\)"),
        (lambda: ColorKMeans().fit(REAL * np.nan), "NaN"),
        (lambda: ColorKMeans().fit(COLORS.astype(str)), "real numbers"),
        (lambda: ColorKMeans().fit(COLORS[:7]), "number of samples, 7"),
        (lambda: ColorKMeans(0).fit(COLORS), "n_clusters"),
        (lambda: ColorKMeans(effort="slow").fit(COLORS), "effort"),
        (lambda: ColorKMeans(random_state=-1).fit(COLORS), "random_state"),
        (lambda: ColorKMeans().fit(COLORS, sample_weight=[1, 2]), "sample_weight"),
        (lambda: ColorKMeans().fit(COLORS, sample_weight=0), "sample_weight"),
        (lambda: ColorKMeans().set_params(n_init=3), "n_init"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_it_does_not_import_scikit_learn():
    code = "import sys, vividq; vividq.ColorKMeans(1).fit([[1, 2, 3]]); sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
def test_results_have_the_types_of_kmeans(dtype):
    points = COLORS.astype(dtype)
    ours, theirs = ColorKMeans(3).fit(points), KMeans(3).fit(points)
    assert ours.cluster_centers_.dtype == theirs.cluster_centers_.dtype
    assert ours.transform(points).dtype == theirs.transform(points).dtype


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_pipeline_gives_a_data_frame_with_named_columns(library):
    frames = pytest.importorskip(library)
    table = frames.DataFrame(dict(zip("rgb", REAL.T, strict=True)))
    pipeline = clone(make_pipeline(StandardScaler(), ColorKMeans(2)).set_output(transform=library))
    distances = pipeline.fit_transform(table)
    assert isinstance(distances, frames.DataFrame)
    assert (
        list(distances.columns) == list(pipeline.get_feature_names_out()) == ["colorkmeans0", "colorkmeans1"]
    )
    assert list(pipeline[-1].feature_names_in_) == ["r", "g", "b"]
    with pytest.raises(ValueError, match="feature names"):
        pipeline[-1].predict(table[["b", "g", "r"]])
    with config_context(transform_output=library):
        assert isinstance(ColorKMeans(2).fit_transform(REAL), frames.DataFrame)


def test_weights_are_routed_where_they_are_requested():
    weights = (COLORS[:, 0] > 128).astype(float)
    with config_context(enable_metadata_routing=True):
        model = ColorKMeans(4).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search = GridSearchCV(
            make_pipeline(model), {"colorkmeans__effort": ["normal"]}, cv=2, error_score="raise"
        )
        search.fit(COLORS, sample_weight=weights)
        with pytest.raises(ValueError, match="not explicitly set"):
            make_pipeline(ColorKMeans(4)).fit(COLORS, sample_weight=weights)
    assert search.best_estimator_[0].inertia_ == ColorKMeans(4).fit(COLORS, sample_weight=weights).inertia_
