"""The contest's functions: `solve` and `score`."""

from collections.abc import Callable, Sequence

from heuristics.budget import Budget, Progress
from heuristics.efforts import EFFORTS, plan_for
from heuristics.search import find_painting
from io_utils.pictures import ImageLike, as_pixels, flatten
from objective.backend import BackendError
from objective.backends import open_backend
from objective.score import Score, palette_score, pixel_score
from objective.terms import CONTEST_WEIGHTS
from vividq.arguments import MOST_COLORS, one_of, seconds_or_none, three_weights, whole_number
from vividq.result import Result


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
    plan = plan_for(one_of("effort", effort, EFFORTS), colors, plain=not any(weights[1:]))
    time_limit, seed = seconds_or_none(time_limit), whole_number("seed", seed, 0)
    threads = threads if threads is None else whole_number("threads", threads, 1)
    engine = open_backend(backend, threads, long_job=effort == "best")
    budget = Budget(time_limit, on_progress)
    pixels = flatten(as_pixels(image))
    flat = pixels.reshape(-1, 3)
    if len(flat) < colors:
        raise ValueError(f"a picture of {len(flat)} pixels cannot hold {colors} colours")
    try:
        painting = find_painting(flat, colors, weights, plan, engine, budget, seed)
    except BackendError:
        if backend != "auto":
            raise
        engine = open_backend(backend, threads)
        painting = find_painting(flat, colors, weights, plan, engine, budget, seed)
    return Result(
        image=painting.pixels.reshape(pixels.shape),
        palette=painting.palette,
        labels=painting.labels.reshape(pixels.shape[:2]),
        score=palette_score(weights, painting.palette, painting.counts, painting.squared_error),
        stop_reason=budget.stop_reason,
        backend=engine.name,
        seconds=budget.seconds,
        trace=budget.trace,
    )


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


def warm_up(
    backend: str = "auto", on_compile: Callable[[], object] | None = None, effort: str = "best"
) -> str:
    """Load a back end's kernels and return its name. `on_compile` is called first if they must be compiled.

    Compiled kernels are kept on disk, so that happens once for each installation.
    """
    return open_backend(backend, on_compile=on_compile, long_job=effort == "best").name
