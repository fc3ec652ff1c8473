"""``vividq palette``: the main colours of pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np

from io_utils.clips import decode_clip
from io_utils.errors import FileError
from io_utils.inputs import Source, find_pictures
from io_utils.palette_files import Swatches, palette_json, palette_writer
from io_utils.pictures import Pixels, harden
from vividq.commands import options, single
from vividq.commands.messages import Status, say, search_errors, usage_errors
from vividq.commands.pool import Pool
from vividq.commands.search import Search


@click.command(context_settings={"show_default": True})
@options.inputs_argument
@click.option("-o", "--out", type=options.PATH, help="Also write a .gpl, .hex, .json, .css or .png file.")
@options.search_options(colors=8)
@options.recursive_option
@options.force_option
@options.json_option
def palette(
    inputs: tuple[Path, ...], out: Path | None, search: Search, recursive: bool, force: bool, as_json: bool
) -> Status:
    """Show the main colours of pictures, largest share first.

    INPUTS are files, folders, or - for standard input. Together they get one palette. Pixels that are
    more than half transparent do not count.
    """
    with usage_errors():
        sources = find_pictures(inputs, recursive=recursive)
        if out:
            palette_writer(out)
        search.warm_up()
    if out:
        single.check_output(out, [source.path for source in sources], force)

    failed: list[Source] = []
    if not (pool := Pool(_visible_pixels(sources, failed))).size:
        if not failed:
            say("Error: There are no colours to find, since every pixel is more than half transparent.")
        return Status.FAILED
    swatches = _swatches(pool, search)
    if out:
        single.save(out, palette_writer(out)(swatches))
    if as_json:
        click.echo(palette_json(swatches).decode(), nl=False)
    else:
        from vividq.commands.tables import print_swatches

        print_swatches(swatches)
    return Status.FAILED if failed else Status.DONE


def _visible_pixels(sources: Sequence[Source], failed: list[Source]) -> Iterator[Pixels]:
    from vividq.commands.progress import progress_bar

    with progress_bar(len(sources)) as show:
        for done, source in enumerate(sources):
            show(done, source.path.name)
            try:
                for frame in map(harden, decode_clip(source.name, source.read()).frames):
                    yield frame if frame.shape[2] == 3 else frame[frame[..., 3] > 0]
            except FileError as error:
                say(f"Error: {error}")
                failed.append(source)


def _swatches(pool: Pool, search: Search) -> Swatches:
    with search_errors():
        result = search.quantize(pool.picture())
    if result.stop_reason == "time_limit":
        say("The time limit cut the search short.")
    shares = np.bincount(result.labels.ravel()[: pool.size], minlength=len(result.palette)) / pool.size
    swatches = zip(map(tuple, result.palette.tolist()), shares.tolist(), strict=True)
    return sorted(swatches, key=lambda swatch: -swatch[1])
