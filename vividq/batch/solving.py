"""The work of ``vividq solve`` on one picture, afresh or from where an earlier run left it."""

import math
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

import vividq
from vividq import contest
from vividq.batch.converting import scores_of
from vividq.batch.jobs import Done, Task, timed
from vividq.io_utils.errors import FileError, printable
from vividq.io_utils.marks import SolveMark
from vividq.io_utils.pictures.indexed import Indexed
from vividq.io_utils.pictures.pixels import decode, flatten, resize
from vividq.io_utils.report import KEPT, Entry, digest
from vividq.objective.arrays import Pixels
from vividq.result import Result
from vividq.settings import Settings, Watcher

# What the solver gets when loading has used up the time limit. It then makes its first pass and no more.
_MIN_SECONDS = 1e-3


class Bound(NamedTuple):
    """What the report says of a proof."""

    lower_bound: float
    stop_reason: str
    seconds: float


def solve_task(settings: Settings, task: Task, watcher: Watcher | None, *, plot: bool, certify: bool) -> Done:
    """Solve a picture as the grader sees it. A result that is already there is only ever improved."""
    original, loading = timed(lambda: resize(flatten(decode(task.input, task.content)), contest.SIZE))
    result, unfinished = _earlier_result(task, original, settings) if task.existing else (None, True)
    bound = _earlier_bound(task, result) if result else None
    colors, weights = settings.size, settings.objective_weights
    if result is None or unfinished:
        search = settings.search
        search["time_limit"] = settings.time_limit and max(settings.time_limit - loading, _MIN_SECONDS)
        progress = _half(watcher, 0) if certify else watcher
        found = vividq.solve(
            original,
            colors=colors,
            weights=weights,
            backend=settings.backend,
            on_progress=progress,
            **search,
            **settings.annealing_options,
        )
        result = result if result and result.score.total < found.score.total else found
    if certify and not (bound and _is_settled(bound, result, settings)):
        proof = vividq.certify(
            original,
            colors=colors,
            weights=weights,
            gap=settings.gap,
            time_limit=settings.time_limit,
            result=result,
            threads=settings.threads,
            on_progress=_half(watcher, 1),
        )
        bound = max(
            filter(None, [bound, Bound(proof.lower_bound, proof.stop_reason, round(proof.seconds, 3))])
        )

    kept = result.stop_reason == KEPT
    entry = Entry(input=task.input, output=task.output) | scores_of(result)
    entry |= Entry(
        seconds=0.0 if kept else round(loading + result.seconds, 3), stop_reason=result.stop_reason
    )
    if bound:
        entry |= Entry(
            lower_bound=bound.lower_bound, bound_stop_reason=bound.stop_reason, bound_seconds=bound.seconds
        )
    limit = settings.time_limit if result.stop_reason == "time_limit" else None
    mark = SolveMark(digest(original.tobytes()), result.stop_reason, limit)
    files = [None if kept else mark.added_to(result.to_bytes())]
    mark = mark._replace(original=digest(original.tobytes() + result.image.tobytes()))
    if plot and result.stop_reason != "interrupted" and not (kept and _has_sheet(task, mark)):
        from vividq.plots.sheet import sheet_png

        title = printable(PurePath(task.input).name)
        files.append(mark.added_to(sheet_png(title, original, result, bound.lower_bound if bound else None)))
    return Done(entry, files)


def _earlier_result(task: Task, original: Pixels, settings: Settings) -> tuple[Result, bool]:
    """Return the result that an earlier run left, and whether this run can take its search further."""
    painted, mark = flatten(decode(task.output, task.existing[0])), SolveMark.of(task.existing[0])
    picture = Indexed.of_pixels([painted])
    if painted.shape != original.shape or len(picture.palette) != settings.size:
        raise FileError(f"{task.output} is not a 512×512 picture of {settings.size} colours.")
    if not mark or mark.original != digest(original.tobytes()):
        raise FileError(
            f"{task.output} was made from another picture; without --skip-existing it is replaced."
        )
    more_time = (settings.time_limit or math.inf) > (mark.time_limit or 0)
    picture = picture.reordered(np.lexsort(picture.palette.T[::-1]))
    score = vividq.score(original, painted, weights=settings.objective_weights)
    result = Result(picture.palette, picture.frames, score, KEPT, "", 0.0, [])
    return result, mark.stop_reason == "interrupted" or (mark.stop_reason == "time_limit" and more_time)


def _earlier_bound(task: Task, kept: Result) -> Bound | None:
    """Return the bound of an entry with the kept picture's score, and so with its input and weights."""
    entry = task.entry or Entry()
    if "lower_bound" in entry and all(map(math.isclose, (entry["score"], entry["mse"]), kept.score)):
        return Bound(entry["lower_bound"], entry["bound_stop_reason"], entry["bound_seconds"])
    return None


def _has_sheet(task: Task, wanted: SolveMark) -> bool:
    """Tell whether the sheet that is there shows the kept picture."""
    mark = SolveMark.of(task.existing[1])
    return mark is not None and mark.original == wanted.original


def _is_settled(bound: Bound, result: Result, settings: Settings) -> bool:
    return bound.stop_reason == "stalled" or bound.lower_bound >= (1 - settings.gap) * result.score.total


def _half(watcher: Watcher | None, half: int) -> Watcher | None:
    """Show progress in the first or second half of a picture's part of the bar."""
    if watcher is None:
        return None
    return lambda progress: watcher(progress._replace(fraction=(half + progress.fraction) / 2))
