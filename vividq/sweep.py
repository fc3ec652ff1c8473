"""The elbow method: the error at each of a range of palette sizes, and where more colours stop paying."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from heuristics.budget import Budget
from heuristics.efforts import sweep_plan
from heuristics.reduction import Reduction, Request
from heuristics.search import Engine, search_palette
from io_utils.pictures import ImageLike, as_pixels, flatten
from objective.backends import open_backend
from objective.histogram import Histogram
from objective.spaces import RGB
from objective.terms import MSE_WEIGHTS, Array
from vividq.arguments import MOST_COLORS, whole_number

MOST_SIZES = 256
# A photograph's error falls as a power of K, which is a straight line on log axes. At an elbow, the
# slope before is at least this many times the next one, and the median of all that follow.
CLEAR_BEND = 2.5


@dataclass(frozen=True, eq=False)
class Elbow:
    """How error falls with the number of colours.

    Attributes
    ----------
    colors : list of int
        The palette sizes, ascending.
    errors : list of int
        The squared error of each, summed over pixels and channels. It never rises.
    palettes : list of numpy.ndarray
        For `remap`.
    elbow : int or None
        The size at which the curve clearly bends, if there is one.
    suggestion : int
        The elbow, or without one the size whose error lies furthest below the curve's chord.
    """

    colors: list[int]
    errors: list[int]
    palettes: list[Array] = field(repr=False)
    elbow: int | None
    suggestion: int

    @property
    def verdict(self) -> str:
        """The finding, as a sentence."""
        if self.elbow:
            return f"The elbow is at K = {self.elbow}."
        return f"There is no clear elbow; the curve sags most at K = {self.suggestion}."


def elbow(
    image: ImageLike,
    colors: Iterable[int] = range(2, 21),
    *,
    seed: int = 0,
    backend: str = "auto",
    threads: int | None = None,
    on_size: Callable[[int], object] | None = None,
) -> Elbow:
    """Quantise a picture at each palette size, from eight starts each, and look for an elbow.

    Parameters
    ----------
    image : numpy.ndarray, PIL.Image.Image or path
        Transparency is flattened over white.
    colors : iterable of int
        Up to 256 sizes, each from 1 to 4,096.
    seed, backend, threads
        As for `solve`.
    on_size : callable, optional
        Called with each size once it is done.

    Examples
    --------
    ``quantize("logo.png", elbow("logo.png").suggestion)``
    """
    if not isinstance(colors, Iterable):
        raise ValueError(f"colors must be several sizes, such as range(2, 21), not {colors!r}")
    sizes = sorted({whole_number("each of colors", size, 1, MOST_COLORS) for size in colors})
    whole_number("the number of sizes in colors", len(sizes), 1, MOST_SIZES)
    threads = threads if threads is None else whole_number("threads", threads, 1)
    engine = Engine(open_backend(backend, threads), Budget(), whole_number("seed", seed, 0))
    pixels = flatten(as_pixels(image)).reshape(-1, 3)
    histogram = engine.backend.histogram(pixels)
    found: list[tuple[Array, int]] = []
    solved = sorted({max(sizes[0] - 1, 1), *sizes})  # The size before the first shows whether that is a bend.
    for size in solved:
        found.append(_solve(histogram, pixels, size, found[-1] if found else None, engine))
        if on_size and size in sizes:
            on_size(size)
    bend = _find_bend(np.array(solved), np.array([error for _, error in found], float))
    palettes, errors = map(list, zip(*found[-len(sizes) :], strict=True))
    bend = bend and max(bend, sizes[0])
    chord = np.interp(sizes, [sizes[0], sizes[-1]], [errors[0], errors[-1]])
    return Elbow(sizes, errors, palettes, bend, bend or sizes[int(np.argmax(chord - errors))])


def _solve(
    histogram: Histogram, pixels: Array, size: int, smaller: tuple[Array, int] | None, engine: Engine
) -> tuple[Array, int]:
    """Return a palette and its error, which is no higher than that of the `smaller` one."""
    size = min(size, len(histogram.keys))
    terms = histogram.terms(MSE_WEIGHTS, size)

    def with_error(palette: Array) -> tuple[Array, int]:
        sums = engine.backend.partition(histogram.totals, terms, palette.astype(float)).adopt(
            palette.astype(float)
        )
        return palette, histogram.squares + int((palette * (palette * sums[:, -1:] - 2 * sums[:, :-1])).sum())

    found = with_error(
        RGB.decode(search_palette(histogram, terms, size, sweep_plan(size, len(pixels)), engine, pixels))
    )
    if smaller is None or found[1] <= smaller[1]:
        return found
    reduction = Reduction(histogram, Request(size, MSE_WEIGHTS, RGB, pixels[:0]), engine)
    return with_error(reduction.use_every_entry(smaller[0])[0])


def _find_bend(sizes: Array, errors: Array) -> int | None:
    """Return the sharpest bend on log axes if it is clear, or else the first size with no error."""
    inexact = errors > 0
    slopes = -np.diff(np.log(errors[inexact])) / np.diff(np.log(sizes[inexact]))
    bends = [slopes[n - 1] / max(slopes[n], np.median(slopes[n:]), 1e-9) for n in range(1, len(slopes))]
    if max(bends, default=0) >= CLEAR_BEND:
        return int(sizes[1 + np.argmax(bends)])
    return None if inexact.all() else int(sizes[inexact.argmin()])
