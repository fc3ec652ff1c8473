"""``vividq bands``: a picture's own pixels as a painter's palette."""

from pathlib import Path

import click

import vividq
from io_utils.png_format import true_color_png
from vividq.commands import options, single
from vividq.commands.messages import search_errors, usage_errors
from vividq.commands.search import Colors, Search


@click.command(context_settings={"show_default": True})
@click.argument("source", metavar="INPUT", type=single.INPUT)
@click.option("-o", "--out", type=options.PATH, required=True, help="The PNG to write.")
@options.colors_or_auto_option(10)
@click.option(
    "--layout", type=click.Choice(vividq.LAYOUTS), default="bands", help="Upright bands, or slices."
)
@options.space_option
@options.seed_option
@options.backend_option
@options.force_option
def bands(
    source: Path, out: Path, colors: Colors, layout: str, space: str, seed: int, backend: str, force: bool
) -> None:
    """Rearrange a picture's pixels into bands of colour.

    The pixels are sorted into K clusters, the largest first. None is lost, made or changed.
    """
    single.check_output(out, [source], force, ".png")
    pixels, search = vividq.load(source), Search(colors, space=space, seed=seed, backend=backend)
    with usage_errors():
        search.warm_up(transparent=pixels.shape[2] == 4)
    with search_errors():
        arranged = vividq.bands(
            pixels, search.size_for(pixels), layout=layout, space=space, seed=seed, backend=backend
        )
    single.save(out, true_color_png(arranged))
