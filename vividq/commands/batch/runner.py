"""The one batch runner: it reads each input, has it worked on, saves the result and goes on past failures."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import vividq
from vividq.commands.batch.interrupts import caught_interrupt
from vividq.commands.batch.jobs import Done, Job, Outcome, Task, Work, attempt
from vividq.commands.batch.planning import BatchOptions
from vividq.commands.batch.workers import WorkersLostError, in_processes, on_cluster
from vividq.commands.shared.messages import Status, say, usage_errors
from vividq.commands.shared.outputs import check_is_free
from vividq.commands.shared.progress import progress_bar
from vividq.io_utils.errors import FileError
from vividq.io_utils.inputs import STREAM, Source
from vividq.io_utils.report import KEPT, Failed, Report
from vividq.io_utils.write.files import make_folder, write_atomically, write_to_standard_output
from vividq.settings import Settings, Watcher


class Batch:
    """Jobs for one of the library's functions, and the report that running them fills in.

    A batch for `solve` looks into its earlier results when it resumes, and on Ctrl-C saves the best so far.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        options: BatchOptions,
        settings: Settings,
        function: Callable[..., object] = vividq.quantize,
    ) -> None:
        self.jobs, self.options, self.contest = jobs, options, function is vividq.solve
        self._saved = self._done = self._passed = 0
        self.settings = replace(settings, threads=settings.threads or 1) if options.spread else settings
        self.report = Report(vividq.__version__, settings.taken_by(function))
        with usage_errors():
            if options.scheduler is None:
                settings.load_kernels()
            make_folder(Path(os.path.commonpath([job.outputs[0].absolute().parent for job in jobs])))

    def run(self, work: Work) -> None:
        """Do the jobs, and list them in their order."""
        with (
            caught_interrupt(deferred=self.contest and not self.options.spread) as self._interrupted,
            progress_bar(len(self.jobs)) as self._show,
            closing(self._outcomes(partial(attempt, work, self.settings))) as outcomes,
        ):
            for done, (number, outcome) in enumerate(outcomes, 1):
                self._show(done + self._passed, self.jobs[number].source.path.name)
                self._record(self.jobs[number], outcome)
        self.report.interrupted = self._interrupted()
        order = {job.source.name: number for number, job in enumerate(self.jobs)}
        self.report.images.sort(key=lambda entry: order[entry.input])
        self.report.skipped.sort(key=order.__getitem__)
        self.report.failures.sort(key=lambda entry: order[entry.input])

    def conclude(self, print_table: Callable[[list[Any]], None], where: str) -> Status:
        """Print the results, say how it went, and return the exit status."""
        report = self.report
        if self.options.as_json:
            click.echo(report.to_json(), nl=False)
        elif self.jobs[0].outputs[0] == STREAM:
            where = "on standard output"
        elif self._done:
            print_table(report.images)
        opening = "Interrupted. " if report.interrupted else ""
        skipped = f" Skipped {len(report.skipped)} already there." if report.skipped else ""
        noun = "picture" if len(self.jobs) == 1 else "pictures"
        if len(self.jobs) > 1 or not report.failures:
            say(f"{opening}Saved {self._saved} of {len(self.jobs)} {noun} {where}.{skipped}")
        return Status.INTERRUPTED if report.interrupted else Status.FAILED if report.failures else Status.DONE

    def _fail(self, job: Job, message: str) -> None:
        say(f"Error: {message}")
        self.report.failures.append(Failed(job.source.name, message))

    def _outcomes(self, do: Callable[..., Outcome]) -> Generator[Outcome, None, None]:
        if not self.options.spread:
            for task in self._tasks():
                self._show(task.number, self.jobs[task.number].source.path.name)
                yield do(task, self._watcher(task.number))
            return
        try:
            if self.options.scheduler is None:
                yield from in_processes(do, self._tasks(), self.options.jobs)
            else:
                yield from on_cluster(do, self._tasks(), self.options.scheduler)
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
            resumed = self.options.skip_existing and os.path.isfile(job.outputs[0])  # noqa: PTH113
            if resumed and not self.contest:
                self.report.skipped.append(job.source.name)
                self._passed += 1
                continue
            try:
                self._check_is_free(job, job.outputs[0])
                existing = [Source(at, at).read() if at.is_file() else b"" for at in job.outputs if resumed]
                content, frames = job.source.read(), [(frame.name, frame.read()) for frame in job.frames]
                yield Task(number, job.source.name, str(job.outputs[0]), content, frames, existing, job.entry)
            except FileError as error:
                self._fail(job, str(error))

    def _watcher(self, number: int) -> Watcher:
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
        for note in outcome.notes:
            say(f"{job.source.name}: {note}")
        picture, *others = outcome.files
        try:
            self._save(job, job.outputs[0], picture)
            self._done += 1
            self._saved += picture is not None
            self.report.skipped += [job.source.name] if outcome.entry.stop_reason == KEPT else []
            self.report.images.append(outcome.entry)
            for path, content in zip(job.outputs[1:], others, strict=False):
                self._save(job, path, content)
        except FileError as error:
            self._fail(job, str(error))
        if outcome.entry.stop_reason == "time_limit":
            say(f"{job.source.name}: the time limit cut the search short.")

    def _save(self, job: Job, path: Path, content: bytes | None) -> None:
        if content is None:
            return
        if path == STREAM:
            write_to_standard_output(content)
        else:
            self._check_is_free(job, path)  # Again, since a search can take long.
            make_folder(path.parent)
            write_atomically(path, content)

    def _check_is_free(self, job: Job, path: Path) -> None:
        check_is_free(path, self.options.force or path == STREAM, job.is_ours)
