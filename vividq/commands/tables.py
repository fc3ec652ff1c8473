"""Tables of scores, on standard output."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from io_utils.report import Solved
from vividq.commands import contest
from vividq.commands.messages import printable

_TERMS = {"score": "Score", "mse": "MSE", "max_color_cost": "Max cost", "mean_color_cost": "Mean cost"}


def print_results(images: Sequence[Solved], *, with_points: bool) -> None:
    """Print a row for each solved picture, and one for their mean."""
    columns = _TERMS | {"seconds": "Seconds"}
    rows = [{heading: getattr(image, field) for field, heading in columns.items()} for image in images]
    mean = {heading: fmean(row[heading] for row in rows) for heading in columns.values()}
    if with_points:
        for row in (*rows, mean):
            row["Points"] = contest.points(row["Score"])
    names = [Path(image.input).name for image in images]
    _print_table(names, rows, footer=mean if len(rows) > 1 else None)


def print_score(name: str, fields: Mapping[str, float | None]) -> None:
    """Print one picture's score, its colour count and, if it has any, its points."""
    columns = _TERMS | {"colors": "Colours", "points": "Points"}
    row = {heading: value for field, heading in columns.items() if (value := fields[field]) is not None}
    _print_table([name], [row])


def _print_table(
    names: Sequence[str], rows: Sequence[Mapping[str, float]], footer: Mapping[str, float] | None = None
) -> None:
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


def _number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.2f}"
