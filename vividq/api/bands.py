"""A picture's own pixels, rearranged into a painter's palette."""

from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from vividq.api.quantize import quantize
from vividq.arguments import one_of
from vividq.io_utils.pictures.pixels import ImageLike, as_pixels
from vividq.objective.arrays import Floats, Integers, Pixels
from vividq.settings import BackendName, Count, SpaceName

Layout = Literal["bands", "pie"]
LAYOUTS: tuple[Layout, ...] = get_args(Layout)
LUMA = np.array([299, 587, 114])
CHUNK = 2**15  # Pixels worked on at once.


def bands(
    image: ImageLike,
    colors: Count = 10,
    *,
    layout: Layout = "bands",
    space: SpaceName = "rgb",
    seed: int = 0,
    backend: BackendName = "auto",
) -> Pixels:
    """Sort a picture's pixels by cluster, the largest first. No pixel is lost, made or changed.

    Parameters
    ----------
    image : array, Pillow image or file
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
    ranks, layout_of = np.argsort(-counts, kind="stable").argsort(), partial(_position, pixels.shape, layout)
    # Pixels go by cluster, and from light to dark. Places go across or round, and in a cluster by depth.
    sources = _ordered(range(len(flat)), lambda at: ranks[labels[at]] << 18 | (255 - flat[at, :3]) @ LUMA)
    places = _ordered(range(len(flat)), lambda at: layout_of(at)[0])
    arranged, start = np.empty_like(flat), 0
    for count in np.sort(counts[counts > 0])[::-1]:
        cluster, band = sources[start : start + count], places[start : start + count]
        band = _ordered(band, lambda at: layout_of(at)[1])
        hue = _main_tint(flat[cluster[:: count // CHUNK + 1]])
        at = 0
        while at < count:  # Some whole rows or rings at a time.
            depths = layout_of(band[at : at + CHUNK])[1]
            end = at + (len(depths) if at + CHUNK >= count else depths.searchsorted(depths[-1]) or CHUNK)
            shades = flat[cluster[at:end]]
            arranged[band[at:end]] = shades[np.lexsort([_tints(shades) @ hue, depths[: end - at]])]
            at = end
        start += count
    return arranged.reshape(pixels.shape)


def _ordered(
    indices: range | NDArray[np.integer], key: Callable[[NDArray[np.integer]], Integers]
) -> NDArray[np.int32]:
    """Return pixels' indices in the order of their 32-bit keys, which are made a few at a time."""
    pairs = np.empty(len(indices), np.int64)
    for start in range(0, len(indices), CHUNK):
        part = indices[start : start + CHUNK]
        some = np.arange(part.start, part.stop) if isinstance(part, range) else part
        pairs[start : start + CHUNK] = key(some) << 31 | some
    pairs.sort()
    pairs &= 2**31 - 1
    return pairs.astype(np.int32)


def _position(
    shape: tuple[int, ...], layout: Layout, indices: NDArray[np.integer]
) -> tuple[Integers, Integers]:
    """Return how far across or round the pixels at flat `indices` lie, and each one's row or ring."""
    rows, columns = np.divmod(indices.astype(np.int64), shape[1])
    if layout == "bands":
        return columns, rows
    up, right = (shape[0] - 1) / 2 - rows, columns - (shape[1] - 1) / 2
    turns = np.arctan2(right, up) / (2 * np.pi) % 1
    return (turns * 2**31).astype(np.int64), np.hypot(right, up).astype(np.int64)


def _tints(colors: Pixels) -> Floats:
    tints = colors.astype(float)
    tints[:, :3] -= colors[:, :3] @ LUMA[:, None] / LUMA.sum()
    return tints


def _main_tint(colors: Pixels) -> Floats:
    """Return the direction of a cluster's main change of hue."""
    tints = _tints(colors)
    tints -= tints.mean(axis=0)
    direction: Floats = np.linalg.eigh(tints.T @ tints)[1][:, -1]
    return direction
