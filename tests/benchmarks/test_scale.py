"""Time and memory on a large picture."""

import numpy as np
from PIL import Image

import vividq
from tests.benchmarks.test_batches import measure


def enlarged(image, width, height):
    """Enlarge a picture and add a camera's grain, which gives it millions of colours."""
    grain = np.random.default_rng(0).integers(-6, 7, (height, width, 3), np.int16)
    return (np.array(Image.fromarray(image).resize((width, height))) + grain).clip(0, 255).astype(np.uint8)


def test_a_large_photograph(validation, tmp_path, check):
    small, large = (enlarged(validation["eval_image_2.jpg"], *size) for size in [(1897, 1265), (6000, 4000)])
    seconds = [vividq.quantize(image, 256, threads=1).seconds for image in (small, large)]
    check(f"24 megapixels ({seconds[1]:.1f} s) / 2.4 megapixels", seconds[1] / seconds[0], 12)
    Image.fromarray(large).save(tmp_path / "in.png", compress_level=1)
    _, peak = measure("quantize", tmp_path / "in.png", "-k", 256, "-o", tmp_path / "out.png")
    check("24 megapixels: the command's peak in MB", peak * 1024 / 1e6, 800)
