"""`solve`: the contest, for one picture."""

from collections.abc import Sequence

from vividq.api.moves import checked_moves
from vividq.api.shared.pipeline import make_result
from vividq.heuristics.palette.efforts import Effort, plan_for
from vividq.heuristics.palette.moves import Moves
from vividq.heuristics.reduction import reduce_colors
from vividq.heuristics.request import Request
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.pixels import ImageLike, as_pixels, flatten
from vividq.objective.terms import CONTEST_WEIGHTS
from vividq.result import Result
from vividq.settings import BackendName, Settings, Watcher


def solve(
    image: ImageLike,
    *,
    colors: int = 37,
    weights: Sequence[float] = CONTEST_WEIGHTS,
    effort: Effort = "best",
    moves: Moves | None = None,
    temperature: float = 1.0,
    tabu: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    backend: BackendName = "auto",
    threads: int | None = None,
    on_progress: Watcher | None = None,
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
    moves : dict, optional
        The annealing's moves and their shares, by default `MOVES`. A move is a function of ``(palettes,
        hints, rng)`` that changes a stack of copies of the current centres in place.
    temperature : float
        Multiplies the annealing's temperatures. 0 is descent.
    tabu : int, optional
        The length of the tabu list: by default 8, or 0 in descent. With a `temperature` of 0 it gives tabu
        search, which takes the best move that is not tabu, however bad.
    time_limit : float, optional
        Seconds after which the search is cut short.
    seed : int
        For the search's random choices.
    backend : {"auto", "numpy", "numba", "cupy"}
        ``"auto"`` is the compiled kernels, as ``"numba"`` is. Only ``"cupy"`` uses a GPU.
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
    settings = Settings(
        colors,
        weights=weights,
        effort=effort,
        temperature=temperature,
        tabu=tabu,
        time_limit=time_limit,
        seed=seed,
        backend=backend,
        threads=threads,
    )
    picture = flatten(as_pixels(image))
    pixels, size, weights = picture.reshape(-1, 3), settings.size, settings.objective_weights
    if len(pixels) < size:
        raise ValueError(f"a picture of {len(pixels)} pixels cannot hold {size} colours")
    plan = plan_for(effort, size, plain=not any(weights[1:]), pixels=len(pixels)).with_schedules(
        settings.tuned
    )
    request = Request(size, weights, plan._replace(moves=checked_moves(moves)), exact=True)
    engine = settings.engine(on_progress)
    labeling = reduce_colors(pixels, engine.backend.histogram(request.plan.sample(pixels)), request, engine)
    return make_result(Clip([picture]), [labeling], request.weights, engine)
