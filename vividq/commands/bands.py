"""``vividq bands``: a picture's own pixels as a painter's palette."""

from pathlib import Path

import click

import vividq
from vividq.api.bands import Layout
from vividq.commands.shared import options
from vividq.commands.shared.messages import search_errors, usage_errors
from vividq.commands.shared.outputs import check_output, save
from vividq.io_utils.formats.png.writer import png_of
from vividq.io_utils.pictures.clips import as_still
from vividq.settings import Settings


@options.command()
@click.argument("source", metavar="INPUT", type=options.INPUT)
@click.option("-o", "--out", type=options.PATH, required=True, help="The PNG to write.")
@options.colors_option(10)
@click.option(
    "--layout", type=click.Choice(vividq.LAYOUTS), default="bands", help="Upright bands, or slices."
)
@options.space_option
@options.seed_option
@options.backend_option
@options.force_option
def bands(source: Path, out: Path, layout: Layout, force: bool, settings: Settings) -> None:
    """Rearrange a picture's pixels into bands of colour.

    The pixels are sorted into K clusters, the largest first. None is lost, made or changed.
    """
    check_output(out, [source], force, ".png")
    clip = as_still(source)
    (pixels,) = clip.frames
    with usage_errors():
        settings.engine()
    with search_errors():
        arranged = vividq.bands(
            pixels,
            settings.colors,
            layout=layout,
            space=settings.space,
            seed=settings.seed,
            backend=settings.backend,
        )
    save(out, png_of(arranged, clip.metadata))
