"""The targets of `elbow` and of vector quantisation, beside scikit-learn."""

from functools import partial

import numpy as np
import pytest
import skimage

import vividq
from tests import reference
from tests.benchmarks import peers

GREY_COFFEE = np.rint(skimage.color.rgb2gray(skimage.data.coffee()) * 255).astype(np.uint8)


@pytest.mark.parametrize("name", ["eval_image_2.jpg", "kodim23.png", "coffee", "chelsea"])
def test_elbow(validation, photographs, race, check, name):
    image = (validation | photographs)[name]

    def kmeans(image):
        return [
            ((peers.sklearn_kmeans(image, k, starts=3) - image.astype(int)) ** 2).sum() for k in range(2, 21)
        ]

    vividq.warm_up("numba")
    ((ours,), (theirs,)), (own, peer) = race(
        [partial(vividq.elbow, threads=1), kmeans], {name: image}, turns=1
    )
    check(f"elbow, {name}: worst error / KMeans", max(np.divide(ours.errors, theirs)), 1)
    check(f"elbow, {name}: {own:.2f} s / KMeans", own / peer, 1 / 20)


def test_vector_quantisation(race, check):
    four = vividq.vq_encode(GREY_COFFEE, 4)
    check("vq, K=4: bits a pixel", four.bits_per_pixel, 0.5)
    check(
        "vq, K=4: MSE",
        reference.score(GREY_COFFEE[..., None], vividq.vq_decode(four.data)[..., None], reference.MSE),
        379.11,
    )

    def kmeans(grey):
        return peers.sklearn_kmeans(
            grey.reshape(200, 2, 300, 2).swapaxes(1, 2).reshape(-1, 4), 200, starts=10
        )

    ours = partial(vividq.vq_encode, codewords=200, threads=1)
    ((encoded,), _), (own, peer) = race([ours, kmeans], {"coffee": GREY_COFFEE}, turns=1)
    check("vq, K=200: MSE", encoded.mse, 27.84)
    check(f"vq, K=200: {own:.2f} s / KMeans", own / peer, 0.1)
