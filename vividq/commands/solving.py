"""The work of ``vividq solve`` on one picture."""

from pathlib import PurePath
from time import perf_counter
from typing import TypedDict

import numpy as np

import vividq
from io_utils.errors import FileError
from io_utils.pictures import Pixels, decode, flatten, load, resize
from io_utils.report import Solved
from io_utils.writing import png_bytes
from vividq.commands import contest
from vividq.commands.bounds import certified
from vividq.commands.jobs import Done, Job, Task, Watcher
from vividq.commands.messages import printable

# What the solver gets when loading has used up the time limit. It then makes its first pass and no more.
_LEAST_SECONDS = 1e-3


class Settings(TypedDict):
    """The arguments that go to `vividq.solve`, and into the report."""

    colors: int
    weights: tuple[float, float, float]
    effort: str
    time_limit: float | None
    seed: int
    backend: str
    threads: int | None


def solve_task(
    settings: Settings, plot: bool, gap: float | None, task: Task, watcher: Watcher | None
) -> Done:
    """Solve a picture as the grader sees it. Draw its sheet, and certify it to a `gap`, if asked to."""
    start = perf_counter()
    original = _as_graded(task.input, task.content)
    search = settings.copy()
    if (limit := settings["time_limit"]) is not None:
        search["time_limit"] = max(limit - (perf_counter() - start), _LEAST_SECONDS)
    result = vividq.solve(original, on_progress=watcher if gap is None else _half(watcher, 0), **search)
    entry = Solved(
        task.input,
        task.output,
        *_terms(result.score),
        palette=result.palette,
        seconds=round(perf_counter() - start, 3),
        stop_reason=result.stop_reason,
        backend=result.backend,
    )
    if gap is not None:
        certificate = vividq.certify(
            original,
            colors=settings["colors"],
            weights=settings["weights"],
            gap=gap,
            time_limit=limit,
            result=result,
            threads=settings["threads"],
            on_progress=_half(watcher, 1),
        )
        entry = certified(entry, certificate)
    files = [png_bytes(result.palette, result.labels)]
    if plot and result.stop_reason != "interrupted":
        from vividq.plots import sheet_png

        files.append(sheet_png(printable(PurePath(task.input).name), original, result))
    return Done(entry, files)


def earlier_entry(settings: Settings, job: Job) -> Solved:
    """Score the picture that an earlier run left, so that a resumed run's report is whole."""
    original, painted = _as_graded(job.source.name, job.source.read()), flatten(load(job.outputs[0]))
    packed = np.unique(painted @ np.array([1 << 16, 1 << 8, 1]))
    if painted.shape != original.shape or len(packed) != settings["colors"]:
        raise FileError(f"{job.outputs[0]} is not a 512×512 picture of {settings['colors']} colours.")
    score = vividq.score(original, painted, weights=settings["weights"])
    palette = (packed[:, None] >> np.array([16, 8, 0])).astype(np.uint8)
    return Solved(job.source.name, str(job.outputs[0]), *_terms(score), palette, 0.0, "skipped", "")


def _half(watcher: Watcher | None, half: int) -> Watcher | None:
    """Show progress in the first or second half of a picture's part of the bar."""
    if watcher is None:
        return None
    return lambda progress: watcher(progress._replace(fraction=(half + progress.fraction) / 2))


def _as_graded(name: str, content: bytes) -> Pixels:
    return resize(flatten(decode(name, content)), contest.SIZE)


def _terms(score: vividq.Score) -> tuple[float, float, float, float]:
    return score.total, score.mse, score.max_color_cost, score.mean_color_cost
