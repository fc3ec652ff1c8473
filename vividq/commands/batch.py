"""The one batch runner: it reads each input, has it worked on, saves the result and goes on past failures."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import click

import vividq
from io_utils.errors import FileError
from io_utils.inputs import STREAM
from io_utils.report import Failed, Report, Solved
from io_utils.writing import make_folder, write_atomically, write_to_standard_output
from vividq.commands.interrupts import caught_interrupt
from vividq.commands.jobs import Done, Job, Outcome, Task, Work, attempt
from vividq.commands.messages import Status, say


@dataclass(frozen=True)
class BatchOptions:
    """The options that every batch takes; docs/batches.md describes them."""

    recursive: bool
    skip_existing: bool
    jobs: int
    scheduler: str | None
    force: bool = False

    def __post_init__(self) -> None:
        if self.force and self.skip_existing:
            raise click.UsageError("--force and --skip-existing contradict each other, so give only one.")
        if self.jobs != 1 and self.scheduler is not None:
            raise click.UsageError("--scheduler uses the cluster's workers, so it does not go with --jobs.")

    @property
    def spread(self) -> bool:
        """Whether the work is done in other processes."""
        return self.jobs != 1 or self.scheduler is not None


@dataclass
class Batch:
    """Jobs, and the report that running them fills in.

    A `contest` batch replaces its earlier results, and Ctrl-C makes it save the current search's best.
    """

    jobs: Sequence[Job]
    options: BatchOptions
    report: Report
    contest: bool = False

    def run(self, work: Work, recall: Callable[[Job], Solved] | None = None) -> None:
        """Do the jobs, and list them in their order. `recall` makes the entry of one that is skipped."""
        from vividq.commands.progress import progress_bar

        self._recall = recall
        with (
            caught_interrupt(deferred=self.contest and not self.options.spread) as self._interrupted,
            progress_bar(len(self.jobs)) as self._show,
            closing(self._outcomes(work)) as outcomes,
        ):
            for done, (number, outcome) in enumerate(outcomes, 1):
                self._show(done + len(self.report.skipped), self.jobs[number].source.path.name)
                self._record(self.jobs[number], outcome)
        self.report.interrupted = self._interrupted()
        order = {job.source.name: number for number, job in enumerate(self.jobs)}
        self.report.images.sort(key=lambda entry: order[entry.input])
        self.report.failures.sort(key=lambda entry: order[entry.input])

    def conclude(self, where: str) -> Status:
        """Say how it went, and return the exit status."""
        report = self.report
        saved = len({entry.input for entry in report.images}.difference(report.skipped))
        opening = "Interrupted. " if report.interrupted else ""
        skipped = f" Skipped {len(report.skipped)} already there." if report.skipped else ""
        noun = "picture" if len(self.jobs) == 1 else "pictures"
        if len(self.jobs) > 1 or not report.failures:
            say(f"{opening}Saved {saved} of {len(self.jobs)} {noun} {where}.{skipped}")
        return Status.INTERRUPTED if report.interrupted else Status.FAILED if report.failures else Status.DONE

    def _fail(self, job: Job, message: str) -> None:
        say(f"Error: {message}")
        self.report.failures.append(Failed(job.source.name, message))

    def _outcomes(self, work: Work) -> Generator[Outcome, None, None]:
        if not self.options.spread:
            for task in self._tasks():
                self._show(task.number, self.jobs[task.number].source.path.name)
                yield attempt(work, task, self._watcher(task.number))
            return
        from vividq.commands.workers import WorkersLostError, in_processes, on_cluster

        try:
            if self.options.scheduler is None:
                yield from in_processes(work, self._tasks(), self.options.jobs)
            else:
                yield from on_cluster(work, self._tasks(), self.options.scheduler)
        except WorkersLostError as error:
            say(f"Error: Stopped because {error}; --skip-existing resumes.")
            seen = {entry.input for entry in self.report.images}
            seen.update(self.report.skipped, (entry.input for entry in self.report.failures))
            left = (job.source.name for job in self.jobs if job.source.name not in seen)
            self.report.failures += [Failed(name, f"Not done because {error}.") for name in left]

    def _tasks(self) -> Iterator[Task]:
        for number, job in enumerate(self.jobs):
            if self._interrupted():
                return
            try:
                if self.options.skip_existing and all(map(os.path.isfile, job.outputs)):
                    self.report.images += [self._recall(job)] if self._recall else []
                    self.report.skipped.append(job.source.name)
                else:
                    self._check_is_free(job.outputs[0])
                    yield Task(number, job.source.name, str(job.outputs[0]), job.source.read())
            except FileError as error:
                self._fail(job, str(error))

    def _watcher(self, number: int) -> Callable[[vividq.Progress], None]:
        def watch(progress: vividq.Progress) -> None:
            if self._interrupted():
                raise StopIteration
            score = f"at least {progress.score:.2f}" if progress.stage == "bound" else f"{progress.score:.2f}"
            self._show(number + progress.fraction, f"{score} {self.jobs[number].source.path.name}")

        return watch

    def _record(self, job: Job, outcome: Done | str) -> None:
        if isinstance(outcome, str):
            self._fail(job, outcome)
            return
        try:
            self._save(job.outputs[0], outcome.files[0])
            self.report.images.append(outcome.entry)
            for path, content in zip(job.outputs[1:], outcome.files[1:], strict=False):
                self._save(path, content)
        except FileError as error:
            self._fail(job, str(error))
        if outcome.entry.stop_reason == "time_limit":
            say(f"{job.source.name}: the time limit cut the search short.")

    def _save(self, path: Path, content: bytes) -> None:
        if path == STREAM:
            write_to_standard_output(content)
        else:
            self._check_is_free(path)
            make_folder(path.parent)
            write_atomically(path, content)

    def _check_is_free(self, path: Path) -> None:
        if not (self.contest or self.options.force or path == STREAM) and os.path.lexists(path):
            raise FileError(f"{path} is already there; --force replaces it, and --skip-existing keeps it.")
