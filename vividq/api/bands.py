"""A picture's own pixels, rearranged into a painter's palette."""

import numpy as np

from vividq.api.quantize import quantize
from vividq.arguments import one_of
from vividq.io_utils.read.pictures import ImageLike, as_pixels
from vividq.objective.terms import Array
from vividq.settings import Count

LAYOUTS = ("bands", "pie")
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def bands(
    image: ImageLike,
    colors: Count = 10,
    *,
    layout: str = "bands",
    space: str = "rgb",
    seed: int = 0,
    backend: str = "auto",
) -> Array:
    """Sort a picture's pixels by cluster, the largest first. No pixel is lost, made or changed.

    Parameters
    ----------
    image : numpy.ndarray, PIL.Image.Image or path
    colors : int or "auto"
        The number of clusters.
    layout : {"bands", "pie"}
        Upright bands from the left, lightest at the top; or slices clockwise from the top, lightest inside.
    space, seed, backend
        As for `quantize`.

    Returns
    -------
    numpy.ndarray
        Of the picture's size, with the pixels that `load` gives: RGB, or RGBA with no colour under alpha 0.

    Examples
    --------
    ``PIL.Image.fromarray(bands("villa.jpg", 15)).show()``
    """
    one_of("layout", layout, LAYOUTS)
    pixels = as_pixels(image)
    labels = quantize(pixels, colors, space=space, seed=seed, backend=backend).labels.ravel()
    flat, counts = pixels.reshape(len(labels), -1), np.bincount(labels)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(counts)[:-1])
    places, depths = _places(pixels.shape[0], pixels.shape[1], layout)
    arranged, start = np.empty_like(flat), 0
    for cluster in sorted(filter(len, members), key=len, reverse=True):
        band = places[start : start + len(cluster)]
        band = band[np.argsort(depths[band], kind="stable")]
        arranged[band] = _shaded(flat[cluster], depths[band])
        start += len(cluster)
    return arranged.reshape(pixels.shape)


def _places(height: int, width: int, layout: str) -> tuple[Array, Array]:
    """Return the pixels' indices in the order that clusters fill them, and each pixel's row or ring."""
    if layout == "bands":
        return np.arange(height * width).reshape(height, width).T.ravel(), np.arange(
            height, dtype=np.int32
        ).repeat(width)
    up = (height - 1) / 2 - np.arange(height, dtype=np.float32)[:, None]
    right = np.arange(width, dtype=np.float32) - (width - 1) / 2
    turns = np.arctan2(right, up) % (2 * np.pi)
    return np.argsort(turns.ravel(), kind="stable"), np.hypot(right, up).astype(np.int32).ravel()


def _shaded(colors: Array, depths: Array) -> Array:
    """Order a cluster's colours from light to dark, and at each depth along their main change of hue."""
    lightness = colors[:, :3] @ LUMA
    order = np.argsort(-lightness, kind="stable")
    tints = colors[order].astype(np.float32)
    tints[:, :3] -= lightness[order, None]
    tints -= tints.mean(axis=0, dtype=np.float64)
    hues = tints @ np.linalg.eigh(tints.T @ tints)[1][:, -1]
    shaded: Array = colors[order[np.lexsort((hues, depths))]]
    return shaded
