"""``vividq quantize``: pictures in fewer colours."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

import click

import vividq
from vividq.api.shared.pipeline import adjusted
from vividq.arguments import rgba_colors
from vividq.batch.converting import Conversion
from vividq.batch.jobs import Job, Work
from vividq.batch.planning import BatchOptions, plan
from vividq.commands.shared import batches, options
from vividq.commands.shared.messages import Status, progress_bar, search_errors, usage_errors
from vividq.commands.shared.shaping import shaping_options
from vividq.commands.shared.tables import print_sizes
from vividq.io_utils.formats.catalog import FORMATS, FormatName
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.shaping import Shaping
from vividq.settings import Settings


@options.command()
@options.inputs_argument
@options.output_options
@options.search_options(colors=256)
@options.annealing_options
@options.dither_options
@click.option("--shared", is_flag=True, help="Find one palette for all the pictures.")
@shaping_options
@options.batch_options
def quantize(
    inputs: tuple[Path, ...],
    out: str,
    kind: FormatName | None,
    shared: bool,
    mask: Path | None,
    shaping: Shaping,
    batch: BatchOptions,
    settings: Settings,
) -> Status:
    """Reduce pictures, animations and videos to K colours.

    INPUTS are files, folders, or - for standard input. Each keeps its size and its transparency, and
    is written as an indexed PNG, a GIF, a lossless WebP or a BMP.
    """
    with usage_errors():
        jobs, kind = plan(inputs, out, kind, batch, also_read=[mask], joined=bool(shaping.fps))
    options.check_fits(kind, settings.colors, rgba_colors("fixed", settings.fixed))
    conversion = Conversion(kind, shaping, options.load_mask(mask))
    runner = batches.prepare(jobs, batch, settings, format=kind or "png")
    work: Work = conversion.quantize
    if shared and jobs and not jobs[0].frames:
        with search_errors():
            clips = (adjusted(clip, settings) for clip in _clips(jobs, conversion))
            first = list(islice(clips, 1))
            weights = conversion.mask_for(first[0]) if first else None
            palette = vividq.shared_palette(
                chain(first, clips), settings.colors, mask=weights, **settings.palette_options
            )
        work = partial(conversion.remap, palette=palette)
    batches.run(runner, work)
    return batches.conclude(runner, print_sizes, f"in {out}")


def _clips(jobs: Sequence[Job], conversion: Conversion) -> Iterator[Clip]:
    """Yield every input, also those to be skipped: a resumed run needs the same palette."""
    with progress_bar(len(jobs)) as show:
        for done, job in enumerate(jobs):
            show(done, f"Reading {job.source.path.name}")
            with suppress(ValueError):  # It will fail again in its turn, and be reported then.
                yield FORMATS[conversion.kind or "png"].fitted(
                    conversion.clip([(job.source.name, job.source.read())])
                )
