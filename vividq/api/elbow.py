"""The elbow method: the error at each of a range of palette sizes, and where more colours stop paying."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from vividq.arguments import MAX_COLORS, ArgumentError, whole_number
from vividq.heuristics.labeling.exact_count import refill_unused
from vividq.heuristics.labeling.labeler import Labeler
from vividq.heuristics.palette.efforts import elbow_plan
from vividq.heuristics.palette.search import find_palette
from vividq.heuristics.request import Engine, Request
from vividq.io_utils.pictures.pixels import ImageLike, as_pixels, flatten
from vividq.objective.arrays import Colors, Floats, Integers
from vividq.objective.histogram import Histogram
from vividq.objective.spaces import RGB
from vividq.objective.terms import MSE_WEIGHTS
from vividq.settings import BackendName, Settings

MAX_SIZES = 256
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
    palettes: list[Colors] = field(repr=False)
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
    backend: BackendName = "auto",
    threads: int | None = None,
    on_size: Callable[[int], object] | None = None,
) -> Elbow:
    """Quantise a picture at each palette size, from eight starts each, and look for an elbow.

    Parameters
    ----------
    image : array, Pillow image or file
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
        raise ArgumentError("colors", "several sizes, such as range(2, 21)", colors)
    sizes = sorted({whole_number("each of colors", size, 1, MAX_COLORS) for size in colors})
    whole_number("the number of sizes in colors", len(sizes), 1, MAX_SIZES)
    engine = Settings(seed=seed, backend=backend, threads=threads).engine()
    pixels = flatten(as_pixels(image)).reshape(-1, 3)
    histogram = engine.backend.histogram(pixels)
    found: list[tuple[Colors, int]] = []
    solved = sorted({max(sizes[0] - 1, 1), *sizes})  # The size before the first shows whether that is a bend.
    for size in solved:
        found.append(_solve(histogram, len(pixels), size, found[-1] if found else None, engine))
        if on_size and size in sizes:
            on_size(size)
    bend = _find_bend(np.array(solved), np.array([error for _, error in found], float))
    palettes, errors = map(list, zip(*found[-len(sizes) :], strict=True))
    bend = bend and max(bend, sizes[0])
    chord = np.interp(sizes, [sizes[0], sizes[-1]], [errors[0], errors[-1]])
    return Elbow(sizes, errors, palettes, bend, bend or sizes[int(np.argmax(chord - errors))])


def _solve(
    histogram: Histogram, pixels: int, size: int, smaller: tuple[Colors, int] | None, engine: Engine
) -> tuple[Colors, int]:
    """Return a palette and its error, which is no higher than that of the `smaller` one."""
    size = min(size, len(histogram.keys))

    def with_error(palette: Colors) -> tuple[Colors, int]:
        terms, centers = histogram.terms(MSE_WEIGHTS, size), palette.astype(float)
        sums = engine.backend.partition(histogram.finest, terms, centers).adopt(centers)
        return palette, histogram.squares + int((palette * (palette * sums[:, -1:] - 2 * sums[:, :-1])).sum())

    found = with_error(find_palette(histogram, Request(size, MSE_WEIGHTS, elbow_plan(size, pixels)), engine))
    if smaller is None or found[1] <= smaller[1]:
        return found
    return with_error(refill_unused(histogram, Labeler(engine.backend, smaller[0], RGB), size))


def _find_bend(sizes: Integers, errors: Floats) -> int | None:
    """Return the sharpest bend on log axes if it is clear, or else the first size with no error."""
    inexact = errors > 0
    slopes = -np.diff(np.log(errors[inexact])) / np.diff(np.log(sizes[inexact]))
    bends = [slopes[n - 1] / max(slopes[n], np.median(slopes[n:]), 1e-9) for n in range(1, len(slopes))]
    if max(bends, default=0) >= CLEAR_BEND:
        return int(sizes[1 + np.argmax(bends)])
    return None if inexact.all() else int(sizes[inexact.argmin()])
