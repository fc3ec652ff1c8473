"""`remap`: a picture or an animation in a palette that is given."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from PIL import Image

from vividq.api.quantize import quantize
from vividq.arguments import MOST_COLORS, ArgumentError, Colors, rgba_colors, whole_number
from vividq.heuristics.painting.frames import paint_frames
from vividq.heuristics.painting.painter import Painter
from vividq.heuristics.painting.tones import fitted
from vividq.heuristics.request import Engine
from vividq.io_utils.errors import FileError
from vividq.io_utils.palettes.colors import parse_colors
from vividq.io_utils.palettes.files import READABLE, load_palette
from vividq.io_utils.palettes.named import NAMED, named_palette
from vividq.io_utils.palettes.tables import color_table
from vividq.io_utils.read.clips import Clip, as_clip, decode_clip
from vividq.io_utils.read.decoding import open_image
from vividq.io_utils.read.pictures import ImageLike, Pixels, file_of, with_channels
from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS
from vividq.objective.terms import MSE_WEIGHTS, Array
from vividq.pool import Pool
from vividq.result import Result, make_result
from vividq.settings import Settings

_LOG = logging.getLogger(__name__)


class HasColors(Protocol):
    """Such as a `Palette`."""

    @property
    def colors(self) -> Array:
        """K×3 or K×4."""


PaletteLike: TypeAlias = Colors | HasColors | ImageLike | Clip


@dataclass(frozen=True, eq=False)
class Chosen:
    """The RGBA colours that a `palette` argument stands for, and whether a picture's pixels gave them."""

    colors: Pixels
    from_pixels: bool = False


def remap(
    image: ImageLike | Clip,
    palette: PaletteLike,
    *,
    fit: bool = False,
    dither: str | None = None,
    strength: float = 1.0,
    linear: bool = False,
    space: str = "rgb",
    backend: str = "auto",
) -> Result:
    """Give each pixel the nearest colour of a palette, which keeps its values and its order.

    Parameters
    ----------
    image : numpy.ndarray, PIL.Image.Image or path
        If it has transparent pixels and the palette has no such entry, one is appended.
    palette : str, path, sequence of colours, Palette or image
        A name such as ``"pico8"``; hex such as ``"#000,#fff"``; a palette file; up to 4,096 colours
        such as ``"#ff0000"`` or ``(255, 0, 0)``; or a picture, which gives up to 256.
    fit : bool
        Whether to stretch the picture's tones to the palette's range first. The score is then against that.
    dither, strength, linear, space, backend
        As for `quantize`.

    Examples
    --------
    ``remap("face.jpg", "gameboy", fit=True, dither="ordered")``
    """
    settings, clip = Settings.of(locals()), as_clip(image).in_srgb()
    chosen = choose_palette(palette, settings)
    colors = _suited_to(clip, chosen)
    clip, channels = (
        replace(clip, frames=fitted(clip.frames, chosen.colors)) if fit else clip,
        colors.shape[1],
    )

    def job(engine: Engine) -> Result:
        painter = Painter(engine.backend, colors, settings.space_for(channels))
        frames = (with_channels(frame, channels) for frame in clip.frames)
        return make_result(
            clip, paint_frames(frames, painter, settings.dithering), MSE_WEIGHTS, engine, ordered=True
        )

    return settings.run(job, channels)


def choose_palette(palette: Any, settings: Settings, hard: bool = False) -> Chosen:  # noqa: ANN401
    """Read any form of palette. A picture gives up to ``settings.colors``, with alpha on or off if `hard`."""
    if isinstance(palette, Chosen):
        return palette
    if isinstance(palette, str) and (spelt := _spelt_out(palette)):
        palette = spelt
    if isinstance(palette, str | os.PathLike) and Path(palette).suffix.lower() in READABLE:
        if len(colors := load_palette(Path(palette))) > MOST_COLORS:
            raise FileError(
                f"{palette} has {len(colors):,} colours, which is over the limit of {MOST_COLORS:,}."
            )
        return Chosen(colors)
    palette = getattr(palette, "colors", palette)
    listed = isinstance(palette, Sequence) and not isinstance(palette, str | bytes | bytearray | memoryview)
    if listed or (isinstance(palette, np.ndarray) and palette.shape[1:] in ((), (3,), (4,))):
        whole_number("the number of colours in palette", len(palette), 1, MOST_COLORS)
        return Chosen(rgba_colors("palette", palette))
    return _of_picture(palette, settings, hard)


