"""``vividq elbow``: how error falls with the number of colours."""

import json
import re
from pathlib import Path

import click

import vividq
from vividq.api.elbow import MAX_SIZES
from vividq.arguments import MAX_COLORS
from vividq.commands.shared import options
from vividq.commands.shared.messages import progress_bar, usage_errors
from vividq.commands.shared.outputs import check_output, save
from vividq.io_utils.errors import printable
from vividq.io_utils.pictures.pixels import flatten
from vividq.settings import Settings


def _parse_range(_context: click.Context, _option: click.Parameter, text: str) -> range:
    match = re.fullmatch(
        r"\s*(\d{1,4})\s*(?:[-–:]|\.\.)\s*(\d{1,4})\s*(?:(?:[-–:/,]|\.\.)\s*([1-9]\d{0,3})\s*)?", text
    )
    sizes = range(int(match[1]), int(match[2]) + 1, int(match[3] or 1)) if match else range(0)
    if not 0 < len(sizes) <= MAX_SIZES or sizes[0] < 1 or sizes[-1] > MAX_COLORS:
        raise click.BadParameter(
            f"{text!r} is not a range such as 2-20, or 2-18:2 in steps of 2,"
            f" of up to {MAX_SIZES} sizes from 1 to {MAX_COLORS}."
        )
    return sizes


@options.command()
@click.argument("source", metavar="INPUT", type=options.INPUT)
@click.option("-o", "--out", type=options.PATH, help="Also draw the curve and the pictures, as a PNG.")
@click.option(
    "--range",
    "sizes",
    default="2-20",
    callback=_parse_range,
    metavar="LOW-HIGH[:STEP]",
    help="Palette sizes.",
)
@options.seed_option
@options.backend_option
@options.force_option
@options.json_option
def elbow(
    source: Path, out: Path | None, sizes: range, force: bool, as_json: bool, settings: Settings
) -> None:
    """Show how error falls as a picture gets more colours.

    Prints the summed squared error at each K, and the elbow of the curve if it has a clear one.
    """
    if out:
        check_output(out, [source], force, ".png")
    pixels = flatten(vividq.load(source))
    with usage_errors():
        settings.engine()
    with progress_bar(len(sizes)) as show:
        found = vividq.elbow(
            pixels,
            sizes,
            seed=settings.seed,
            backend=settings.backend,
            on_size=lambda k: show(sizes.index(k) + 1, f"K={k}"),
        )
    if as_json:
        facts = {key: getattr(found, key) for key in ("colors", "errors", "elbow", "suggestion")}
        click.echo(json.dumps(facts, indent=2))
    else:
        rows = [f"{size:>4} {error:>22,}" for size, error in zip(found.colors, found.errors, strict=True)]
        click.echo("\n".join([f"{'K':>4} {'Summed squared error':>22}", *rows, found.verdict]))
    if out:
        from vividq.plots.elbow import elbow_png

        save(out, elbow_png(printable(source.name), pixels, found, settings.backend))
