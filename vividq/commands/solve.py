"""``vividq solve`` and run_solver.py: the contest, for files and folders."""

import os
from functools import partial
from pathlib import Path
from typing import Unpack

import click

import vividq
from io_utils.errors import FileError
from io_utils.inputs import Source, find_pictures, sample_folder
from io_utils.outputs import check_folders_are_apart, check_inputs_are_safe, output_names
from io_utils.report import Report
from io_utils.writing import make_folder
from vividq.certificate import warm_up_bound
from vividq.commands import contest, options
from vividq.commands.batch import Batch, BatchOptions
from vividq.commands.bounds import certify_options, print_bounds, wanted_gap
from vividq.commands.jobs import Job
from vividq.commands.messages import Status, announce_compilation, say, usage_errors
from vividq.commands.options import PATH
from vividq.commands.solving import Settings, earlier_entry, solve_task


@click.command(context_settings={"show_default": True})
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--images", multiple=True, type=PATH, help="A picture or a folder of them. May be repeated.")
@click.option("-o", "--out", type=PATH, default="results", help="The folder for pictures and report.json.")
@options.colors_option(contest.COLORS)
@options.weights_option
@options.effort_options("best")
@click.option("--plot", is_flag=True, help="Also draw a sheet for each picture, in OUT/plots.")
@certify_options
@options.batch_options()
@options.json_option
def solve(
    paths: tuple[Path, ...],
    images: tuple[Path, ...],
    out: Path,
    plot: bool,
    certify: bool,
    gap: float | None,
    batch: BatchOptions,
    as_json: bool,
    **settings: Unpack[Settings],
) -> Status:
    """Reduce pictures to the contest's 37 colours.

    Each picture is resized to 512×512, as the grader does, and gets the palette that minimises
    2*MSE + 21*max_color_cost + 42*mean_color_cost. PATHS are the same as --images. With no
    pictures named, the samples are solved. Ctrl-C saves the best result so far.
    """
    gap, report_path = wanted_gap(certify, gap), out / "report.json"
    report = Report(vividq.__version__, {**settings, "gap": gap} if certify else dict(settings))
    with usage_errors():
        jobs = _plan(_find([*images, *paths], batch.recursive, out), out, plot)
        inputs = [job.source.path for job in jobs]
        outputs = [report_path, *(path for job in jobs for path in job.outputs)]
        check_folders_are_apart(inputs, outputs)
        check_inputs_are_safe(inputs, outputs)
        if batch.scheduler is None:
            vividq.warm_up(settings["backend"], announce_compilation, settings["effort"])
            if certify:
                warm_up_bound(announce_compilation)
        make_folder(out)
    if batch.spread:
        settings["threads"] = settings["threads"] or 1

    runner = Batch(jobs, batch, report, contest=True)
    runner.run(partial(solve_task, settings, plot, gap), partial(earlier_entry, settings))
    report.save(report_path)
    if as_json:
        click.echo(report.to_json())
    elif report.images:
        _print_table(report, settings)
        print_bounds(report.images)
    return runner.conclude(f"and the report in {out}")


def _find(paths: list[Path], recursive: bool, out: Path) -> list[Source]:
    if not paths:
        say("No --images given, so solving the sample pictures.")
        return find_pictures([sample_folder()])
    for path in paths:
        if path.name in contest.FOLDERS and not os.path.lexists(path):
            raise FileError(
                f"There is no folder {path}; `python data/download.py` in the checkout fetches it."
            )
    return find_pictures(paths, recursive=recursive, out=out)


def _plan(sources: list[Source], out: Path, plot: bool) -> list[Job]:
    folders = [out, out / "plots"] if plot else [out]
    names = output_names([source.place for source in sources], ".png")
    return [Job(source, [at / name for at in folders]) for source, name in zip(sources, names, strict=True)]


def _print_table(report: Report, settings: Settings) -> None:
    from vividq.commands.tables import print_results

    by_the_rules = (settings["colors"], settings["weights"]) == (contest.COLORS, contest.WEIGHTS)
    print_results(report.images, with_points=by_the_rules)
