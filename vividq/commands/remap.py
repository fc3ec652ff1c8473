"""``vividq remap``: pictures in a palette that is given."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from vividq.api.given_palettes import choose_palette, with_inks
from vividq.arguments import ArgumentError
from vividq.batch.converting import Conversion
from vividq.batch.planning import BatchOptions, plan
from vividq.commands.shared import batches, options
from vividq.commands.shared.messages import Status, usage_errors
from vividq.commands.shared.shaping import shaping_options
from vividq.commands.shared.tables import print_sizes
from vividq.io_utils.errors import reason
from vividq.io_utils.formats.catalog import FormatName
from vividq.io_utils.palettes.files import READABLE
from vividq.io_utils.palettes.named import NAMED
from vividq.io_utils.pictures.shaping import Shaping
from vividq.settings import Settings

# Click wraps no paragraph that starts with \b, and so breaks no name at its hyphen.
_PALETTES = f"""\b
Palettes by name:
  {", ".join(name for name in NAMED if not name.startswith("epaper"))}
  {", ".join(name for name in NAMED if name.startswith("epaper"))}
Palette files:
  {", ".join(READABLE)}"""


@options.command(epilog=_PALETTES)
@options.inputs_argument
@click.option(
    "-p",
    "--palette",
    required=True,
    multiple=True,
    callback=options.only_one,
    help='A name, colours such as "#000,#fff", a palette file or a picture.',
)
@click.option(
    "--inks",
    multiple=True,
    callback=options.only_one,
    metavar="PALETTE",
    help="How the palette's colours really look. Pixels choose by these, and get the palette's values.",
)
@options.output_options
@click.option("-k", "--colors", default=256, help="The most colours to take from a picture.")
@click.option("--fit", is_flag=True, help="Stretch the picture's tones to the palette's range.")
@options.dither_options
@options.space_option
@options.backend_option
@shaping_options
@options.batch_options
def remap(
    inputs: tuple[Path, ...],
    palette: str,
    inks: str | None,
    out: str,
    kind: FormatName | None,
    fit: bool,
    shaping: Shaping,
    batch: BatchOptions,
    settings: Settings,
) -> Status:
    """Paint pictures with a palette, or with another picture's colours.

    INPUTS are files, folders, or - for standard input. Each pixel gets its nearest colour, and the
    palette keeps its values and its order.
    """
    also_read = list(map(Path, filter(os.path.isfile, [palette, inks or ""])))  # No text is too long for it.
    try:
        with usage_errors():
            jobs, kind = plan(inputs, out, kind, batch, also_read, joined=bool(shaping.fps))
            chosen = choose_palette(palette, settings, hard=kind == "gif")
            chosen = chosen if inks is None else with_inks(inks, chosen, settings)
    except ArgumentError as error:
        raise click.UsageError(f"--{error}.") from error
    except ValueError as error:
        raise click.UsageError(f"Cannot use the palette: {reason(error)}.") from error
    size = len(chosen.colors)
    if options.is_given("colors") and size > settings.size:
        raise click.UsageError(
            f"{palette} has {size} colours, and -k {settings.size} reduces only a picture's."
        )
    options.check_fits(kind, size, chosen.colors)
    runner = batches.prepare(jobs, batch, replace(settings, colors=size), format=kind or "png")
    batches.run(runner, partial(Conversion(kind, shaping).remap, palette=chosen, fit=fit))
    return batches.conclude(runner, print_sizes, f"in {out}")
