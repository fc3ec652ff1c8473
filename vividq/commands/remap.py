"""``vividq remap``: pictures in a palette that is given."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

import vividq
from vividq.arguments import MOST_COLORS
from vividq.commands.batch.converting import Conversion
from vividq.commands.batch.planning import BatchOptions, plan
from vividq.commands.batch.runner import Batch
from vividq.commands.shared import options
from vividq.commands.shared.messages import Status, say, search_errors, usage_errors
from vividq.io_utils.errors import FileError
from vividq.io_utils.inputs import Source
from vividq.io_utils.palettes.files import READERS, load_palette
from vividq.io_utils.read.clips import decode_clip
from vividq.io_utils.read.pictures import Pixels, harden
from vividq.pool import Pool
from vividq.settings import Settings


@options.command()
@options.inputs_argument
@click.option(
    "-p", "--palette", "source", type=options.INPUT, required=True, help="A palette file, or a picture."
)
@options.output_options
@click.option("-k", "--colors", default=256, help="The most colours to take from a picture.")
@options.dither_options
@options.space_option
@options.backend_option
@options.batch_options
def remap(
    inputs: tuple[Path, ...],
    source: Path,
    out: str,
    kind: str | None,
    batch: BatchOptions,
    settings: Settings,
) -> Status:
    """Paint pictures with a palette, or with another picture's colours.

    INPUTS are files, folders, or - for standard input. Each pixel gets its nearest colour, and the
    palette keeps its values and its order.
    """
    jobs, kind = plan(inputs, out, kind, batch, also_read=[source])
    with usage_errors():
        if source.suffix.lower() in READERS:
            colors = _from_file(source, settings.size if options.is_given("colors") else None)
        else:
            colors = _from_picture(source, settings, kind)
    options.check_fits(kind, len(colors), colors)
    runner = Batch(jobs, batch, replace(settings, colors=len(colors)))
    return Conversion(kind, vividq.Palette(colors, np.zeros(len(colors)))).run(runner, out)


def _from_file(path: Path, colors: int | None) -> Pixels:
    palette = load_palette(path)
    if len(palette) > MOST_COLORS:
        raise FileError(f"{path} has {len(palette):,} colours, which is over the limit of {MOST_COLORS:,}.")
    if colors and len(palette) > colors:
        raise FileError(f"{path} has {len(palette)} colours, and -k {colors} reduces only a picture's.")
    return palette


def _from_picture(path: Path, settings: Settings, kind: str) -> Pixels:
    try:
        frames = decode_clip(str(path), Source(path, path).read()).frames
    except FileError as error:
        raise FileError(f"{str(error)[:-1]} (a palette file must end in {', '.join(READERS)}).") from error
    pool = Pool(map(harden, frames) if kind == "gif" else frames)
    if len(pool.colors()) <= settings.size:
        return pool.colors()
    with search_errors():
        palette = vividq.quantize(
            pool.picture(), settings.size, space=settings.space, backend=settings.backend
        ).palette
    say(f"Took {len(palette)} colours from {path}, which has more; -k sets how many.")
    return palette
