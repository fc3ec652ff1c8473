"""`shrink`: the smallest file that looks as good."""

import logging
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from vividq.arguments import ArgumentError, number, one_of, whole_number
from vividq.heuristics.palette.efforts import Effort
from vividq.heuristics.shrinking.goal import Goal
from vividq.io_utils.formats.catalog import SHRINKABLE, format_in
from vividq.io_utils.original import Original
from vividq.io_utils.packer import Packer
from vividq.io_utils.pictures.appearance import as_stored
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS
from vividq.io_utils.pictures.masks import as_weights
from vividq.io_utils.pictures.pixels import ImageLike, file_of
from vividq.result import Shrunk
from vividq.settings import Settings, Watcher
from vividq.smallest import left_as_it_is, smallest


def shrink(
    image: ImageLike | Clip,
    *,
    quality: float = 80,
    lossless: bool = False,
    max_bytes: int | None = None,
    colors: int = 256,
    format: Literal["png", "gif", "webp"] = "png",  # noqa: A002 (Pillow's name for it)
    indexed: bool = False,
    dithering: float = 1.0,
    strip: bool = False,
    keep_metadata: bool = False,
    replacing: bool = False,
    mask: ImageLike | None = None,
    effort: Effort = "normal",
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    on_progress: Watcher | None = None,
) -> Shrunk:
    """Make the smallest file that still looks like the picture, the animation or the video.

    Parameters
    ----------
    image : image or Clip
        Given a file of the same format, the result is never larger, and an earlier result is left as it is.
    quality : float
        A floor on the SSIMULACRA 2 scale, up to 100. Where `colors` cannot reach it, the pixels are kept.
    lossless : bool
        The same as quality 100: every sample stays, and it is an error if `format` cannot hold them.
    max_bytes : int, optional
        Get the best look that fits instead, whatever `quality` is.
    colors : int
        The most, from 2 to 256. The search chooses how many are worth their bytes.
    format : {"png", "gif", "webp"}
    indexed : bool
        Whether the result must have at most `colors` colours, even if they cannot reach `quality`
        or make the file larger. Pixels that are data, such as HDR or a game cartridge, still stay exact.
    dithering : float
        How much the search may dither, from 0 for not at all to 1.
    strip : bool
        Whether to convert to sRGB, so that the colour profile can go as well as the other metadata.
    keep_metadata : bool
        Whether text, EXIF and other metadata that may be private go into a result of the input's format.
    replacing : bool
        Whether the result is to replace the input's file. It then has that format, whatever `format` is,
        and the metadata unless `strip` is set. Data in the pixels stays too; see docs/replacing.md.
    mask : image, optional
        How much each pixel matters. The quality is then measured with these weights.
    effort, time_limit, seed, threads, on_progress
        As for `solve`. The time limit covers the search and the packing.

    Raises
    ------
    ValueError
        If an argument is out of range, the picture cannot be read or nothing fits in `max_bytes`.

    Examples
    --------
    ``shrink("photo.png", quality=75).save("small.png")``
    """
    colors = whole_number("colors", colors, 2, MAX_INDEXED_COLORS)
    settings = Settings(
        colors, effort=effort, time_limit=time_limit, seed=seed, backend="numba", threads=threads
    )
    kind = one_of("format", format.lower() if isinstance(format, str) else format, SHRINKABLE)
    quality = number("quality", quality, "a number from 0 to 100", lambda value: 0 <= value <= 100)
    max_bytes = None if max_bytes is None else whole_number("max_bytes", max_bytes, 1)
    if lossless and max_bytes:
        raise ArgumentError("max_bytes", "None for a lossless result", max_bytes)
    dithering = number("dithering", dithering, "a number from 0 to 1", lambda value: 0 <= value <= 1)
    quality, (name, content) = 100 if lossless else quality, file_of(image) or ("the picture", b"")
    own_format = format_in(content)
    kind = own_format if replacing and own_format else kind
    original = Original(
        image,
        name,
        content,
        kind,
        lossless=quality == 100 and not max_bytes,
        strip=strip,
        keep_metadata=keep_metadata,
        in_place=replacing and bool(own_format),
    )
    packer = Packer(original, max_colors=colors if indexed else None, quick=effort == "fast")
    goal = Goal(quality, max_bytes, packer.marked_size, lzw=kind == "gif", dither=dithering)
    shrunk = left_as_it_is(packer, goal, colors) or _searched(packer, goal, mask, settings, on_progress)

    if not (own_format and os.path.isfile(name)):  # noqa: PTH113 (it takes any text)
        return shrunk
    again = partial(
        shrink, quality=quality, max_bytes=max_bytes, colors=colors, strip=strip, mask=mask, replacing=True
    )
    again = partial(again, indexed=indexed, dithering=dithering, **settings.search)
    return replace(shrunk, _input=Path(name).resolve(), _shrink_again=None if replacing else again)


def _searched(
    packer: Packer, goal: Goal, mask: ImageLike | None, settings: Settings, on_progress: Watcher | None
) -> Shrunk:
    original, weights = packer.original, None
    if original.lossless and (obstacle := original.reason_not_lossless()):
        raise ValueError(f"it cannot be lossless: {obstacle}")
    if original.lossless and not packer.can_keep_pixels:
        raise ValueError(f"it cannot be lossless in {settings.size} colours")
    if original.kind == "gif" and original.has_soft_alpha():
        logging.getLogger(__name__).warning("A GIF's alpha is on or off. The quality leaves that loss out.")
    if mask is not None:
        weights = as_stored(as_weights(mask, original.decoded.frames[0].shape), original.orientation)
    engine = settings.engine(on_progress)
    shrunk = smallest(packer, goal, weights, settings, engine)
    return replace(shrunk, stop_reason=engine.budget.stop_reason, seconds=engine.budget.seconds)
