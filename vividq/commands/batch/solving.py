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
        limit = settings.time_limit if result.stop_reason == "time_limit" else None
        seal = Seal(digest(original.tobytes()), result.stop_reason, limit)
        files = [None if kept else sealed(result.to_bytes(), seal)]
        seal = seal._replace(original=digest(original.tobytes() + result.image.tobytes()))
        if self.plot and result.stop_reason != "interrupted" and not (kept and _has_sheet(task, seal)):
            from vividq.plots.sheet import sheet_png

            title = printable(PurePath(task.input).name)
            files.append(sealed(sheet_png(title, original, result, bound[0] if bound else None), seal))
        return Done(entry, files)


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
    seal, entry = seal_of(task.existing[0]), task.entry
    if seal:
        foreign = seal.original != digest(original.tobytes())
    else:  # Of version 0.1.0, where only the report can tell.
        foreign = bool(entry and not math.isclose(entry.mse, score.mse))
        seal = Seal("", entry.stop_reason if entry else "", None)
    if foreign:
        raise FileError(
            f"{task.output} was made from another picture; without --skip-existing it is replaced."
        )
    more_time = (settings.time_limit or math.inf) > (seal.time_limit or 0)
    palette = (codes[:, None] >> np.array([16, 8, 0])).astype(np.uint8)
    result = vividq.Result(palette, labels.reshape(contest.SIZE).astype(np.uint16), score, KEPT, "", 0.0, [])
    return result, seal.stop_reason == "interrupted" or (seal.stop_reason == "time_limit" and more_time)


def _earlier_bound(task: Task, kept: vividq.Result) -> Bound | None:
    """Return the bound of an entry with the kept picture's score, and so with its input and weights."""
    entry = task.entry
    if isinstance(entry, Certified) and all(map(math.isclose, (entry.score, entry.mse), kept.score)):
        return entry.lower_bound, entry.bound_stop_reason, entry.bound_seconds
    return None


def _has_sheet(task: Task, wanted: Seal) -> bool:
    """Tell whether the sheet that is there shows the kept picture. One without a seal is as old as that."""
    picture, sheet = task.existing
    seal = seal_of(sheet)
    return seal.original == wanted.original if seal else bool(sheet) and not seal_of(picture)


def _is_settled(bound: Bound, result: vividq.Result, settings: Settings) -> bool:
    return bound[1] == "stalled" or bound[0] >= (1 - settings.gap) * result.score.total


def _half(watcher: Watcher | None, half: int) -> Watcher | None:
    """Show progress in the first or second half of a picture's part of the bar."""
    if watcher is None:
        return None
    return lambda progress: watcher(progress._replace(fraction=(half + progress.fraction) / 2))