def _spelt_out(text: str) -> Colors | None:
    """Return the colours of a name or a list, or None if this is a file's name. A file that is there wins."""
    named = named_palette(text)
    if os.path.exists(text) and not os.path.isdir(text):  # noqa: PTH110, PTH112 (no text is too long for these)
        if named:
            _LOG.warning("Took the palette from the file %s, and not the built-in one of that name.", text)
        return None
    if not named and re.search(r"[./\\]", text):
        return None
    try:
        return named or parse_colors(text)
    except ValueError as error:
        rule = f"a file, hex colours such as #000,#fff, or one of {', '.join(NAMED)}"
        raise (error if re.search("[#,]", text) else ArgumentError("palette", rule, text)) from None


def _of_picture(picture: ImageLike | Clip, settings: Settings, hard: bool) -> Chosen:
    """Return its table, or else its pixels' colours, if either is short enough. Else search for a palette."""
    name, clip, table = _opened(picture)
    if table and table.frames[0].shape[1] > settings.size:
        table = None
    shown = (table or clip).in_srgb()
    frames = (shown.hardened() if hard else shown).frames
    if table:
        return Chosen(with_channels(frames[0][0], 4))
    pool = Pool(frames)
    if len(colors := pool.colors()) > settings.size:
        colors = quantize(
            pool.picture(), settings.size, space=settings.space, backend=settings.backend
        ).palette
        _LOG.info("Took %d colours from %s, which has more.", len(colors), name)
    return Chosen(with_channels(colors, 4), from_pixels=True)


def _opened(picture: ImageLike | Clip) -> tuple[str, Clip, Clip | None]:
    """Return a picture's name, its pixels and its table."""
    if not (file := file_of(picture)):
        if not (isinstance(picture, Clip | Image.Image) or hasattr(picture, "__array__")):
            raise ArgumentError("palette", "a name, a file, a picture or a list of colours", picture)
        clip = as_clip(picture)
        table = color_table(picture, clip.looks) if isinstance(picture, Image.Image) else None
        return "the picture", clip, table
    try:
        clip = decode_clip(*file)
    except FileError as error:
        if Path(file[0]).suffix.lower() in Image.registered_extensions() or "not a picture" not in str(error):
            raise
        raise FileError(
            f"Cannot read {file[0]}: it is no picture, and a palette file must end in {', '.join(READABLE)}."
        ) from error
    return file[0], clip, color_table(open_image(*file, animated=True), clip.looks)


def _suited_to(clip: Clip, chosen: Chosen) -> Pixels:
    """Return RGBA colours without alpha if nothing has any, and with a clear entry if the clip needs one."""
    colors, alphas = (
        chosen.colors,
        [frame[..., 3] if frame.shape[2] == 4 else np.array(255) for frame in clip.frames],
    )
    if colors[:, 3].max() < 255 == max(alpha.max() for alpha in alphas):
        raise ValueError("the picture has opaque pixels, but palette has no opaque colour")
    if colors[:, 3].all() and not all(alpha.all() for alpha in alphas):
        return _with_clear_entry(chosen)
    return colors if clip.channels == 4 or colors[:, 3].min() < 255 else colors[:, :3].copy()


def _with_clear_entry(chosen: Chosen) -> Pixels:
    """Append one, unless that overfills a file's table and an entry can be spared for it.

    That is a repeat, or among colours that pixels gave, the one that has the nearest neighbour.
    """
    colors = np.vstack([chosen.colors, np.zeros((1, 4), np.uint8)])
    if len(chosen.colors) != MAX_INDEXED_COLORS:
        return colors
    points = chosen.colors.astype(int)
    gaps = np.array([((points[:n] - points[n]) ** 2).sum(axis=1).min() for n in range(1, len(points))])
    if gaps.min() and not chosen.from_pixels:
        return colors
    colors[1 + np.flatnonzero(gaps == gaps.min())[-1]] = 0
    return colors[:-1]
