"""Plain MSE beside other quantisers, in error and in CPU time on one thread."""

from functools import partial

import numpy as np
import pytest
from PIL import Image
from sklearn.cluster import KMeans

import vividq
from tests import reference
from tests.benchmarks import peers

BEST_PEER = {16: 390.4, 37: 194.0, 256: 45.23}
BEST_KNOWN = {16: 389.78, 37: 193.55, 256: 44.70}


def ours(image, colors, effort):
    return vividq.quantize(image, colors, effort=effort, threads=1).image


@pytest.fixture
def measure(race, plotted):
    """Race the named quantisers, and return each one's errors by picture and its mean time."""

    def measure(images, colors, names, turns, plot):
        vividq.warm_up("numba")
        known = peers.BY_NAME | {effort: partial(ours, effort=effort) for effort in vividq.EFFORTS}
        outputs, seconds = race([partial(known[name], colors=colors) for name in names], images, turns)
        errors = np.array(
            [
                [reference.score(*pair, reference.MSE) for pair in zip(images.values(), each, strict=True)]
                for each in outputs
            ]
        )
        if plot:
            plotted.update(
                {(colors, name): (e.mean(), s) for name, e, s in zip(names, errors, seconds, strict=True)}
            )
        return dict(zip(names, errors, strict=True)), dict(zip(names, seconds, strict=True))

    return measure


@pytest.mark.parametrize("colors", [16, 37, 256])
@pytest.mark.parametrize("pictures", ["validation", "photographs"])
def test_fast_and_normal(request, measure, check, pictures, colors):
    names, label = ["fast", "faiss", "normal", "libimagequant"], f"MSE, K={colors}, {pictures}"
    errors, seconds = measure(request.getfixturevalue(pictures), colors, names, 3, pictures == "validation")
    check(f"{label}, fast: error beside faiss's", errors["fast"].mean(), errors["faiss"].mean())
    check(f"{label}, fast: time / faiss", seconds["fast"] / seconds["faiss"], 0.5)
    check(f"{label}, normal: time / libimagequant", seconds["normal"] / seconds["libimagequant"], 1)
    if pictures == "validation":
        check(f"{label}, normal: error", errors["normal"].mean(), BEST_PEER[colors])


@pytest.mark.parametrize("colors", [16, 37, 256])
def test_normal_beside_kmeans_on_photographs(photographs, measure, check, colors):
    errors, _ = measure(photographs, colors, ["normal", "scikit-learn"], 1, plot=False)
    check(
        f"MSE, K={colors}, photographs, normal: worst error / KMeans",
        max(errors["normal"] / errors["scikit-learn"]),
        1,
    )


def test_thumbnails_beside_kmeans(validation, photographs, measure, race, check):
    small = {
        name: np.array(Image.fromarray(image).resize((96, 96)))
        for name, image in (validation | photographs).items()
    }
    errors, seconds = measure(small, 16, ["normal", "scikit-learn"], 9, plot=False)
    ratios = errors["normal"] / errors["scikit-learn"]
    check(f"96×96, K=16, normal: mean error / KMeans (worst {max(ratios):.3f})", ratios.mean(), 1)
    check("96×96, K=16, normal: time / KMeans", seconds["normal"] / seconds["scikit-learn"], 0.5)
    kinds = vividq.ColorKMeans, KMeans
    fits = [
        lambda image, kind=kind: kind(16, random_state=0).fit(image.reshape(-1, 3) / 255).inertia_
        for kind in kinds
    ]
    inertias, seconds = race(fits, small, 9)
    check("96×96, K=16, ColorKMeans: mean inertia / KMeans", np.divide(*inertias).mean(), 1)
    check("96×96, K=16, ColorKMeans: time / KMeans", seconds[0] / seconds[1], 1)


@pytest.mark.parametrize("colors", [16, 37, 256])
def test_best(validation, measure, check, colors):
    errors, seconds = measure(validation, colors, ["best", "scikit-learn", "Pillow"], 1, plot=True)
    check(f"MSE, K={colors}, validation, best: error", errors["best"].mean(), BEST_KNOWN[colors])
    check(f"MSE, K={colors}, validation, best: seconds", seconds["best"], 10)


@pytest.mark.parametrize(("colors", "objective"), [(37, "vivid"), (16, "mse"), (37, "mse"), (256, "mse")])
def test_two_threads(validation, check, colors, objective):
    seconds = np.zeros(2)
    for image in list(validation.values())[:2]:
        one, two = (
            vividq.quantize(image, colors, objective=objective, effort="best", backend="numba", threads=n)
            for n in (1, 2)
        )
        assert np.array_equal(one.image, two.image)
        seconds += one.seconds, two.seconds
    check(f"{objective}, K={colors}, best: speed-up on two threads", seconds[0] / seconds[1], at_least=1.5)
