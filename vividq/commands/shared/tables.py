"""Tables of results, on standard output."""

import sys
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from statistics import fmean

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

import vividq
from vividq import contest
from vividq.commands.shared.messages import printable
from vividq.io_utils.palettes.colors import hex_color
from vividq.io_utils.palettes.files import Swatches
from vividq.io_utils.report import Certified, Entry, Reduced, Shrunken, Solved

Row = Mapping[str, float | str]

_LONG_NAME = 24  # A longer one is folded on a terminal of 80 columns.
_TERMS = {"score": "Score", "mse": "MSE", "max_color_cost": "Max cost", "mean_color_cost": "Mean cost"}


def print_results(images: Sequence[Solved], *, with_points: bool) -> None:
    """Print a row for each solved picture, one for their mean, and a sentence for each bound."""
    columns = _TERMS | {"seconds": "Seconds"}
    rows = [{heading: getattr(image, field) for field, heading in columns.items()} for image in images]
    mean = {heading: fmean(row[heading] for row in rows) for heading in columns.values()}
    if with_points:
        for row in (*rows, mean):
            row["Points"] = contest.points(row["Score"])
    _print_table(_names(images), rows, footer=mean if len(rows) > 1 else None)
    if with_points:
        click.echo(
            f"Lower is better: a mean below {contest.FULL_MARKS_BELOW} earns full marks, and the organisers'"
            f" k-means scores {contest.BASELINE_SCORE:.0f} on valid_data."
        )
    for image in images:
        if isinstance(image, Certified):
            proof = vividq.Certificate(
                image.lower_bound, image.score, image.bound_stop_reason, image.bound_seconds
            )
            click.echo(f"{printable(Path(image.input).name, sys.stdout.encoding)}: {proof}")


def print_score(name: str, fields: Mapping[str, float | None]) -> None:
    """Print one picture's score, its colour count and, if it has any, its points."""
    columns = _TERMS | {"colors": "Colours", "points": "Points"}
    row = {heading: value for field, heading in columns.items() if (value := fields[field]) is not None}
    _print_table([name], [row])


def print_sizes(images: Sequence[Reduced]) -> None:
    """Print each picture's colour count, its error, and the size of its file before and after."""
    rows = [
        {
            "Colours": len(image.palette),
            "MSE": image.mse,
            "kB before": image.input_bytes / 1000,
            "kB after": image.output_bytes / 1000,
            "Seconds": image.seconds,
        }
        for image in images
    ]
    _print_table(_names(images), rows)


def print_savings(images: Sequence[Shrunken]) -> None:
    """Print each picture's colours, quality and size before and after, and what was saved in all."""
    rows: list[Row] = [
        {
            "Colours": image.colors or "many",
            "Quality": f"{image.quality // 0.1 / 10:.1f}" if image.quality < 100 else "100.0",
            "kB before": image.input_bytes / 1000,
            "kB after": image.output_bytes / 1000,
            "Saved": f"{1 - image.output_bytes / image.input_bytes:.0%}",
            "Seconds": image.seconds,
        }
        for image in images
    ]
    _print_table(_names(images), rows)
    before, after = sum(image.input_bytes for image in images), sum(image.output_bytes for image in images)
    click.echo(f"Total: {before / 1000:,.1f} kB to {after / 1000:,.1f} kB, {1 - after / before:.0%} saved.")


def print_swatches(swatches: Swatches) -> None:
    """Print each colour's hex value and share, after a patch of it where colour can be shown."""
    console = Console(highlight=False)
    for color, share in swatches:
        patch = [(" " * 6, f"on {hex_color(color[:3])}"), (" ", "")] if console.color_system else []
        console.print(Text.assemble(*patch, f"{hex_color(color)} {share:7.2%}"))


def _names(images: Sequence[Entry]) -> list[str]:
    """Return the inputs' paths without the folders that all have in common, or any that only add length."""
    paths = [Path(image.input) for image in images]
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    common = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    names = [str(Path(*path.parts[common:])) for path in paths]
    bare = [path.name for path in paths]
    return bare if max(map(len, names)) > _LONG_NAME and len(set(bare)) == len(bare) else names


def _print_table(names: Sequence[str], rows: Sequence[Row], footer: Row | None = None) -> None:
    console = Console()
    table = Table(box=box.SIMPLE, show_edge=False, pad_edge=False, show_footer=footer is not None)
    table.add_column("Picture", "Mean", overflow="fold")
    for heading in rows[0]:
        style = "bold cyan" if heading == "Score" else ""
        mean = _number(footer[heading]) if footer else ""
        table.add_column(heading, mean, justify="right", no_wrap=True, style=style)
    for name, row in zip(names, rows, strict=True):
        table.add_row(Text(printable(name, console.encoding)), *map(_number, row.values()))
    console.print(table)


def _number(value: float | str) -> str:
    return str(value) if isinstance(value, int | str) else f"{value:.2f}"
