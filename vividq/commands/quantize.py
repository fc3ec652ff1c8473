"""``vividq quantize``: pictures in fewer colours."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

import vividq
from vividq.arguments import rgba_colors
from vividq.commands.batch.converting import Conversion
from vividq.commands.batch.jobs import Job
from vividq.commands.batch.planning import BatchOptions, plan
from vividq.commands.batch.runner import Batch
from vividq.commands.batch.shaping import Shaping
from vividq.commands.shared import options
from vividq.commands.shared.messages import Status, search_errors
from vividq.commands.shared.progress import progress_bar
from vividq.io_utils.read.clips import Clip
from vividq.settings import Settings


@options.command()
@options.inputs_argument
@options.output_options
@options.search_options(colors=256)
@options.dither_options
@click.option("--shared", is_flag=True, help="Find one palette for all the pictures.")
@options.shaping_options
@options.batch_options
def quantize(
    inputs: tuple[Path, ...],
    out: str,
    kind: str | None,
    shared: bool,
    mask: Path | None,
    shaping: Shaping,
    batch: BatchOptions,
    settings: Settings,
) -> Status:
    """Reduce pictures and animations to K colours.

    INPUTS are files, folders, or - for standard input. Each keeps its size and its transparency, and
    is written as an indexed PNG, a GIF, a lossless WebP or a BMP.
    """
    jobs, kind = plan(inputs, out, kind, batch, also_read=[mask], joined=bool(shaping.fps))
    options.check_fits(kind, settings.colors, rgba_colors("fixed", settings.fixed))
    conversion = Conversion(kind, None, shaping, options.load_mask(mask))
    runner = Batch(jobs, batch, settings)
    if shared and not shaping.fps:
        with search_errors():
            weights = mask and shaping.mask(conversion.mask, (jobs[0].source.name, jobs[0].source.read()))
            search = settings.taken_by(vividq.quantize, dither=None, mask=weights)
            conversion = replace(
                conversion, palette=vividq.shared_palette(_clips(jobs, conversion), **search)
            )
    return conversion.run(runner, out)


def _clips(jobs: Sequence[Job], conversion: Conversion) -> Iterator[Clip]:
    """Yield every input, also those to be skipped: a resumed run needs the same palette."""
    with progress_bar(len(jobs)) as show:
        for done, job in enumerate(jobs):
            show(done, f"Reading {job.source.path.name}")
            with suppress(ValueError):  # It will fail again in its turn, and be reported then.
                yield conversion.open([(job.source.name, job.source.read())])
