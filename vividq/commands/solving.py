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


def solve_task(settings: Settings, plot: bool, task: Task, watcher: Watcher | None) -> Done:
    """Solve a picture as the grader sees it, and draw its sheet if one is wanted."""
    start = perf_counter()
    original = _as_graded(task.input, task.content)
    settings = settings.copy()
    if (limit := settings["time_limit"]) is not None:
        settings["time_limit"] = max(limit - (perf_counter() - start), _LEAST_SECONDS)
    result = vividq.solve(original, on_progress=watcher, **settings)
    entry = Solved(
        task.input,
        task.output,
        *_terms(result.score),
        palette=result.palette,
        seconds=round(perf_counter() - start, 3),
        stop_reason=result.stop_reason,
        backend=result.backend,
    )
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


def _as_graded(name: str, content: bytes) -> Pixels:
    return resize(flatten(decode(name, content)), contest.SIZE)


def _terms(score: vividq.Score) -> tuple[float, float, float, float]:
    return score.total, score.mse, score.max_color_cost, score.mean_color_cost
