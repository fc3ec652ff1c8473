"""``vividq palette``: the main colours of pictures."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

import vividq
from vividq.commands.shared import options
from vividq.commands.shared.messages import (
    Status,
    progress_bar,
    say,
    search_errors,
    shows_color,
    usage_errors,
)
from vividq.commands.shared.outputs import check_output, save
from vividq.io_utils.errors import FileError
from vividq.io_utils.inputs import Source, find_pictures
from vividq.io_utils.palettes.dominant import dominant_index
from vividq.io_utils.palettes.files import palette_json, palette_writer
from vividq.io_utils.pictures.clips import Clip, decode_clip
from vividq.settings import Settings


@options.command()
@options.inputs_argument
@click.option("-o", "--out", type=options.PATH, help="Also write a .gpl, .hex, .json, .css or .png file.")
@options.search_options(colors=8)
@click.option("--accents", is_flag=True, help="Give small vivid patches a colour too.")
@options.recursive_option
@options.force_option
@options.json_option
def palette(
    inputs: tuple[Path, ...],
    out: Path | None,
    accents: bool,
    mask: Path | None,
    recursive: bool,
    force: bool,
    as_json: bool,
    settings: Settings,
) -> Status:
    """Show the main colours of pictures, largest share first.

    INPUTS are files, folders, or - for standard input. Together they get one palette. Pixels that are
    more than half transparent do not count. The dominant colour is of the hue whose shades cover the most.
    """
    with usage_errors():
        sources = find_pictures(inputs, recursive=recursive)
        if out:
            palette_writer(out)
        settings.engine()
    if out:
        check_output(out, [*(source.path for source in sources), *filter(None, [mask])], force)

    failed: list[Source] = []
    weights = options.load_mask(mask)
    with search_errors():
        found = vividq.palette(
            _clips(sources, failed),
            settings.colors,
            accents=accents,
            mask=weights,
            **settings.palette_options,
        )
    if found.stop_reason == "time_limit":
        say("The time limit cut the search short.")
    if out:
        save(out, palette_writer(out)(found.swatches))
    if as_json:
        click.echo(palette_json(found.swatches).decode(), nl=False)
    else:
        dominant = dominant_index(found.swatches)
        for n, ((color, share), code) in enumerate(zip(found.swatches, found.hex, strict=True)):
            swatch = (
                click.style(" " * 6, bg=(color[0], color[1], color[2])) + " "
                if shows_color(sys.stdout)
                else ""
            )
            click.echo(f"{swatch}{code} {share:7.2%}{'  dominant' * (n == dominant)}", color=True)
    return Status.FAILED if failed else Status.DONE


def _clips(sources: Sequence[Source], failed: list[Source]) -> Iterator[Clip]:
    with progress_bar(len(sources)) as show:
        for done, source in enumerate(sources):
            show(done, source.path.name)
            try:
                yield decode_clip(source.name, source.read())
            except FileError as error:
                say(f"Error: {error}")
                failed.append(source)
