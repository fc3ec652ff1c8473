"""``vividq remap``: pictures in a palette that is given."""

from pathlib import Path

import click

from io_utils.clips import decode_clip
from io_utils.errors import FileError
from io_utils.inputs import Source
from io_utils.palette_files import READERS, load_palette
from io_utils.pictures import Pixels, harden
from vividq.arguments import MOST_COLORS
from vividq.commands import options
from vividq.commands.batch import BatchOptions
from vividq.commands.conversion import convert, plan, prepare
from vividq.commands.messages import Status, say, search_errors, usage_errors
from vividq.commands.painting import Painting
from vividq.commands.pool import Pool
from vividq.commands.search import Search

_COLORS_OF_A_PICTURE = 256


@click.command(context_settings={"show_default": True})
@options.inputs_argument
@click.option(
    "-p",
    "--palette",
    "palette_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    required=True,
    help="A .gpl, .hex, .txt, .json or .css file, or a picture.",
)
@options.output_options
@click.option(
    "-k",
    "--colors",
    type=options.COLOR_COUNT,
    help=f"The most colours to take from a picture; by default {_COLORS_OF_A_PICTURE}.",
)
@options.dither_option
@options.space_option
@options.backend_option
@options.batch_options(options.force_option)
@options.json_option
def remap(
    inputs: tuple[Path, ...],
    palette_path: Path,
    out: str,
    kind: str | None,
    colors: int | None,
    dither: str | None,
    space: str,
    backend: str,
    batch: BatchOptions,
    as_json: bool,
) -> Status:
    """Paint pictures with a palette, or with another picture's colours.

    INPUTS are files, folders, or - for standard input. Each pixel gets its nearest colour, and the
    palette keeps its values and its order.
    """
    jobs, kind = plan(inputs, out, kind, batch, also_read=[palette_path])
    with usage_errors():
        if palette_path.suffix.lower() in READERS:
            palette = _from_file(palette_path, colors)
        else:
            search = Search(colors or _COLORS_OF_A_PICTURE, space=space, backend=backend)
            palette = _from_picture(palette_path, search, kind)
    if kind == "gif":
        options.check_fits_gif(len(palette), palette.tolist())
    painting = Painting(Search(len(palette), space=space, backend=backend), kind, dither, palette)
    prepare(jobs, painting, batch, as_json)
    return convert(jobs, painting, out, batch, as_json)


def _from_file(path: Path, colors: int | None) -> Pixels:
    palette = load_palette(path)
    if len(palette) > MOST_COLORS:
        raise FileError(f"{path} has {len(palette):,} colours, which is over the limit of {MOST_COLORS:,}.")
    if colors and len(palette) > colors:
        raise FileError(f"{path} has {len(palette)} colours, and -k {colors} reduces only a picture's.")
    return palette


def _from_picture(path: Path, search: Search, kind: str) -> Pixels:
    try:
        frames = decode_clip(str(path), Source(path, path).read()).frames
    except FileError as error:
        raise FileError(f"{str(error)[:-1]} (a palette file must end in {', '.join(READERS)}).") from error
    pool = Pool(map(harden, frames) if kind == "gif" else frames)
    if len(pool.colors()) <= search.size_for(pool.picture()):
        return pool.colors()
    search.warm_up()
    with search_errors():
        palette = search.quantize(pool.picture()).palette
    say(f"Took {len(palette)} colours from {path}, which has more; -k sets how many.")
    return palette
