"""`certify`: a proof of how near the optimum a result is."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from numbers import Real
from time import perf_counter

from heuristics.budget import Progress
from io_utils.pictures import ImageLike, as_pixels, flatten
from objective.backends import announcing, default_threads, open_backend
from objective.terms import CONTEST_WEIGHTS, Array, Weights
from objective.workers import Workers
from vividq.api import score, solve
from vividq.arguments import MOST_COLORS, seconds_or_none, three_weights, whole_number
from vividq.result import Result

DEFAULT_GAP = 0.0025
MOST_DISTINCT_COLORS = 1 << 22  # Keeps memory under 2 GB.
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


class _CutShortError(Exception):
    """Unwinds the work on a bound. Its argument is the stop reason."""


def certify(
    image: ImageLike,
    *,
    colors: int = 37,
    weights: Sequence[float] = CONTEST_WEIGHTS,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
    result: Result | None = None,
    threads: int | None = None,
    on_progress: Callable[[Progress], object] | None = None,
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
        If Numba cannot run here.

    Examples
    --------
    ``print(certify("photo.jpg", result=solve("photo.jpg")))``
    """
    colors, weights = whole_number("colors", colors, 1, MOST_COLORS), three_weights(weights)
    gap, time_limit = gap_share(gap), seconds_or_none(time_limit)
    threads = default_threads() if threads is None else whole_number("threads", threads, 1)
    pixels = flatten(as_pixels(image))
    if result is not None:
        _check_result(result, colors)
    warm_up_bound()
    from objective.bound import LowerBound

    started = perf_counter()
    histogram = open_backend("numba").histogram(pixels.reshape(-1, 3))
    if (distinct := len(histogram.keys)) > MOST_DISTINCT_COLORS:
        raise ValueError(
            f"a picture may have {MOST_DISTINCT_COLORS:,} colours to be certified, not {distinct:,}"
        )
    result = result or _search(pixels, colors, weights, time_limit, threads)
    upper = score(pixels, result.image, weights=weights).total
    bound = LowerBound(histogram, result.palette, colors, weights)

    def pulse() -> None:
        seconds = perf_counter() - started
        spent = seconds / (time_limit or math.inf)
        if on_progress:
            fraction = max(_share_closed(first_gap, _gap(bound.score, upper), gap), spent)
            try:
                on_progress(Progress(min(fraction, 1.0), seconds, bound.score, "bound"))
            except StopIteration:
                raise _CutShortError("interrupted") from None
        if spent >= 1:
            raise _CutShortError("time_limit")

    first_gap, reason = _gap(bound.score, upper), "stalled"
    with closing(Workers(threads, pulse)) as workers:
        try:
            bound.tighten(upper, upper * (1 - gap), workers)
        except _CutShortError as stop:
            (reason,) = stop.args
    reason = "gap" if bound.score >= upper * (1 - gap) else reason
    return Certificate(bound.score, upper, reason, perf_counter() - started)


def warm_up_bound(on_compile: Callable[[], object] | None = None) -> None:
    """Load the bound's kernels. `on_compile` is called first if they must be compiled."""
    with announcing(on_compile):
        open_backend("numba")
        from objective.bound import load_kernels

        load_kernels()


def gap_share(value: float) -> float:
    """Return a gap, if it is a share of the score."""
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 <= float(value) < 1):
        raise ValueError(f"gap must be a number from 0 to below 1, not {value!r}")
    return float(value)


def _check_result(result: object, colors: int) -> None:
    if not isinstance(result, Result) or result.palette.shape[1] != 3:
        raise ValueError("result must be the Result of an opaque picture, or None")
    if len(result.palette) > colors:
        raise ValueError(f"result has {len(result.palette)} colours, but colors is {colors}")


def _search(pixels: Array, colors: int, weights: Weights, time_limit: float | None, threads: int) -> Result:
    limit = None if time_limit is None else SEARCH_SHARE * time_limit
    return solve(
        pixels,
        colors=colors,
        weights=weights,
        effort="normal",
        time_limit=limit,
        backend="numba",
        threads=threads,
    )


def _gap(lower: float, upper: float) -> float:
    return (upper - lower) / upper if upper else 0.0


def _share_closed(first: float, now: float, wanted: float) -> float:
    """Tell how far a gap has come. Each stage takes off a similar share, so the scale is logarithmic."""
    wanted = max(wanted, first / 1000)
    return math.log(first / now) / math.log(first / wanted) if now > wanted else 1.0
