"""The work of ``vividq solve``: picture after picture, going on past those that fail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TypedDict

import vividq
from io_utils.errors import FileError
from io_utils.pictures import Pixels, flatten, load, resize
from io_utils.report import Failed, Report, Solved
from io_utils.writing import write_atomically
from vividq.commands import contest
from vividq.commands.messages import printable, say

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


@dataclass(frozen=True)
class Job:
    """One input, where its result goes, and where its sheet goes if one is wanted."""

    source: Path
    output: Path
    sheet: Path | None


def solve_batch(jobs: Sequence[Job], settings: Settings, interrupted: Callable[[], bool]) -> Report:
    """Solve and save each picture, until `interrupted` says to wind up the current one and stop."""
    from vividq.commands.progress import progress_bar

    report = Report(vividq.__version__, dict(settings))
    with progress_bar(len(jobs)) as show:

        def watch(done: int, progress: vividq.Progress) -> None:
            if interrupted():
                raise StopIteration
            show(done + progress.fraction, f"{progress.score:.2f} {jobs[done].source.name}")

        for done, job in enumerate(jobs):
            if interrupted():
                break
            show(done, job.source.name)
            try:
                original, result, seconds = _solve_file(job.source, settings, partial(watch, done))
                result.save(job.output)
                report.images.append(_entry(job, result, seconds))
                if result.stop_reason == "time_limit":
                    say(f"{job.source}: the time limit cut the search short.")
                if job.sheet and not interrupted():
                    from vividq.plots import sheet_png

                    write_atomically(job.sheet, sheet_png(printable(job.source.name), original, result))
            except FileError as error:
                say(f"Error: {error}")
                report.failures.append(Failed(str(job.source), str(error)))
    report.interrupted = interrupted()
    return report


def _solve_file(
    path: Path, settings: Settings, on_progress: Callable[[vividq.Progress], None]
) -> tuple[Pixels, vividq.Result, float]:
    """Return the pixels that the grader sees, their result, and the seconds taken with loading."""
    start = perf_counter()
    try:
        original = resize(flatten(load(path)), contest.SIZE)
        settings = settings.copy()
        if (limit := settings["time_limit"]) is not None:
            settings["time_limit"] = max(limit - (perf_counter() - start), _LEAST_SECONDS)
        result = vividq.solve(original, on_progress=on_progress, **settings)
    except MemoryError as error:
        raise FileError(f"Cannot solve {path}: there is not enough memory.") from error
    except vividq.BackendError as error:
        raise FileError(f"Cannot solve {path}: {error}") from error
    return original, result, perf_counter() - start


def _entry(job: Job, result: vividq.Result, seconds: float) -> Solved:
    return Solved(
        input=str(job.source),
        output=str(job.output),
        score=result.score.total,
        mse=result.score.mse,
        max_color_cost=result.score.max_color_cost,
        mean_color_cost=result.score.mean_color_cost,
        palette=result.palette.tolist(),
        seconds=round(seconds, 3),
        stop_reason=result.stop_reason,
        backend=result.backend,
    )
