"""``vividq solve`` and run_solver.py: the contest, for files and folders."""

import os
from pathlib import Path
from typing import Unpack

import click

import vividq
from io_utils.errors import FileError
from io_utils.inputs import find_pictures, sample_folder
from io_utils.outputs import check_inputs_are_safe, output_names
from io_utils.report import Report
from io_utils.writing import make_folder
from vividq.arguments import MOST_COLORS
from vividq.commands import contest
from vividq.commands.batch import Job, Settings, solve_batch
from vividq.commands.interrupts import deferred_interrupt
from vividq.commands.messages import Status, say
from vividq.commands.options import check_seconds, json_option, weights_option

_PATH = click.Path(readable=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("paths", nargs=-1, type=_PATH)
@click.option("--images", multiple=True, type=_PATH, help="A picture or a folder of them. May be repeated.")
@click.option("-o", "--out", type=_PATH, default="results", help="The folder for pictures and report.json.")
@click.option("--time-limit", type=float, callback=check_seconds, metavar="SECONDS", help="For each picture.")
@click.option("--effort", type=click.Choice(vividq.EFFORTS), default="best", help="How far to search.")
@click.option(
    "-k", "--colors", type=click.IntRange(1, MOST_COLORS), default=contest.COLORS, help="Palette size."
)
@weights_option
@click.option("--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same pictures.")
@click.option("--backend", type=click.Choice(vividq.BACKENDS), default="auto", help="What does the sums.")
@click.option("--threads", type=click.IntRange(min=1), help="By default one a core, up to 8.")
@click.option("--plot", is_flag=True, help="Also draw a sheet for each picture, in OUT/plots.")
@json_option
def solve(
    paths: tuple[Path, ...],
    images: tuple[Path, ...],
    out: Path,
    plot: bool,
    as_json: bool,
    **settings: Unpack[Settings],
) -> Status:
    """Reduce pictures to the contest's 37 colours.

    Each picture is resized to 512×512, as the grader does, and gets the palette that minimises
    2*MSE + 21*max_color_cost + 42*mean_color_cost. PATHS are the same as --images. With no
    pictures named, the samples are solved. Ctrl-C saves the best result so far.
    """
    report_path = out / "report.json"
    try:
        jobs = _plan(_find([*images, *paths]), out, plot)
        outputs = [report_path, *(path for job in jobs for path in (job.output, job.sheet) if path)]
        check_inputs_are_safe([job.source for job in jobs], outputs)
        vividq.warm_up(settings["backend"], _announce_compilation, settings["effort"])
        for folder in sorted({path.parent for path in outputs}):
            make_folder(folder)
    except (FileError, vividq.BackendError) as error:
        raise click.UsageError(str(error)) from error

    with deferred_interrupt() as interrupted:
        report = solve_batch(jobs, settings, interrupted)
        report.save(report_path)
    if as_json:
        click.echo(report.to_json())
    elif report.images:
        _print_table(report, settings)
    opening = "Interrupted. " if report.interrupted else ""
    say(f"{opening}Saved {len(report.images)} of {len(jobs)} pictures and the report in {out}.")
    return Status.INTERRUPTED if report.interrupted else Status.FAILED if report.failures else Status.DONE


def _find(paths: list[Path]) -> list[Path]:
    if not paths:
        say("No --images given, so solving the sample pictures.")
        return find_pictures([sample_folder()])
    for path in paths:
        if path.name in contest.FOLDERS and not os.path.lexists(path):
            raise FileError(
                f"There is no folder {path}; `python data/download.py` in the checkout fetches it."
            )
    return find_pictures(paths)


def _plan(sources: list[Path], out: Path, plot: bool) -> list[Job]:
    return [
        Job(source, out / name, out / "plots" / name if plot else None)
        for source, name in zip(sources, output_names(sources, ".png"), strict=True)
    ]


def _announce_compilation() -> None:
    say("Compiling the kernels. This is done once, and does not count towards the time limit.")


def _print_table(report: Report, settings: Settings) -> None:
    from vividq.commands.tables import print_results

    by_the_rules = (settings["colors"], settings["weights"]) == (contest.COLORS, contest.WEIGHTS)
    print_results(report.images, with_points=by_the_rules)
