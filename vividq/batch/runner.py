"""The one batch runner: it reads each input, has it worked on, saves the result and goes on past failures."""

import logging
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, Literal

import vividq
from vividq.batch.interrupts import caught_interrupt
from vividq.batch.jobs import Done, Job, Outcome, StoredFiles, Task, Work, attempt
from vividq.batch.planning import BatchOptions
from vividq.heuristics.budget import Progress
from vividq.io_utils.errors import FileError
from vividq.io_utils.files import InputFile, make_folder, write_atomically, write_to_standard_output
from vividq.io_utils.inputs import STREAM, Source
from vividq.io_utils.outputs import check_is_free
from vividq.io_utils.report import KEPT, Entry, Failure, Report
from vividq.settings import Settings, Watcher

if TYPE_CHECKING:
    from vividq.batch.comparing import Comparison

# Unless --jobs is given, work moves to several processes once it has gone on for the first of these many
# seconds, and looks like taking the second more. Starting them takes about half a second.
TRIAL_SECONDS, MIN_SECONDS_LEFT = 0.5, 3.0
MIN_TASK_SECONDS = 0.004  # A quicker picture takes about as long to send to a process.

_LOG = logging.getLogger(__name__)

# `solve` looks into its earlier results when it resumes, and on Ctrl-C saves the best so far.
# `check` saves nothing.
Mode = Literal["write", "solve", "in place", "check"]
Show = Callable[[float, str], None]  # It takes the number of pictures that are done, and a caption.


