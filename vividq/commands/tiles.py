"""``vividq tiles``: pictures in which each tile takes one of several palettes."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import click

from vividq.api.tiles import Layout
from vividq.arguments import ArgumentError
from vividq.batch.converting import Conversion
from vividq.batch.jobs import Job
from vividq.batch.planning import BatchOptions, check_jobs, plan
from vividq.batch.tiling import tile_task
from vividq.commands.shared import batches, options
from vividq.commands.shared.messages import Status, say, usage_errors
from vividq.commands.shared.shaping import shaping_options
from vividq.commands.shared.tables import print_sizes
from vividq.io_utils.formats.catalog import FormatName
from vividq.io_utils.formats.consoles import CONSOLES
from vividq.io_utils.outputs import check_is_free
from vividq.io_utils.pictures.shaping import Shaping
from vividq.settings import Settings

NAMED_TILES = 16  # The most changed tiles that a message lists.


def _parse_tile(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX×,]\s*(\d{1,9})\s*)?", text)):
        raise click.BadParameter(f"{text!r} is not a size such as 8x8.")
    return int(match[1]), int(match[2] or match[1])


@options.command()
@options.inputs_argument
@options.output_options
@click.option(
    "--target",
    type=click.Choice(list(CONSOLES), case_sensitive=False),
    help="A console, whose limits then apply.",
)
@click.option(
    "--tile", default="8x8", callback=_parse_tile, metavar="WxH", help="The pixels that share a palette."
)
@click.option("--palettes", type=int, metavar="N", help="By default the target's, or 8.")
@click.option(
    "-k",
    "--colors",
    "entries",
    type=int,
    metavar="N",
    help="In each palette. By default the target's, or 16.",
)
@options.bits_option
@click.option(
    "--backdrop",
    metavar="HEX|auto|none",
    help="Entry 0 of all palettes. By default auto, if the target has one.",
)
@click.option("--max-tiles", type=int, metavar="N", help="The most tiles to store. By default the target's.")
@click.option("--no-flips", is_flag=True, help="Store a tile's flips as tiles of their own.")
@click.option(
    "--export", type=options.PATH, metavar="FOLDER", help="Also write the files that the target loads."
)
@options.space_option
@options.mask_option
@options.dither_options
@options.effort_options("normal", backends=False)
@options.annealing_options
@shaping_options
@options.batch_options
def tiles(
    inputs: tuple[Path, ...],
    out: str,
    kind: FormatName | None,
    entries: int | None,
    no_flips: bool,
    export: Path | None,
    mask: Path | None,
    shaping: Shaping,
    batch: BatchOptions,
    settings: Settings,
    **hardware: Any,  # noqa: ANN401
) -> Status:
    """Give each tile one of a few palettes, as consoles do.

    INPUTS are files, folders, or - for standard input. The output is an indexed picture whose table is the
    palettes in order. Art that already fits comes back exact.
    """
    layout = Layout(**hardware, colors=entries, flips=not no_flips)
    try:
        layout.request(settings)
    except ArgumentError as error:
        raise options.usage_error(error) from None
    if export and not layout.target:
        raise click.UsageError(f"--export needs --target, which is one of {', '.join(CONSOLES)}.")
    with usage_errors():
        jobs, kind = plan(inputs, out, kind, batch, also_read=[mask])
        if export and layout.target:
            jobs = _with_exports(jobs, Path(out), export, CONSOLES[layout.target].names)
            check_jobs(jobs, may_lie_beside=inputs, also_read=[mask])
    for job in jobs if not batch.skip_existing else ():
        for path in job.outputs[1:]:  # Now, so that no export is left half old and half new.
            check_is_free(path, batch.force)
    conversion = Conversion(kind, shaping, options.load_mask(mask))
    runner = batches.prepare(jobs, batch, settings, format=kind or "png", **layout._asdict())
    batches.run(runner, partial(tile_task, conversion=conversion, layout=layout, export=bool(export)))
    for entry in runner.report.images:
        if changed := entry["changed_tiles"]:
            places = " ".join(f"{x},{y}" for x, y in changed[:NAMED_TILES])
            more = " and more, which --json lists" * (len(changed) > NAMED_TILES)
            count = f"{len(changed)} tile{'s' * (len(changed) > 1)}"
            say(f"{entry['input']} does not fit exactly: {count} changed, at pixels {places}{more}.")
    return batches.conclude(runner, print_sizes, f"in {out}")


def _with_exports(jobs: list[Job], out: Path, folder: Path, names: tuple[str, ...]) -> list[Job]:
    """Add the console's files to each job: in the folder for a lone file, and else in subfolders."""
    lone = len(jobs) == 1 and jobs[0].source.is_named
    homes = (
        folder if lone or job.outputs[0] == out else folder / job.outputs[0].relative_to(out).with_suffix("")
        for job in jobs
    )
    return [
        job._replace(outputs=[*job.outputs, *(home / name for name in names)])
        for job, home in zip(jobs, homes, strict=True)
    ]
