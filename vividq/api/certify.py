"""`certify`: a proof of how near the optimum a result is."""

import math
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from vividq.api.score import score
from vividq.api.solve import solve
from vividq.io_utils.pictures.pixels import ImageLike, as_pixels, flatten
from vividq.objective.backends.choice import default_threads, open_backend
from vividq.objective.bound.lower_bound import LowerBound
from vividq.objective.kernels import library
from vividq.objective.terms import CONTEST_WEIGHTS
from vividq.objective.threads import CutShortError, ThreadPool
from vividq.result import Result
from vividq.settings import DEFAULT_GAP, Settings, Watcher

MAX_DISTINCT_COLORS = 1 << 22  # Keeps memory under 2 GB.
SEARCH_SHARE = 0.3  # Of a time limit, for finding a result if none is given.

_SHORTFALLS = {
    "stalled": "the bound stopped tightening, so a smaller gap is out of reach without a better result",
    "time_limit": "the time limit cut the bound short",
    "interrupted": "the bound was interrupted",
}


@dataclass(frozen=True)
class Certificate:
    """Two scores that enclose the optimum. Printed, it is one sentence.

    Attributes
    ----------
    lower_bound : float
        No picture of at most that many colours scores less. This holds whatever the stop reason.
    upper_bound : float
        The score of the result that was given, or found.
    stop_reason : str
        ``"gap"`` if the gap asked for was reached, else ``"stalled"``, ``"time_limit"`` or ``"interrupted"``.
    seconds : float
        Without reading the picture or compiling.
    """

    lower_bound: float
    upper_bound: float
    stop_reason: str
    seconds: float

    @property
    def gap(self) -> float:
        """The share of the upper bound that a better palette might still save."""
        return _gap(self.lower_bound, self.upper_bound)

    def __str__(self) -> str:
        # Rounded outwards, so that the sentence is as true as the numbers.
        lower, percent = self.lower_bound * 100 // 1 / 100, math.ceil(self.gap * 1e4) / 100
        sentence = f"score {self.upper_bound:.2f}, nothing can score below {lower:.2f} (gap {percent:.2f}%)"
        return sentence if self.stop_reason == "gap" else f"{sentence}; {_SHORTFALLS[self.stop_reason]}"


def certify(
    image: ImageLike,
    *,
    colors: int = 37,
    weights: Sequence[float] = CONTEST_WEIGHTS,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
    result: Result | None = None,
    threads: int | None = None,
    on_progress: Watcher | None = None,
) -> Certificate:
    """Prove a score that no picture of at most `colors` colours can beat.

    Parameters
    ----------
    image : numpy.ndarray, PIL.Image.Image or path
        It is neither modified nor resized. Transparency is flattened over white.
    colors : int
        From 1 to 4,096. docs/bound.md says how far the bound is practical.
    weights : three floats
        Of the mean squared error, the largest colour cost and the mean colour cost.
    gap : float
        Stop once (upper − lower) / upper is at most this. At 0, go on until the bound stops tightening.
    time_limit : float, optional
        Seconds after which the bound so far is returned. Compiling the kernels does not count.
    result : Result, optional
        The picture to certify, which gives the upper bound. By default `solve` finds one at normal effort.
    threads : int, optional
        By default one for each core, up to eight. The bound does not depend on it.
    on_progress : callable, optional
        Called often with a `Progress` whose score is the lower bound. It may raise StopIteration to get that.

    Raises
    ------
    ValueError
        If an argument is out of range, or the picture cannot be read or has over 4,194,304 distinct colours.
    BackendError
        If the compiled kernels cannot be loaded.

    Examples
    --------
    ``print(certify("photo.jpg", result=solve("photo.jpg")))``
    """
    settings = Settings(colors, weights=weights, gap=gap, time_limit=time_limit, threads=threads)
    pixels = flatten(as_pixels(image))
    if result is not None:
        _check_result(result, settings.size)
    load_bound_kernels()

    budget, histogram = settings.budget(on_progress), open_backend("numba").histogram(pixels.reshape(-1, 3))
    if (distinct := len(histogram.keys)) > MAX_DISTINCT_COLORS:
        raise ValueError(
            f"a picture may have {MAX_DISTINCT_COLORS:,} colours to be certified, not {distinct:,}"
        )
    seconds = time_limit and SEARCH_SHARE * time_limit
    result = result or solve(
        pixels, colors=colors, weights=weights, effort="normal", time_limit=seconds, threads=threads
    )
    upper = score(pixels, result.image, weights=settings.objective_weights).total
    bound = LowerBound(histogram, result.palette, settings.size, settings.objective_weights)
    first_gap, target = _gap(bound.score, upper), upper * (1 - settings.gap)

    def pulse() -> None:
        budget.report(bound.score, 0, _share_closed(first_gap, _gap(bound.score, upper), gap))
        if not budget.affords(0):
            raise CutShortError

    pool = ThreadPool(settings.threads or default_threads(), pulse)
    with budget.stage("bound", 1.0), closing(pool), suppress(CutShortError):
        bound.tighten(upper, target, pool)
    reason = "gap" if bound.score >= target else budget.stop_reason.replace("finished", "stalled")
    return Certificate(bound.score, upper, reason, budget.seconds)


def load_bound_kernels() -> None:
    """Load the bound's kernels, or raise `BackendError`."""
    library.load("branch_and_bound", "pixels", "relax", "soft_gains", "tiles")


def _check_result(result: object, colors: int) -> None:
    if not isinstance(result, Result) or result.palette.shape[1] != 3:
        raise ValueError("result must be the Result of an opaque picture, or None")
    if len(result.palette) > colors:
        raise ValueError(f"result has {len(result.palette)} colours, but colors is {colors}")


def _gap(lower: float, upper: float) -> float:
    return (upper - lower) / upper if upper else 0.0


def _share_closed(first: float, now: float, wanted: float) -> float:
    """Tell how far a gap has come. Each stage takes off a similar share, so the scale is logarithmic."""
    wanted = max(wanted, first / 1000)
    return math.log(first / now) / math.log(first / wanted) if now > wanted else 1.0
