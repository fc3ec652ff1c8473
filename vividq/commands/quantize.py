"""``vividq quantize``: pictures in fewer colours."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from io_utils.palettes import parse_color
from io_utils.pictures import Pixels
from vividq.commands import options
from vividq.commands.batch import BatchOptions
from vividq.commands.conversion import convert, plan, prepare
from vividq.commands.jobs import Job
from vividq.commands.messages import Status, search_errors
from vividq.commands.painting import Painting
from vividq.commands.search import Search


@click.command(context_settings={"show_default": True})
@options.inputs_argument
@options.output_options
@options.search_options(colors=256)
@options.dither_option
@click.option("--shared", is_flag=True, help="Find one palette for all the pictures.")
@options.batch_options(options.force_option)
@options.json_option
def quantize(
    inputs: tuple[Path, ...],
    out: str,
    kind: str | None,
    search: Search,
    dither: str | None,
    shared: bool,
    batch: BatchOptions,
    as_json: bool,
) -> Status:
    """Reduce pictures and animations to K colours.

    INPUTS are files, folders, or - for standard input. Each keeps its size and its transparency, and
    is written as an indexed PNG, a GIF or a lossless WebP.
    """
    jobs, kind = plan(inputs, out, kind, batch)
    if kind == "gif":
        options.check_fits_gif(search.colors, map(parse_color, search.fixed))
    painting = Painting(search, kind, dither)
    prepare(jobs, painting, batch, as_json)
    if shared:
        with search_errors():
            painting = painting.sharing(_all_frames(jobs, painting))
    return convert(jobs, painting, out, batch, as_json)


def _all_frames(jobs: Sequence[Job], painting: Painting) -> Iterator[Pixels]:
    """Yield the frames of every input, also of those to be skipped: a resumed run needs the same palette."""
    from vividq.commands.progress import progress_bar

    with progress_bar(len(jobs)) as show:
        for done, job in enumerate(jobs):
            show(done, f"Reading {job.source.path.name}")
            with suppress(ValueError):  # It will fail again in its turn, and be reported then.
                yield from painting.open(job.source.name, job.source.read()).frames
