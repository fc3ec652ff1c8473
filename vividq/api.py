"""The contest's functions: `solve` and `score`."""

from collections.abc import Callable, Sequence
from functools import partial

from heuristics.budget import Progress
from heuristics.efforts import plan_for
from heuristics.search import find_painting
from io_utils.pictures import ImageLike, as_pixels, flatten
from objective.score import Score, pixel_score
from objective.terms import CONTEST_WEIGHTS
from vividq.arguments import MOST_COLORS, three_weights, whole_number
from vividq.options import SearchOptions
from vividq.result import Result, make_result


def solve(
    image: ImageLike,
    *,
    colors: int = 37,
    weights: Sequence[float] = CONTEST_WEIGHTS,
    effort: str = "best",
    time_limit: float | None = None,
    seed: int = 0,
    backend: str = "auto",
    threads: int | None = None,
    on_progress: Callable[[Progress], object] | None = None,
) -> Result:
    """Paint a picture with exactly `colors` colours, at the lowest score that the search can find.

    Parameters
    ----------
    image : numpy.ndarray, PIL.Image.Image or path
        It is neither modified nor resized. Transparency is flattened over white.
    colors : int
        From 1 to 4,096, and no more than the picture has pixels.
    weights : three floats
        Of the mean squared error, the largest colour cost and the mean colour cost.
    effort : {"fast", "normal", "best"}
        Counted in work, so `seed` fixes the result whatever the load or the number of threads.
    time_limit : float, optional
        Seconds after which the search is cut short. Compiling the kernels does not count.
    seed : int
        For the search's random choices.
    backend : {"auto", "numpy", "numba", "cupy"}
        ``"auto"`` takes a working GPU for the best effort, and carries on with the CPU if it fails.
    threads : int, optional
        By default one for each core, up to eight.
    on_progress : callable, optional
        Called with a `Progress` after each round. It may raise StopIteration to get the best so far.

    Raises
    ------
    ValueError
        If an argument is out of range or the picture cannot be read.
    BackendError
        If the back end cannot run here.

    Examples
    --------
    ``solve("photo.jpg", time_limit=30).save("photo.png")``
    """
    colors, weights = whole_number("colors", colors, 1, MOST_COLORS), three_weights(weights)
    options = SearchOptions(effort, time_limit, seed, backend, threads, on_progress)
    pixels = flatten(as_pixels(image))
    flat = pixels.reshape(-1, 3)
    if len(flat) < colors:
        raise ValueError(f"a picture of {len(flat)} pixels cannot hold {colors} colours")
    plan = plan_for(effort, colors, plain=not any(weights[1:]))
    return make_result(pixels, weights, *options.run(partial(find_painting, flat, colors, weights, plan)))


def score(original: ImageLike, quantized: ImageLike, *, weights: Sequence[float] = CONTEST_WEIGHTS) -> Score:
    """Score a quantised picture against its original, as the contest does.

    Both must have the same size. Transparency is flattened over white, and the colours are not counted.

    Examples
    --------
    ``score("photo.jpg", "photo.png").total``
    """
    weights = three_weights(weights)
    before, after = flatten(as_pixels(original)), flatten(as_pixels(quantized))
    if before.shape != after.shape:
        sizes = [f"{pixels.shape[1]}×{pixels.shape[0]}" for pixels in (before, after)]
        raise ValueError(f"the original is {sizes[0]} pixels, but the quantised picture is {sizes[1]}")
    return pixel_score(weights, before.reshape(-1, 3), after.reshape(-1, 3))
