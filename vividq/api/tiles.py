"""`tiles`: a picture in which each tile takes one of several palettes, as on a console."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vividq.api.shared.pipeline import adjusted, make_result
from vividq.arguments import ArgumentError, one_of, path_of, rgba_colors, whole_number
from vividq.heuristics.labeling.frames import DitherMethod
from vividq.heuristics.labeling.labeler import Labeling
from vividq.heuristics.palette.efforts import Effort
from vividq.heuristics.tiling.grid import TileRequest, distinct_tiles, flip_orders, joined
from vividq.heuristics.tiling.reduction import reduce_to_tiles
from vividq.io_utils.files import make_folder, write_atomically
from vividq.io_utils.formats.consoles import CONSOLES, TILE, Background, Target
from vividq.io_utils.pictures.clips import Clip, as_clip
from vividq.io_utils.pictures.indexed import MAX_INDEXED_COLORS
from vividq.io_utils.pictures.masks import as_weights
from vividq.io_utils.pictures.pixels import ImageLike, without_needless_alpha
from vividq.objective.arrays import Colors, Indices
from vividq.objective.bit_depths import Bits, levels_of, rounded, unshifting
from vividq.objective.terms import MSE_WEIGHTS
from vividq.result import Result
from vividq.settings import BitsLike, Settings, SpaceName, Watcher

MAX_PIXELS, MAX_TILES, MAX_TILE_SIDE = 4096**2, 512**2, 4096


class Layout(NamedTuple):
    """The options of `tiles` that say what the hardware can show, which documents them."""

    target: Target | None = None
    tile: int | Sequence[int] = TILE
    palettes: int | None = None
    colors: int | None = None
    backdrop: str | Sequence[int] | None = None
    max_tiles: int | None = None
    flips: bool = True

    def request(self, settings: Settings) -> TileRequest:
        """Check the options, and fill in the target's. A bad one raises `ArgumentError`."""
        console = CONSOLES[
            one_of("target", self.target, list(CONSOLES)) if self.target is not None else "snes"
        ]
        sides = list(self.tile) if isinstance(self.tile, tuple | list) else [self.tile] * 2
        if len(sides) != 2:
            raise ArgumentError("tile", "a width and a height, such as 8x8", self.tile)
        width, height = (whole_number("tile", side, 1, MAX_TILE_SIDE) for side in sides)
        palettes = whole_number(
            "palettes", console.palettes if self.palettes is None else self.palettes, 1, MAX_INDEXED_COLORS
        )
        colors = whole_number(
            "colors", console.colors if self.colors is None else self.colors, 1, MAX_INDEXED_COLORS
        )
        limit = self.max_tiles if self.max_tiles is None else whole_number("max_tiles", self.max_tiles, 1)
        word = self.backdrop.strip().lower() if isinstance(self.backdrop, str) else None
        if self.target:
            limit, settings = (
                limit or console.max_tiles,
                replace(settings, bits=settings.bits or console.bits),
            )
            for name, value, fits, rule in (
                ("tile", f"{width}x{height}", (width, height) == TILE, "8x8"),
                ("palettes", palettes, palettes <= console.palettes, f"at most {console.palettes}"),
                ("colors", colors, colors <= console.colors, f"at most {console.colors}"),
                ("bits", settings.bits, settings.depths[:3] == (console.bits,) * 3, console.bits),
                ("max_tiles", limit, limit <= console.max_tiles, f"at most {console.max_tiles}"),
                ("backdrop", word, word != "none" or not console.has_backdrop, "a colour or auto"),
            ):
                if not fits:
                    raise ArgumentError(name, f"{rule} for {self.target}", value)
        if palettes * colors > MAX_INDEXED_COLORS:
            rule = (
                f"at most {MAX_INDEXED_COLORS // colors}, for a table of {MAX_INDEXED_COLORS} colours in all"
            )
            raise ArgumentError("palettes", rule, palettes)
        shared = console.has_backdrop and bool(self.target) if self.backdrop is None else word != "none"
        given = None if self.backdrop is None or word in ("auto", "none") else _color(self.backdrop)
        return TileRequest(
            (width, height),
            palettes,
            colors,
            settings.space_for(3),
            shared,
            given,
            limit,
            bool(self.flips),
            settings.effort,
            settings.tuned,
        )


