"""``vividq solve`` and run_solver.py: the contest, for files and folders."""

import os
from functools import partial
from pathlib import Path

import click

from vividq import contest
from vividq.batch.planning import BatchOptions, check_jobs, jobs_in
from vividq.batch.results import ResultsFolder
from vividq.batch.solving import solve_task
from vividq.commands.shared import batches, options
from vividq.commands.shared.messages import Status, say, usage_errors
from vividq.commands.shared.tables import print_results
from vividq.io_utils.errors import FileError
from vividq.io_utils.inputs import Source, sample_folder
from vividq.io_utils.outputs import check_inputs_are_safe
from vividq.io_utils.report import KEPT, Report
from vividq.settings import DEFAULT_GAP, Settings


@options.command()
@click.argument("paths", nargs=-1, type=options.PATH)
@click.option(
    "--images", multiple=True, type=options.PATH, help="A picture or a folder of them. May be repeated."
)
@click.option(
    "-o", "--out", type=options.PATH, default="results", help="The folder for pictures and report.json."
)
@click.option("-k", "--colors", default=contest.COLORS, help="Palette size.")
@options.weights_option()
@options.effort_options("best")
@options.annealing_options
@click.option("--plot", is_flag=True, help="Also draw a sheet for each picture, in OUT/plots.")
@click.option("--certify", is_flag=True, help="Also prove a score that nothing can beat.")
@click.option(
    "--gap", default=DEFAULT_GAP, metavar="SHARE", help="With --certify, stop at this share of the score."
)
@options.batch_options
def solve(
    paths: tuple[Path, ...],
    images: tuple[Path, ...],
    out: Path,
    plot: bool,
    certify: bool,
    batch: BatchOptions,
    settings: Settings,
) -> Status:
    """Reduce pictures to the contest's 37 colours.

    Each picture is resized to 512×512, as the grader does, and gets the palette that minimises
    2*MSE + 21*max_color_cost + 42*mean_color_cost. PATHS are the same as --images. With no
    pictures named, the samples are solved. Ctrl-C saves the best result so far.
    """
    if options.is_given("gap") and not certify:
        raise click.UsageError("--gap needs --certify.")
    with usage_errors():
        sources = _find([*images, *paths], batch, out)
        check_jobs(jobs := jobs_in([out, out / "plots"] if plot else [out], sources, "png"))
        check_inputs_are_safe([source.path for source in sources], [out / "report.json"])
        folder = ResultsFolder(out, batch.force)
        jobs = list(map(folder.check_overwrite, jobs))
    runner = batches.prepare(jobs, batch, settings, "solve", **({"gap": settings.gap} if certify else {}))
    batches.run(runner, partial(solve_task, plot=plot, certify=certify))
    if jobs:
        folder.save(runner.report)
    status = batches.conclude(runner, print_results, f"and the report in {out}")
    if settings.time_limit and status == Status.DONE:
        _explain_early_end(runner.report, settings, certify)
    return status


def _explain_early_end(report: Report, settings: Settings, certified: bool) -> None:
    if {image["stop_reason"] for image in report.images} - {KEPT} == {"finished"}:
        why = (
            "more starts brought nothing better"
            if settings.effort == "best"
            else f"--effort {settings.effort} is a short search"
        )
        proof = "" if certified else " --certify proves how near the optimum this is."
        say(f"Stopped before the time limit, as {why}.{proof}")


def _find(paths: list[Path], batch: BatchOptions, out: Path) -> list[Source]:
    if not paths:
        say("No --images given, so solving the sample pictures.")
        return batch.find([sample_folder()])
    for path in paths:
        if path.name in contest.FOLDERS and not os.path.lexists(path):
            raise FileError(
                f"There is no folder {path}; `python data/download.py` in the checkout fetches it."
            )
    return batch.find(paths, out)
