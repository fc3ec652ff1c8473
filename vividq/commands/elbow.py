"""``vividq elbow``: how error falls with the number of colours."""

import json
import re
from pathlib import Path

import click

import vividq
from io_utils.pictures import flatten
from vividq.arguments import MOST_COLORS
from vividq.commands import options, single
from vividq.commands.messages import announce_compilation, printable, usage_errors
from vividq.sweep import MOST_SIZES


def _parse_range(_context: click.Context, _option: click.Parameter, text: str) -> range:
    match = re.fullmatch(r"\s*(\d{1,4})\s*(?:[-–:]|\.\.)\s*(\d{1,4})\s*", text)
    sizes = range(int(match[1]), int(match[2]) + 1) if match else range(0)
    if not 0 < len(sizes) <= MOST_SIZES or sizes[0] < 1 or sizes[-1] > MOST_COLORS:
        raise click.BadParameter(
            f"{text!r} is not a range such as 2-20, of up to {MOST_SIZES} sizes from 1 to {MOST_COLORS}."
        )
    return sizes


@click.command(context_settings={"show_default": True})
@click.argument("source", metavar="INPUT", type=single.INPUT)
@click.option("-o", "--out", type=options.PATH, help="Also draw the curve and the pictures, as a PNG.")
@click.option(
    "--range", "sizes", default="2-20", callback=_parse_range, metavar="LOW-HIGH", help="Palette sizes."
)
@options.seed_option
@options.backend_option
@options.force_option
@options.json_option
def elbow(
    source: Path, out: Path | None, sizes: range, seed: int, backend: str, force: bool, as_json: bool
) -> None:
    """Show how error falls as a picture gets more colours.

    Prints the summed squared error at each K, and the elbow of the curve if it has a clear one.
    """
    from vividq.commands.progress import progress_bar

    if out:
        single.check_output(out, [source], force, ".png")
    pixels = flatten(vividq.load(source))
    with usage_errors():
        vividq.warm_up(backend, announce_compilation, "normal")
    with progress_bar(len(sizes)) as show:
        found = vividq.elbow(
            pixels, sizes, seed=seed, backend=backend, on_size=lambda k: show(sizes.index(k) + 1, f"K={k}")
        )
    if as_json:
        click.echo(
            json.dumps(
                {key: getattr(found, key) for key in ("colors", "errors", "elbow", "suggestion")}, indent=2
            )
        )
    else:
        rows = [f"{size:>4} {error:>22,}" for size, error in zip(found.colors, found.errors, strict=True)]
        click.echo("\n".join([f"{'K':>4} {'Summed squared error':>22}", *rows, found.verdict]))
    if out:
        from vividq.elbow_plot import elbow_png

        single.save(out, elbow_png(printable(source.name), pixels, found, backend))
