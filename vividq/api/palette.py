"""`palette` and `shared_palette`: one set of colours for many pictures."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vividq.api.quantize import quantize
from vividq.io_utils.read.clips import Clip, as_clip
from vividq.io_utils.read.pictures import ImageLike
from vividq.objective.terms import Array
from vividq.pool import Pool
from vividq.settings import Count


@dataclass(frozen=True, eq=False)
class Palette:
    """Colours, the share of the pixels that each stands for, and why their search stopped."""

    colors: Array
    shares: Array
    stop_reason: str = "finished"


def palette(images: Iterable[ImageLike | Clip], colors: Count = 8, **options: Any) -> Palette:  # noqa: ANN401
    """Return the main colours of pictures, largest share first, with the options of `quantize`."""
    frames = (frame for image in images for frame in as_clip(image).in_srgb().hardened().frames)
    pool = Pool(frame if frame.shape[2] == 3 else frame[frame[..., 3] > 0] for frame in frames)
    found = _of_pool(pool, colors, options)
    order = np.argsort(-found.shares, kind="stable")
    return Palette(found.colors[order], found.shares[order], found.stop_reason)


def shared_palette(images: Iterable[ImageLike | Clip], colors: Count = 256, **options: Any) -> Palette:  # noqa: ANN401
    """Return the palette that `quantize` would find for all the pictures together, for `remap`."""
    return _of_pool(
        Pool(frame for image in images for frame in as_clip(image).in_srgb().frames), colors, options
    )


def _of_pool(pool: Pool, colors: Count, options: dict[str, Any]) -> Palette:
    if not pool.size:
        raise ValueError("there is no picture with a pixel that is less than half transparent")
    found = quantize(pool.picture(), colors, **options)
    counts = np.bincount(found.labels.ravel()[: pool.size], minlength=len(found.palette))
    return Palette(found.palette, counts / pool.size, found.stop_reason)
