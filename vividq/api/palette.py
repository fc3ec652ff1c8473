"""`palette` and `shared_palette`: one set of colours for many pictures."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from vividq.api.quantize import quantize
from vividq.api.shared.pool import Pool
from vividq.arguments import path_of, rgba_colors
from vividq.heuristics.counting import count_colors
from vividq.heuristics.labeling.labeler import Labeler
from vividq.heuristics.swatches import find_accent, with_flat_colors
from vividq.io_utils.files import write_atomically
from vividq.io_utils.palettes.colors import hex_color
from vividq.io_utils.palettes.dominant import dominant_index
from vividq.io_utils.palettes.files import Swatches, palette_writer
from vividq.io_utils.pictures.clips import Clip, as_clip
from vividq.io_utils.pictures.masks import read_mask
from vividq.io_utils.pictures.pixels import ImageLike, harden
from vividq.objective.arrays import Colors, Floats, Labels, Pixels
from vividq.settings import Count, PaletteOptions, Settings, Watcher

MAX_ACCENTS = 6  # Each takes a search of its own.

Images = ImageLike | Clip | Iterable[ImageLike | Clip]


@dataclass(frozen=True, eq=False, repr=False)
class Palette:
    """Colours, for people or for `remap`. In Jupyter it shows itself as swatches.

    Attributes
    ----------
    colors : numpy.ndarray
        K×3 or K×4 of `uint8`.
    shares : numpy.ndarray
        The share of the pixels that each stands for, or under a mask of their weight.
    stop_reason : str
        As in a `Result`.
    """

    colors: Colors
    shares: Floats
    stop_reason: str = "finished"

    @property
    def hex(self) -> list[str]:
        """The colours as ``"#rrggbb"``, or ``"#rrggbbaa"`` where they are not opaque."""
        return list(map(hex_color, self.colors))

    @property
    def dominant(self) -> tuple[int, int, int]:
        """The colour whose hue covers the most, with its lighter and darker shades counted together."""
        red, green, blue = self.colors[dominant_index(self.swatches), :3].tolist()
        return red, green, blue

    @property
    def swatches(self) -> Swatches:
        """Each colour's levels, with its share."""
        return list(zip(map(tuple, self.colors.tolist()), self.shares.tolist(), strict=True))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the palette atomically, in the format that the suffix of `path` names."""
        write_atomically(file := path_of("path", path), palette_writer(file)(self.swatches))

    def __len__(self) -> int:
        return len(self.colors)

    def __repr__(self) -> str:
        return f"Palette({', '.join(map('{} {:.1%}'.format, self.hex, self.shares))})"

    def _repr_html_(self) -> str:
        swatches = "".join(
            f'<div><div style="width:6em;height:4em;outline:1px solid #8884;background:{code}"></div>'
            f"{code}<br>{share:.1%}</div>"
            for code, share in zip(self.hex, self.shares, strict=True)
        )
        return f'<div style="display:flex;flex-wrap:wrap;gap:.5em;font-family:monospace">{swatches}</div>'


def palette(
    images: Images,
    colors: Count = 8,
    *,
    accents: bool = False,
    mask: ImageLike | None = None,
    on_progress: Watcher | None = None,
    **options: Unpack[PaletteOptions],
) -> Palette:
    """Return the main colours of pictures, largest share first. A large flat colour is given exactly.

    Parameters
    ----------
    images : image, or an iterable of them
        Pixels with alpha below 128 are left out, and the rest count as opaque.
    colors : int or "auto"
        From 1 to 4,096. Pictures that have fewer give their own.
    accents : bool
        Whether small vivid patches get entries, each in a shade that it has. They take up to six, and
        fewer than half.
    mask : array or image, optional
        As for `quantize`. It must be the size of each picture.
    on_progress, **options
        Those of `quantize` that shape a palette, such as `fixed`, `bits`, `space`, `effort` and `seed`.

    Examples
    --------
    ``palette("toucan.jpg", 5, accents=True).hex``
    """
    pool = _pooled(map(harden, _frames(images)), mask, shown_only=True)
    picture, weights, settings = pool.picture(), pool.weights(), Settings(**options)
    found, first = (
        quantize(picture, colors, mask=weights, on_progress=on_progress, **options),
        len(settings.fixed),
    )
    backend, fixed = settings.engine().backend, rgba_colors("fixed", settings.fixed)
    counted = (
        picture.reshape(-1, 3)[: pool.size],
        backend,
        None if weights is None else weights[: pool.size, 0],
    )
    histogram = count_colors(*counted)
    if found.palette.shape[1] == 4 or any(settings.objective_weights[1:]):
        # These colours are not the picture's own, so none is a flat colour or an accent.
        return _with_shares(found.palette, found.labels, pool, found.stop_reason, by_share=True)
    size, options["fixed"] = len(found.palette), (held := list(fixed))
    room = min((size - first - 1) // 2, MAX_ACCENTS) if accents and len(histogram.keys) > size else 0
    for _ in range(room):
        # Judged against the colours that will be left beside it, so that it takes no other accent's place.
        others = quantize(picture, size - 1, mask=weights, **options)
        if (accent := find_accent(histogram, others.palette)) is None:
            break
        held.append(accent)
    if len(held) > first:
        found, first = quantize(picture, size, mask=weights, **options), len(held)
    if (space := settings.space_for(3)).is_coarse:  # A flat colour is then no entry's own.
        return _with_shares(found.palette, found.labels, pool, found.stop_reason, by_share=True)
    chosen = with_flat_colors(histogram, Labeler(backend, found.palette, space), first)
    labels = Labeler(backend, chosen, space).label(picture.reshape(-1, 3))
    return _with_shares(chosen, labels, pool, found.stop_reason, by_share=True)


def shared_palette(
    images: Images,
    colors: Count = 256,
    *,
    mask: ImageLike | None = None,
    on_progress: Watcher | None = None,
    **options: Unpack[PaletteOptions],
) -> Palette:
    """Return the palette that `quantize` would find for all the pictures together, transparency included.

    Examples
    --------
    ``remap("walk.png", shared_palette(["walk.png", "jump.png"], 32))``
    """
    pool = _pooled(_frames(images), mask)
    found = quantize(pool.picture(), colors, mask=pool.weights(), on_progress=on_progress, **options)
    return _with_shares(found.palette, found.labels, pool, found.stop_reason)


def _frames(images: Any) -> Iterator[Pixels]:  # noqa: ANN401
    """Yield the frames of one image or of many. Arrays, paths and open files can be iterated, but are one."""
    lone = isinstance(images, str | bytes | bytearray | memoryview) or hasattr(images, "read")
    lone |= not isinstance(images, Iterable) or (
        hasattr(images, "__array__") and np.asarray(images).ndim != 4
    )
    for image in [images] if lone else images:
        yield from as_clip(image).in_srgb().frames


def _pooled(frames: Iterable[Pixels], mask: ImageLike | None, shown_only: bool = False) -> Pool:
    pool = Pool(frames, None if mask is None else read_mask(mask), shown_only)
    if not pool.size:
        raise ValueError("there is no picture with a pixel that is less than half transparent")
    return pool


def _with_shares(
    colors: Colors, labels: Labels, pool: Pool, stop_reason: str, by_share: bool = False
) -> Palette:
    weights = None if (mask := pool.weights()) is None else mask[: pool.size, 0]
    counts = np.bincount(labels.ravel()[: pool.size], weights, len(colors))
    order = np.argsort(-counts, kind="stable") if by_share else slice(None)
    return Palette(colors[order], counts[order] / counts.sum(), stop_reason)
