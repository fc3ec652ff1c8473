"""A mask: how much each pixel of a picture matters."""

import numpy as np
from PIL import Image

from vividq.io_utils.pictures.pixels import ImageLike, as_pixels
from vividq.objective.arrays import Mask


def read_mask(mask: ImageLike) -> Mask:
    """Return H×W weights from 0 to 1, given booleans, numbers on any scale, or a picture.

    In a picture, what is bright and opaque matters; or what is opaque, if all of that is black.
    """
    is_array = hasattr(mask, "__array__") and not isinstance(mask, Image.Image)
    if is_array and (values := np.atleast_3d(np.asarray(mask))).shape[2:] == (1,):
        if values.dtype.kind not in "buif" or not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError("mask must hold booleans, or finite weights that are not negative")
        weights = values[..., 0]
    else:
        pixels = as_pixels(mask, "mask")
        weights = np.asarray(Image.fromarray(pixels).convert("L"), np.float32)
        if pixels.shape[2] == 4:
            weights = pixels[..., 3] * (weights if weights.any() else 1)
    if not weights.any():
        raise ValueError("mask is 0 everywhere, so no pixel would matter")
    return np.asarray(weights / weights.max().astype(np.result_type(weights, np.float32)), np.float32)


def as_weights(mask: ImageLike, shape: tuple[int, ...]) -> Mask:
    """Return the weights of a mask for a picture of this shape."""
    return fitting(read_mask(mask), shape)


def fitting(weights: Mask, shape: tuple[int, ...]) -> Mask:
    """Return weights, if they are the size of a picture of this shape."""
    if weights.shape != shape[:2]:
        sizes = ["×".join(map(str, sides[::-1])) for sides in (weights.shape, shape[:2])]
        raise ValueError(f"mask must be the picture's size, {sizes[1]} pixels, not {sizes[0]}")
    return weights
