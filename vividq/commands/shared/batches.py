"""Running a batch from a command, and saying how it went."""

from collections.abc import Callable, Sequence

import click

from vividq.batch.jobs import Job, Work
from vividq.batch.planning import BatchOptions
from vividq.batch.runner import Batch, Mode
from vividq.commands.shared.messages import Status, is_quiet, progress_bar, say, usage_errors
from vividq.io_utils.inputs import STREAM
from vividq.settings import Settings


def prepare(
    jobs: Sequence[Job], options: BatchOptions, settings: Settings, mode: Mode = "write", **more: object
) -> Batch:
    """Check that the back end runs, and make the output folder. The report lists the settings, and `more`."""
    names = {parameter.name for parameter in click.get_current_context().command.params} - {"gap"}
    with usage_errors():
        if options.scheduler is None:
            settings.engine()
        return Batch(
            jobs, options, settings, {n: v for n, v in vars(settings).items() if n in names} | more, mode
        )


def run(batch: Batch, work: Work) -> None:
    """Do a batch's jobs under a progress bar."""
    with progress_bar(len(batch.jobs)) as show:
        batch.run(work, show)


def conclude(batch: Batch, print_table: Callable[[Batch], None], where: str) -> Status:
    """Print the results, say how many were saved, and return the exit status."""
    report, count = batch.report, len(batch.jobs)
    if batch.options.as_json:
        click.echo(report.to_json(), nl=False)
    elif count and batch.jobs[0].outputs[0] == STREAM:
        where = "on standard output"
    elif report.images and len(report.failures) < count and (batch.mode == "check" or not is_quiet()):
        print_table(batch)
    if batch.mode != "check" and (count != 1 or not report.failures):
        skipped = f" Skipped {len(report.skipped)} already there." if report.skipped else ""
        opening = "Interrupted. " if report.interrupted else ""
        say(f"{opening}Saved {batch.saved} of {count} picture{'s' * (count != 1)} {where}.{skipped}")
    return Status.INTERRUPTED if report.interrupted else Status.FAILED if report.failures else Status.DONE
