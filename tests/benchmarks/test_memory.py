"""Peak memory beyond the picture itself, in bytes a pixel."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image

import vividq
from vividq.io_utils.inputs import sample_folder

JOBS = {
    "plain": vividq.quantize,
    "soft alpha": vividq.quantize,
    "soft alpha, oklab, dithered": lambda picture: vividq.quantize(
        picture, space="oklab", dither="floyd-steinberg"
    ),
    "bands": vividq.bands,
    "pie of two": lambda picture: vividq.bands(picture, 2, layout="pie"),
}


@pytest.mark.parametrize("size", [(1264, 948), (4000, 3000)])
@pytest.mark.parametrize("job", JOBS)
def test_memory(job, size):
    picture = np.asarray(Image.open(sample_folder() / "lake.jpg").resize(size))
    picture = (
        (picture + np.random.default_rng(0).integers(-4, 5, picture.shape, np.int16))
        .clip(0, 255)
        .astype(np.uint8)
    )
    if "alpha" in job:
        rows, columns = np.ogrid[: size[1], : size[0]]
        picture = np.dstack(
            [picture, (128 + 140 * np.sin(rows / 90 + columns / 70)).clip(0, 255).astype(np.uint8)]
        )
    JOBS[job](picture[:64, :64])
    tracemalloc.start()
    JOBS[job](picture)
    peak = tracemalloc.get_traced_memory()[1] / (size[0] * size[1])
    tracemalloc.stop()
    print(f"\n{job}, {size[0] * size[1] / 1e6:.1f} megapixels: {peak:.1f} bytes a pixel")
    assert peak < 25
