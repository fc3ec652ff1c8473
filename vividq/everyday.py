"""Palettes for every day: `quantize` and `remap`."""

from collections.abc import Callable, Sequence

import numpy as np

from heuristics.budget import Progress
from heuristics.efforts import plan_for
from heuristics.painter import DITHERS, Painter
from heuristics.reduction import Request, reduce_colors
from heuristics.search import Engine, Painting, paint
from io_utils.pictures import ImageLike, as_pixels
from objective.backends import announcing, open_backend
from objective.spaces import COLOR_SPACES, Space
from objective.terms import CONTEST_WEIGHTS, MSE_WEIGHTS, Array
from vividq.arguments import MOST_COLORS, Colors, one_of, rgba_colors, three_weights, whole_number
from vividq.options import SearchOptions
from vividq.result import Result, make_result

OBJECTIVE_WEIGHTS = {"mse": MSE_WEIGHTS, "vivid": CONTEST_WEIGHTS}
OBJECTIVES = tuple(OBJECTIVE_WEIGHTS)
SPACES = tuple(COLOR_SPACES)


def quantize(
    image: ImageLike,
    colors: int = 256,
    *,
    objective: str = "mse",
    weights: Sequence[float] | None = None,
    space: str = "rgb",
    effort: str = "normal",
    fixed: Colors = (),
    dither: str | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    backend: str = "auto",
    threads: int | None = None,
    on_progress: Callable[[Progress], object] | None = None,
) -> Result:
    """Reduce a picture to `colors` colours, or leave it with its own if it has no more.

    Parameters
    ----------
    image : numpy.ndarray, PIL.Image.Image or path
        Transparency is quantised with the colour, and alpha 0 and 255 stay exact.
    colors : int
        From 1 to 4,096, the fixed ones included.
    objective : {"mse", "vivid"}
        The least squared error, or the contest's score.
    weights : three floats, optional
        In place of the objective's; see `solve`.
    space : {"rgb", "oklab", "lab"}
        Where error is measured. The last two follow the eye, and go with plain squared error only.
    fixed : sequence of colours
        Such as ``"#ff0000"`` or ``(255, 0, 0)``. They come first in the palette, used or not.
    dither : {None, "floyd-steinberg", "ordered"}
        Trades error at each pixel for the right colour over an area.
    effort, time_limit, seed, backend, threads, on_progress
        As for `solve`.

    Examples
    --------
    ``quantize("map.png", 16, fixed=["#ff0000"]).save("small.png")``
    """
    colors = whole_number("colors", colors, 1, MOST_COLORS)
    standard = OBJECTIVE_WEIGHTS[one_of("objective", objective, OBJECTIVES)]
    weights = standard if weights is None else three_weights(weights)
    plain = not any(weights[1:])
    if space != "rgb" and not plain:
        raise ValueError(f"space must be rgb where colour costs have weight, not {space!r}")
    options = SearchOptions(effort, time_limit, seed, backend, threads, on_progress)
    pinned = rgba_colors("fixed", fixed)
    pixels, pinned = _same_channels(as_pixels(image), pinned[np.sort(np.unique(pinned, True, axis=0)[1])])
    if len(pinned) > colors:
        raise ValueError(f"colors must be at least the {len(pinned)} fixed ones, not {colors}")
    request = Request(colors, weights, _prepared(backend, pixels.shape[2], space, dither), pinned)

    def job(engine: Engine) -> Painting:
        flat = pixels.reshape(-1, pixels.shape[2])
        painting = reduce_colors(flat, request, plan_for(effort, colors, plain), engine)
        if dither is None:
            return painting
        labels = Painter(engine.backend, painting.palette, request.space).dither(
            pixels, painting.labels, dither
        )
        return paint(engine.backend, flat, painting.palette, labels)

    return make_result(pixels, weights, *options.run(job, pixels.shape[2]))


def remap(
    image: ImageLike, palette: Colors, *, dither: str | None = None, space: str = "rgb", backend: str = "auto"
) -> Result:
    """Give each pixel the nearest colour of a palette, which keeps its values and its order.

    Parameters
    ----------
    image : numpy.ndarray, PIL.Image.Image or path
        If it has transparent pixels and the palette has no such entry, one is appended.
    palette : sequence of colours
        Up to 4,096, such as ``"#ff0000"`` or ``(255, 0, 0)``, or another result's ``palette``.
    dither, space, backend
        As for `quantize`.

    Examples
    --------
    ``remap("cat.jpg", quantize("sunset.jpg", 10).palette)``
    """
    pixels, colors = _same_channels(as_pixels(image), rgba_colors("palette", palette))
    whole_number("the number of colours in palette", len(colors), 1, MOST_COLORS)
    if pixels.shape[2] == 4 and pixels[..., 3].max() == 255 > colors[:, 3].max():
        raise ValueError("the picture has opaque pixels, but palette has no opaque colour")
    if pixels.shape[2] == 4 and colors[:, 3].all() and not pixels[..., 3].all():
        colors = np.vstack([colors, np.zeros((1, 4), np.uint8)])
    where = _prepared(backend, pixels.shape[2], space, dither)

    def job(engine: Engine) -> Painting:
        painter, flat = Painter(engine.backend, colors, where), pixels.reshape(-1, pixels.shape[2])
        labels = painter.label(flat)
        return paint(
            engine.backend, flat, colors, painter.dither(pixels, labels, dither) if dither else labels
        )

    options = SearchOptions("fast", None, 0, backend, 1, None)
    return make_result(pixels, MSE_WEIGHTS, *options.run(job, pixels.shape[2]))


def warm_up(
    backend: str = "auto",
    on_compile: Callable[[], object] | None = None,
    effort: str = "best",
    *,
    transparent: bool = False,
    space: str = "rgb",
    dither: str | None = None,
) -> str:
    """Load the kernels for a kind of job, and return the name of the back end that it will get.

    `on_compile` is called first if any must be compiled. They are kept on disk, so that happens once.
    """
    with announcing(on_compile if backend != "numpy" or dither else None):
        _prepared(backend, 3 + transparent, space, dither)
        return open_backend(backend, dims=3 + transparent, long_job=effort == "best").name


def _prepared(backend: str, channels: int, space: str, dither: str | None) -> Space:
    """Check the way of painting, and try it on a pixel so that no compiling falls within a time limit."""
    where, pixel = COLOR_SPACES[one_of("space", space, SPACES)], np.zeros((1, channels), np.uint8)
    painter = Painter(open_backend(backend, 1, channels), pixel, where)
    labels = painter.label(pixel)
    if dither is not None:
        painter.dither(pixel[None], labels, one_of("dither", dither, DITHERS))
    return where


def _same_channels(pixels: Array, colors: Array) -> tuple[Array, Array]:
    """Return pixels and RGBA colours with alpha if either has transparency, and else both without."""
    if pixels.shape[2] == 4:
        return pixels, colors
    if (colors[:, 3] == 255).all():
        return pixels, np.ascontiguousarray(colors[:, :3])
    return np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]), colors