def _color(backdrop: str | Sequence[int]) -> Colors:
    try:
        (color,) = rgba_colors("backdrop", [backdrop])
    except ValueError:
        color = np.zeros(4, np.uint8)
    if color[3] < 255:
        raise ArgumentError("backdrop", "an opaque colour such as #000, auto or none", backdrop)
    return np.asarray(color[:3])


@dataclass(frozen=True, eq=False, kw_only=True)
class Tiled(Result):
    """A `Result` whose `palette` is several palettes in order, of which each tile uses one.

    Attributes
    ----------
    palettes : numpy.ndarray
        P×C×3 of `uint8`, or P×C×4 if entry 0 is transparent.
    assignment : numpy.ndarray
        Each tile's palette, as rows×columns.
    changed : list of (x, y), or None
        For art of few colours, the top left pixel of each tile that could not be kept exact.
    """

    palettes: Colors = field(repr=False)
    assignment: Indices = field(repr=False)
    changed: list[tuple[int, int]] | None = field(repr=False)
    _target: Target | None = field(repr=False)
    _entries: Indices = field(repr=False)  # Of each tile's pixels, in its palette.
    _orders: Indices = field(repr=False)  # Of those pixels, under each flip that is allowed.
    _bits: Bits = field(repr=False)

    @cached_property
    def _stored(self) -> tuple[Indices, Indices, Indices]:
        return distinct_tiles(self._entries.astype(np.uint8), self._orders)

    @property
    def tile_count(self) -> int:
        """The tiles that video memory must hold. Those that are equal, or flips of each other, count once."""
        return len(self._stored[0])

    def files(self) -> dict[str, bytes]:
        """Return the name and the content of each file that the console loads."""
        if self._target is None:
            raise ArgumentError("target", f"one of {', '.join(CONSOLES)} for an export", None)
        firsts, numbers, flips = self._stored
        patterns = self._entries[firsts].astype(np.uint8).reshape(-1, *TILE)
        levels = levels_of(self.palettes[..., :3], self._bits)
        return CONSOLES[self._target].files(
            Background(levels, patterns, numbers, flips, self.assignment.ravel())
        )

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write those files into a folder, which is made if need be."""
        files, path = self.files(), path_of("folder", folder)
        make_folder(path)
        for name, content in files.items():
            write_atomically(path / name, content)


def tiles(
    image: ImageLike | Clip,
    *,
    target: Target | None = None,
    tile: int | Sequence[int] = TILE,
    palettes: int | None = None,
    colors: int | None = None,
    bits: BitsLike | None = None,
    backdrop: str | Sequence[int] | None = None,
    max_tiles: int | None = None,
    flips: bool = True,
    space: SpaceName = "rgb",
    mask: ImageLike | None = None,
    dither: DitherMethod | None = None,
    strength: float = 1.0,
    linear: bool = False,
    brightness: float = 1.0,
    contrast: float = 1.0,
    scale: int = 1,
    effort: Effort = "normal",
    temperature: float = 1.0,
    tabu: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    on_progress: Watcher | None = None,
) -> Tiled:
    """Find palettes for a picture's tiles, and give each tile one. Art that already fits comes back exact.

    Parameters
    ----------
    image : array, Pillow image or file
        A still picture of whole tiles, of up to 4096×4096 pixels. If any have alpha below 128, entry 0 of
        every palette is transparent.
    target : {None, "snes", "gba", "gbc", "megadrive"}
        A console. Its limits are the defaults, and options that it cannot show are refused.
    tile : int or (width, height)
    palettes, colors, bits : int, optional
        Without a target, by default 8 palettes of 16 colours, of 8 bits a channel. The table holds up to 256.
    backdrop : colour, "auto" or "none", optional
        One colour for entry 0 of all palettes. By default it is found, if the target has one.
    max_tiles : int, optional
        The most tiles to store. Beyond that, tiles are merged.
    flips : bool
        Whether a stored tile may be shown flipped.
    space, mask, dither, strength, linear, brightness, contrast, scale
        As for `quantize`.
    effort, temperature, tabu, time_limit, seed, threads, on_progress
        As for `solve`.

    Examples
    --------
    ``tiles("title.png", target="gbc").export("build")``
    """
    settings = Settings(
        space=space,
        bits=bits,
        dither=dither,
        strength=strength,
        linear=linear,
        brightness=brightness,
        contrast=contrast,
        scale=scale,
        effort=effort,
        temperature=temperature,
        tabu=tabu,
        time_limit=time_limit,
        seed=seed,
        threads=threads,
    )
    request = Layout(target, tile, palettes, colors, backdrop, max_tiles, flips).request(settings)
    clip, depths = as_clip(image), request.space.bits
    _check_size(clip, request.tile)
    clip = clip.in_srgb().hardened().mapped(without_needless_alpha)
    if request.backdrop is not None:  # It is written as the art's colours are, or as any other colour.
        table = unshifting([*clip.frames, request.backdrop], depths)
        request = request._replace(
            backdrop=rounded(request.backdrop if table is None else table[request.backdrop, range(3)], depths)
        )
    clip = adjusted(clip, replace(settings, bits=depths))
    (picture,), clear, under = clip.frames, clip.channels == 4, request.backdrop
    if clear:
        if request.colors < 2:
            raise ArgumentError("colors", "at least 2, since entry 0 is transparent", request.colors)
        request = request._replace(colors=request.colors - 1, shared=False, backdrop=None)
    weights, engine = None if mask is None else as_weights(mask, picture.shape), settings.engine(on_progress)
    found, changed = reduce_to_tiles(
        picture, weights, request, settings.dithering, engine, settings.thread_count
    )

    table, entries, columns = found.palettes, found.labels + clear, picture.shape[1] // request.tile[0]
    if clear:
        table = np.pad(np.pad(table, [(0, 0), (0, 0), (0, 1)], constant_values=255), [(0, 0), (1, 0), (0, 0)])
        table[:, 0, :3] = 0 if under is None else under
    palette = table.reshape(-1, clip.channels)
    labels = (
        joined(entries + table.shape[1] * found.assignment[:, None], request.tile, columns)
        .astype(np.uint16)
        .ravel()
    )
    labeling = Labeling(
        palette, labels, *engine.backend.paint(picture.reshape(-1, clip.channels), palette, labels)
    )
    result = make_result(clip, [labeling], MSE_WEIGHTS, engine, ordered=True, scale=settings.scale)
    places = None if changed is None else np.argwhere(changed.reshape(-1, columns))[:, ::-1] * request.tile
    return Tiled(
        **vars(result),
        palettes=table,
        assignment=found.assignment.reshape(-1, columns),
        changed=None if places is None else list(map(tuple, places.tolist())),
        _target=target,
        _entries=entries,
        _orders=flip_orders(request.tile, request.flips),
        _bits=depths,
    )


def _check_size(clip: Clip, tile: tuple[int, int]) -> None:
    height, width = clip.frames[0].shape[:2]
    if clip.timing:
        raise ValueError("tiles needs a still picture, so give one frame, or the frames as one sheet")
    if width * height > MAX_PIXELS:
        raise ValueError(f"at {width}×{height} it is over the limit of 4096×4096 pixels for tiles")
    if width * height > MAX_TILES * tile[0] * tile[1]:
        raise ValueError(
            f"at {width}×{height} it is over the limit of {MAX_TILES:,} tiles, so they must be larger"
        )
    if width % tile[0] or height % tile[1]:
        wide, tall = (
            max(round(side / step), 1) * step for side, step in zip((width, height), tile, strict=True)
        )
        raise ValueError(
            f"{width}×{height} pixels are no whole number of {tile[0]}×{tile[1]} tiles; crop or resize"
            f" the picture, as with --width {wide} --height {tall} --resize cover"
        )
