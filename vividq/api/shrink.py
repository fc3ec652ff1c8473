"""`shrink`: the smallest file that looks as good."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from vividq.api.shrinking.options import Options
from vividq.api.shrinking.original import Original
from vividq.api.shrinking.shrunk import Shrunk
from vividq.api.shrinking.smallest import smallest
from vividq.arguments import ArgumentError, one_of
from vividq.heuristics.palette.efforts import Effort
from vividq.io_utils.files import InputFile
from vividq.io_utils.formats.catalog import SHRINKABLE, FormatName, format_in, usual_format
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.pixels import ImageLike, file_of, is_just_opened
from vividq.settings import Settings, Watcher


def shrink(
    image: ImageLike | Clip,
    *,
    quality: float | None = None,
    lossless: bool = False,
    max_bytes: int | None = None,
    colors: int = 256,
    format: Literal["png", "gif", "webp"] | None = None,  # noqa: A002 (Pillow's name for it)
    indexed: bool = False,
    dithering: float = 1.0,
    strip: bool = False,
    keep_metadata: bool = False,
    replacing: bool = False,
    keep_time: bool = False,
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
    quality : float, default 80
        A floor on the SSIMULACRA 2 scale, up to 100. Where `colors` cannot reach it, the pixels are kept.
    lossless : bool
        The same as quality 100: every sample stays, and it is an error if `format` cannot hold them.
    max_bytes : int, optional
        Get the best look that fits instead, whatever `quality` is. A video or an `animation` that was given
        no width or height is also resized for that, and a video given no rate may lose frames.
    colors : int
        The most, from 2 to 256. The search chooses how many are worth their bytes.
    format : {"png", "gif", "webp"}, optional
        By default the input's; for a video GIF; and else PNG.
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
    keep_time : bool
        Whether a result that is saved gets the modification time of the input's file.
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
    settings = Settings(effort=effort, time_limit=time_limit, seed=seed, backend="numba", threads=threads)
    if lossless and max_bytes:
        raise ArgumentError("max_bytes", "None for a lossless result", max_bytes)
    if is_just_opened(image) and getattr(image, "format", None) in ("PNG", "GIF", "WEBP"):
        image = getattr(image, "filename", None) or image  # So that the rule on replacing holds for its file.
    file = file_of(image)
    name, content = file or ("the picture", b"")
    options = Options(
        quality=100 if lossless else Options.quality if quality is None else quality,
        max_bytes=max_bytes,
        colors=colors,
        indexed=indexed,
        dithering=dithering,
        strip=strip,
        keep_metadata=keep_metadata,
        in_place=replacing and bool(format_in(content)),
        mask=mask,
        is_quality_asked=quality is not None,
    )
    kind = usual = "gif" if isinstance(image, Clip) and image.metadata.is_video else usual_format(content)
    if format is not None:
        kind = one_of("format", format.lower() if isinstance(format, str) else format, SHRINKABLE)
    source = InputFile.of(Path(name), content, keep_time) if file and os.path.isfile(name) else None  # noqa: PTH113
    names = [name, str(source.path)] if source else [name]
    original = Original(options, usual if options.in_place else kind, names, content, None if file else image)
    shrunk = replace(
        smallest(original, settings, on_progress), _input=source, _input_format=format_in(content)
    )
    if options.in_place or not (source and format_in(content)):
        return shrunk
    return replace(
        shrunk, _shrink_in_place=partial(_in_place, replace(options, in_place=True), usual, names, settings)
    )


def _in_place(
    options: Options, kind: FormatName, names: list[str], settings: Settings, content: bytes
) -> Shrunk:
    return smallest(Original(options, kind, names, content), settings)