class Batch:
    """Jobs, and the report that running them fills in."""

    def __init__(
        self,
        jobs: Sequence[Job],
        options: BatchOptions,
        settings: Settings,
        asked: dict[str, Any],
        mode: Mode = "write",
    ) -> None:
        """Prepare the output folder. `asked` is what the report is to say of the settings."""
        self.jobs, self.options, self.settings, self.mode = jobs, options, settings, mode
        self.report, self.saved, self._finished = Report(vividq.__version__, asked), 0, 0
        self.comparisons: dict[str, Comparison] = {}  # By input, under --review.
        self._inputs: dict[str, InputFile] = {}  # Those under way that are to be replaced, or to give times.
        if jobs and mode in ("write", "solve"):
            make_folder(Path(os.path.commonpath([job.outputs[0].absolute().parent for job in jobs])))

    def run(self, work: Work, show: Show) -> None:
        """Do the jobs, and list them in their order."""
        self._show = show
        with (
            caught_interrupt(deferred=self.mode == "solve" and not self.options.spread) as self._interrupted,
            closing(self._outcomes(work)) as outcomes,
        ):
            for number, outcome in outcomes:
                self._record(self.jobs[number], outcome)
                show(self._finished, self.jobs[number].source.path.name)
        self.report.interrupted = self._interrupted()
        order = {job.source.name: number for number, job in enumerate(self.jobs)}
        self.report.images.sort(key=lambda entry: order[entry["input"]])
        self.report.skipped.sort(key=order.__getitem__)
        self.report.failures.sort(key=lambda entry: order[entry["input"]])

    def _outcomes(self, work: Work) -> Generator[Outcome, None, None]:
        tasks, started, processes = self._tasks(), perf_counter(), self.options.jobs or 1
        if not self.options.spread:
            for count, task in enumerate(tasks, 1):
                self._show(task.number, self.jobs[task.number].source.path.name)
                yield attempt(work, self.settings, task, self._watcher(task.number))
                if (
                    processes := self._useful_processes(
                        self.jobs[task.number + 1 :], perf_counter() - started, count
                    )
                ) > 1:
                    break
            else:
                return
        from vividq.batch.workers import WorkersLostError, in_processes, on_cluster

        do = partial(attempt, work, replace(self.settings, threads=self.settings.threads or 1))
        try:
            scheduler = self.options.scheduler
            yield from on_cluster(do, tasks, scheduler) if scheduler else in_processes(do, tasks, processes)
        except WorkersLostError as error:
            _LOG.error("Error: Stopped because %s; --skip-existing resumes.", error)
            report = self.report
            seen = {
                *report.skipped,
                *(entry["input"] for entry in report.images),
                *(entry["input"] for entry in report.failures),
            }
            left = (job.source.name for job in self.jobs if job.source.name not in seen)
            report.failures += [Failure(input=name, error=f"Not done because {error}.") for name in left]

    def _useful_processes(self, left: Sequence[Job], seconds: float, done: int) -> int:
        """Return how many processes should do the jobs that are left, if that is for us to choose."""
        is_free = self.options.jobs is None and self.settings.threads is None and self.mode != "solve"
        if (
            not is_free
            or seconds < TRIAL_SECONDS
            or len(left) < 2
            or seconds / done < MIN_TASK_SECONDS
            or seconds / done * len(left) < MIN_SECONDS_LEFT
        ):
            return 1
        from vividq.batch.workers import affordable_processes

        self.options = replace(self.options, jobs=1)  # The choice is made once.
        return affordable_processes([job.source.path for job in left])

    def _tasks(self) -> Iterator[Task]:
        for number, job in enumerate(self.jobs):
            if self._interrupted():
                return
            needed = job.outputs[:1] if self.mode == "solve" else job.outputs  # `solve` adds what is missing.
            resumed = self.options.skip_existing and all(map(os.path.isfile, needed))
            if resumed and self.mode != "solve":
                self.report.skipped.append(job.source.name)
                self._finished += 1
                continue
            try:
                self._check_is_free(job, job.outputs[0])
                existing = [Source(at, at).read() if at.is_file() else b"" for at in job.outputs if resumed]
                content, frames = job.source.read(), StoredFiles(job.frames)
                if (
                    self.mode != "check"
                    and (self.mode == "in place" or self.options.keep_time)
                    and job.source.path.is_file()
                ):
                    self._inputs[job.source.name] = InputFile.of(
                        job.source.path, content, self.options.keep_time
                    )
                target = [os.path.realpath(job.source.path)] if job.source.path.is_symlink() else []
                yield Task(
                    number,
                    job.source.name,
                    job.outputs[0].as_posix(),
                    content,
                    frames,
                    existing,
                    job.entry,
                    job.is_read_only,
                    [*job.aliases, *target],
                )
            except FileError as error:
                self._record(job, str(error))

    def _watcher(self, number: int) -> Watcher:
        def watch(progress: Progress) -> None:
            if self._interrupted():
                raise StopIteration
            state = f"at least {progress.score:.2f}" if progress.stage == "bound" else f"{progress.score:.2f}"
            state = progress.stage if progress.stage.startswith("frame ") else state
            self._show(number + progress.fraction, f"{state} {self.jobs[number].source.path.name}")

        return watch

    def _record(self, job: Job, outcome: Done | str) -> None:
        self._finished += 1
        if isinstance(outcome, str):
            self._fail(job, outcome)
            return
        for message in outcome.messages:
            _LOG.info("%s: %s", job.source.name, message)
        (picture, *others), stop_reason = outcome.files, outcome.entry["stop_reason"]
        if outcome.comparison:
            self.comparisons[job.source.name] = outcome.comparison
        try:
            self._save(job, job.outputs[0], picture)
            self.saved += picture is not None
            self.report.skipped += [job.source.name] if stop_reason == KEPT else []
            is_reported = self.options.as_json or self.mode == "solve"
            self.report.images.append(outcome.entry if is_reported else _for_a_table(outcome.entry))
            for path, content in zip(job.outputs[1:], others, strict=False):
                self._save(job, path, content)
        except FileError as error:
            self._fail(job, str(error))
        if stop_reason == "time_limit":
            _LOG.info("%s: the time limit cut the search short.", job.source.name)

    def _fail(self, job: Job, message: str) -> None:
        _LOG.error("Error: %s", message)
        self.report.failures.append(Failure(input=job.source.name, error=message))

    def _save(self, job: Job, path: Path, content: bytes | None) -> None:
        if content is None or self.mode == "check":
            return
        if path == STREAM:
            write_to_standard_output(content)
            return
        source = self._inputs.pop(job.source.name, None)
        if source and self.mode == "in place":
            source.replace(content)
            return
        self._check_is_free(job, path)  # Again, since a search can take long.
        make_folder(path.parent)
        write_atomically(path, content)
        if source:
            source.give_time_to(path)

    def _check_is_free(self, job: Job, path: Path) -> None:
        if self.mode in ("write", "solve"):
            check_is_free(path, self.options.force or path == STREAM, job.may_replace)


def _for_a_table(entry: Entry) -> Entry:
    """Drop the large fields that only JSON shows, so that a long batch takes little memory."""
    entry.pop("statistics", None)
    if palette := entry.pop("palette", None):
        entry["colors"] = len(palette)
    return entry
