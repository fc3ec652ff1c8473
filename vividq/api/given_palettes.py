"""The colours that a `palette` argument stands for: a name, hex, a file, a picture or a list."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from PIL import Image

from vividq.arguments import MAX_COLORS, ArgumentError, ColorsLike, rgba_colors, whole_number
from vividq.io_utils.errors import FileError
from vividq.io_utils.palettes.colors import parse_colors
from vividq.io_utils.palettes.files import READABLE, load_palette
from vividq.io_utils.palettes.named import NAMED, named_palette
from vividq.io_utils.palettes.tables import color_table
from vividq.io_utils.pictures.clips import Clip, as_clip, decode_clip
from vividq.io_utils.pictures.decoding import open_image
from vividq.io_utils.pictures.pixels import ImageLike, file_of, with_channels
from vividq.objective.arrays import Colors
from vividq.settings import Settings

_LOG = logging.getLogger(__name__)


class HasColors(Protocol):
    """Such as a `Palette`."""

    @property
    def colors(self) -> Colors:
        """K×3 or K×4."""


PaletteLike: TypeAlias = ColorsLike | HasColors | ImageLike | Clip


@dataclass(frozen=True, eq=False)
class Chosen:
    """The RGBA colours that a `palette` argument stands for, and whether a picture's pixels gave them."""

    colors: Colors
    from_pixels: bool = False
    inks: Colors | None = None  # How the colours look, if that differs from their values.


def choose_palette(palette: Any, settings: Settings, hard: bool = False) -> Chosen:  # noqa: ANN401
    """Read any form of palette. A picture gives up to ``settings.colors``, with alpha on or off if `hard`."""
    if isinstance(palette, Chosen):
        return palette
    if isinstance(palette, str) and (spelt := _spelt_out(palette)):
        palette = spelt
    if isinstance(palette, str | os.PathLike) and Path(palette).suffix.lower() in READABLE:
        if len(colors := load_palette(Path(palette))) > MAX_COLORS:
            raise FileError(
                f"{palette} has {len(colors):,} colours, which is over the limit of {MAX_COLORS:,}."
            )
        return Chosen(colors)
    palette = getattr(palette, "colors", palette)
    listed = isinstance(palette, Sequence) and not isinstance(palette, str | bytes | bytearray | memoryview)
    if listed or (isinstance(palette, np.ndarray) and palette.shape[1:] in ((), (3,), (4,))):
        whole_number("the number of colours in palette", len(palette), 1, MAX_COLORS)
        return Chosen(rgba_colors("palette", palette))
    return _of_picture(palette, settings, hard)


def with_inks(inks: PaletteLike, palette: Chosen, settings: Settings) -> Chosen:
    """Say how each of a palette's colours looks. An e-paper's inks go to the colours that they are like."""
    try:
        colors = choose_palette(inks, settings).colors
    except ArgumentError as error:
        raise ArgumentError(error.args[0].replace("palette", "inks"), *error.args[1:]) from None
    if len(colors) != len(palette.colors):
        raise ArgumentError("inks", f"as many as the palette's colours, {len(palette.colors)}", len(colors))
    nominal = palette.colors[:, :3].astype(int)
    if any(np.array_equal(nominal, NAMED[name]) for name in NAMED if name.startswith("epaper")):
        orders = np.array(list(permutations(range(len(colors)))))
        colors = colors[orders[((colors[orders, :3] - nominal) ** 2).sum(axis=(1, 2)).argmin()]]
    return replace(palette, inks=np.column_stack([colors[:, :3], palette.colors[:, 3]]))


def _spelt_out(text: str) -> ColorsLike | None:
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
    from vividq.api.quantize import quantize
    from vividq.api.shared.pool import Pool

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
        table = color_table(picture, clip.metadata) if isinstance(picture, Image.Image) else None
        return "the picture", clip, table
    try:
        clip = decode_clip(*file)
    except FileError as error:
        if Path(file[0]).suffix.lower() in Image.registered_extensions() or "not a picture" not in str(error):
            raise
        raise FileError(
            f"Cannot read {file[0]}: it is no picture, and a palette file must end in {', '.join(READABLE)}."
        ) from error
    return (
        file[0],
        clip,
        None if clip.metadata.is_video else color_table(open_image(*file, animated=True), clip.metadata),
    )
