"""The work of ``vividq solve`` on one picture."""

from pathlib import PurePath

import numpy as np

import vividq
from vividq import contest
from vividq.commands.batch.jobs import Done, Job, Task, timed
from vividq.commands.shared.messages import printable
from vividq.io_utils.errors import FileError
from vividq.io_utils.read.pictures import Pixels, decode, flatten, load, resize
from vividq.io_utils.report import Certified, Solved
from vividq.settings import Settings, Watcher

# What the solver gets when loading has used up the time limit. It then makes its first pass and no more.
_LEAST_SECONDS = 1e-3


def solve_task(plot: bool, certify: bool, settings: Settings, task: Task, watcher: Watcher | None) -> Done:
    """Solve a picture as the grader sees it. Draw its sheet, and certify it, if asked to."""
    original, loading = timed(lambda: _as_graded(task.input, task.content))
    search = settings.taken_by(vividq.solve)
    if settings.time_limit is not None:
        search["time_limit"] = max(settings.time_limit - loading, _LEAST_SECONDS)
    result = vividq.solve(original, on_progress=_half(watcher, 0) if certify else watcher, **search)
    facts = result.indexed.palette, round(loading + result.seconds, 3), result.stop_reason, result.backend
    entry = Solved(task.input, task.output, *result.score, *facts)
    if certify:
        proof = vividq.certify(
            original, result=result, on_progress=_half(watcher, 1), **settings.taken_by(vividq.certify)
        )
        bound = proof.lower_bound, proof.stop_reason, round(proof.seconds, 3)
        entry = Certified(task.input, task.output, *result.score, *facts, *bound)
    files = [result.to_bytes()]
    if plot and result.stop_reason != "interrupted":
        from vividq.plots.sheet import sheet_png

        files.append(sheet_png(printable(PurePath(task.input).name), original, result))
    return Done(entry, files)


def earlier_entry(settings: Settings, job: Job) -> Solved:
    """Score the picture that an earlier run left, so that a resumed run's report is whole."""
    original, painted = _as_graded(job.source.name, job.source.read()), flatten(load(job.outputs[0]))
    packed = np.unique(painted @ np.array([1 << 16, 1 << 8, 1]))
    if painted.shape != original.shape or len(packed) != settings.size:
        raise FileError(f"{job.outputs[0]} is not a 512×512 picture of {settings.size} colours.")
    score = vividq.score(original, painted, weights=settings.objective_weights)
    palette = (packed[:, None] >> np.array([16, 8, 0])).astype(np.uint8)
    return Solved(job.source.name, str(job.outputs[0]), *score, palette, 0.0, "skipped", "")


def _half(watcher: Watcher | None, half: int) -> Watcher | None:
    """Show progress in the first or second half of a picture's part of the bar."""
    if watcher is None:
        return None
    return lambda progress: watcher(progress._replace(fraction=(half + progress.fraction) / 2))


def _as_graded(name: str, content: bytes) -> Pixels:
    return resize(flatten(decode(name, content)), contest.SIZE)
