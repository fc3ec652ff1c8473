"""Slow, obvious versions of what the solver computes. They share no code with it."""

import itertools
import json
from pathlib import Path

import numpy as np
from PIL import Image

CONTEST = (2, 21, 42)
MSE = (1, 0, 0)
ROOT = Path(__file__).parents[1]
BEST_KNOWN = json.loads((ROOT / "data" / "best_known.json").read_text())


def contest_pixels(path):
    """Load a picture as the grader does."""
    with Image.open(path) as image:
        return np.array(image.convert("RGB").resize((512, 512)))


def costs(colors):
    colors = np.asarray(colors, float)
    corners = itertools.product((0, 255), repeat=colors.shape[-1])
    return np.min([np.linalg.norm(colors - corner, axis=-1) for corner in corners], axis=0)


def score(original, painted, weights=CONTEST):
    mse = np.mean((np.asarray(original, float) - np.asarray(painted, float)) ** 2)
    each = costs(painted)
    return weights[0] * mse + weights[1] * each.max() + weights[2] * each.mean()


def prices(points, centers, weights=CONTEST):
    """What each point would add to the score at each centre, apart from the cap."""
    errors = (np.asarray(points, float)[:, None] - np.asarray(centers, float)) ** 2
    return weights[0] * errors.mean(axis=2) + (weights[2] * costs(centers) if weights[2] else 0)


def count_colors(image):
    return len(np.unique(image.reshape(-1, image.shape[-1]), axis=0))


def blobs(seed, pixels=1500, dims=3):
    """A flat picture of overlapping clouds of colour."""
    rng = np.random.default_rng(seed)
    middles = rng.uniform(0, 255, (rng.integers(1, 12), dims))
    cloud = middles[rng.integers(len(middles), size=pixels)] + rng.normal(
        0, rng.uniform(2, 40), (pixels, dims)
    )
    return cloud.clip(0, 255).astype(np.uint8)


def picture(seed, side=64):
    """A square of smooth colour with some grain."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:side, :side, :1][:2] / side
    waves = sum(np.sin(x * a + y * b + c) for a, b, c in rng.uniform(-9, 9, (3, 3, 3)))
    return (128 + 60 * waves + rng.normal(0, 5, waves.shape)).clip(0, 255).astype(np.uint8)


def perceptual(colors, space):
    """Oklab or CIELAB, from sRGB by way of CIE XYZ."""
    level = np.asarray(colors) / 255
    linear = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    xyz = linear @ np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]).T
    if space == "oklab":
        cones = (
            xyz @ np.array([[0.8189, 0.3619, -0.1289], [0.0330, 0.9293, 0.0361], [0.0482, 0.2644, 0.6339]]).T
        )
        mix = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])
        return np.cbrt(cones) @ mix.T
    xyz = xyz / (0.9505, 1, 1.089)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def save_picture(path, picture):
    """Save a palette and its labels as a result does."""
    from vividq import Result

    Result(picture.palette, picture.frames, None, "finished", "", 0, []).save(path)
