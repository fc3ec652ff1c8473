"""The work of ``vividq solve`` on one picture, afresh or from where an earlier run left it."""

import math
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

import vividq
from vividq import contest
from vividq.commands.batch.jobs import Done, Task, timed
from vividq.commands.shared.messages import printable
from vividq.io_utils.errors import FileError
from vividq.io_utils.read.pictures import Pixels, decode, flatten, resize
from vividq.io_utils.report import KEPT, Certified, Solved
from vividq.io_utils.seals import Seal, digest, seal_of, sealed
from vividq.settings import Settings, Watcher

# What the solver gets when loading has used up the time limit. It then makes its first pass and no more.
_LEAST_SECONDS = 1e-3

Bound = tuple[float, str, float]  # A proof's lower bound, stop reason and seconds.


@dataclass(frozen=True)
class Solving:
    """Whether each picture is also to get a sheet, and a proof."""

    plot: bool
    certify: bool

    def __call__(self, settings: Settings, task: Task, watcher: Watcher | None) -> Done:
        """Solve a picture as the grader sees it. A result that is already there is only ever improved."""
        original, loading = timed(lambda: as_graded(task.input, task.content))
        result, unfinished = _recalled(task, original, settings) if task.existing else (None, True)
        bound = result and _earlier_bound(task, result)
        if result is None or unfinished:
            search = settings.taken_by(
                vividq.solve, on_progress=_half(watcher, 0) if self.certify else watcher
            )
            if settings.time_limit is not None:
                search["time_limit"] = max(settings.time_limit - loading, _LEAST_SECONDS)
            found = vividq.solve(original, **search)
            result = result if result and result.score.total < found.score.total else found
        if self.certify and not (bound and _is_settled(bound, result, settings)):
            proving = settings.taken_by(vividq.certify, result=result, on_progress=_half(watcher, 1))
            proof = vividq.certify(original, **proving)
            bound = max(
                bound or (-math.inf, "", 0), (proof.lower_bound, proof.stop_reason, round(proof.seconds, 3))
            )

        kept = result.stop_reason == KEPT
        seconds = 0.0 if kept else round(loading + result.seconds, 3)
        facts = *result.score, result.indexed.palette, seconds, result.stop_reason, result.backend
        entry = (
            Certified(task.input, task.output, *facts, *bound)
            if bound
            else Solved(task.input, task.output, *facts)
        )
        files = [None if kept else result.to_bytes()]
        if self.plot and result.stop_reason != "interrupted" and not (kept and all(task.existing)):
            from vividq.plots.sheet import sheet_png

            files.append(sheet_png(printable(PurePath(task.input).name), original, result))
        limit = settings.time_limit if result.stop_reason == "time_limit" else None
        seal = Seal(digest(original.tobytes()), result.stop_reason, limit)
        return Done(entry, [file and sealed(file, seal) for file in files])


def as_graded(name: str, content: bytes) -> Pixels:
    """Return a file's pixels as the grader has them."""
    return resize(flatten(decode(name, content)), contest.SIZE)


def _recalled(task: Task, original: Pixels, settings: Settings) -> tuple[vividq.Result, bool]:
    """Return the result that an earlier run left, and whether this run can take its search further."""
    painted = flatten(decode(task.output, task.existing[0]))
    codes, labels = np.unique(painted @ np.array([1 << 16, 1 << 8, 1]), return_inverse=True)
    if painted.shape != original.shape or len(codes) != settings.size:
        raise FileError(f"{task.output} is not a 512×512 picture of {settings.size} colours.")
    score = vividq.score(original, painted, weights=settings.objective_weights)
    if not (seal := seal_of(task.existing[0])):  # Of version 0.1.0, where only the report can tell.
        own = [entry for entry in task.entries if math.isclose(entry.mse, score.mse)]
        others = [
            entry for entry in task.entries if math.isclose(entry.mean_color_cost, score.mean_color_cost)
        ]
        seal = Seal(
            digest(original.tobytes()) if own or not others else "", own[0].stop_reason if own else "", 0
        )
    if seal.original != digest(original.tobytes()):
        raise FileError(
            f"{task.output} was made from another picture; without --skip-existing it is replaced."
        )
    more_time = (settings.time_limit or math.inf) > (seal.time_limit or 0)
    palette = (codes[:, None] >> np.array([16, 8, 0])).astype(np.uint8)
    result = vividq.Result(palette, labels.reshape(contest.SIZE).astype(np.uint16), score, KEPT, "", 0.0, [])
    return result, seal.stop_reason == "interrupted" or (seal.stop_reason == "time_limit" and more_time)


def _earlier_bound(task: Task, kept: vividq.Result) -> Bound | None:
    """Return the bound of an entry with the kept picture's score, and so with its input and weights."""
    for entry in task.entries:
        if isinstance(entry, Certified) and np.allclose(
            [entry.score, entry.mse], kept.score[:2], rtol=1e-9, atol=0
        ):
            return entry.lower_bound, entry.bound_stop_reason, entry.bound_seconds
    return None


def _is_settled(bound: Bound, result: vividq.Result, settings: Settings) -> bool:
    return bound[1] == "stalled" or bound[0] >= (1 - settings.gap) * result.score.total


def _half(watcher: Watcher | None, half: int) -> Watcher | None:
    """Show progress in the first or second half of a picture's part of the bar."""
    if watcher is None:
        return None
    return lambda progress: watcher(progress._replace(fraction=(half + progress.fraction) / 2))
