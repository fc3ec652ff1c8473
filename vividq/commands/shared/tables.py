"""Tables of results, on standard output. A row is always one line."""

import math
import sys
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

import vividq
from vividq import contest
from vividq.commands.shared.messages import shows_color
from vividq.io_utils.errors import printable
from vividq.io_utils.report import Entry

if TYPE_CHECKING:
    from vividq.batch.runner import Batch

Row = Mapping[str, float | str]

_TERMS = {"score": "Score", "mse": "MSE", "max_color_cost": "Max cost", "mean_color_cost": "Mean cost"}


def print_results(batch: "Batch") -> None:
    """Print a row for each solved picture, one for their mean, and a sentence for each bound."""
    entries: list[Any] = batch.report.images
    columns, names = _TERMS | {"seconds": "Seconds"}, _names(batch, entries)
    rows = [{heading: entry[field] for field, heading in columns.items()} for entry in entries]
    if len(rows) > 1:
        rows.append({heading: math.fsum(row[heading] for row in rows) / len(rows) for heading in rows[0]})
    with_points = contest.by_the_rules(batch.settings.size, batch.settings.objective_weights)
    _print_table(
        [*names, "Mean"],
        [row | {"Points": contest.points(row["Score"])} for row in rows] if with_points else rows,
    )
    if with_points:
        click.echo(
            f"Lower is better: a mean below {contest.FULL_MARKS_BELOW} earns full marks, and the organisers'"
            f" k-means scores {contest.BASELINE_SCORE:.0f} on valid_data."
        )
    for name, entry in zip(names, entries, strict=True):
        if "lower_bound" in entry:
            proof = vividq.Certificate(
                entry["lower_bound"], entry["score"], entry["bound_stop_reason"], entry["bound_seconds"]
            )
            click.echo(f"{printable(name, sys.stdout.encoding)}: {proof}")


def print_score(name: str, fields: Mapping[str, float | None]) -> None:
    """Print one picture's score, its colour count and, if it has any, its points."""
    columns = _TERMS | {"colors": "Colours", "points": "Points"}
    _print_table(
        [name],
        [{heading: value for field, heading in columns.items() if (value := fields[field]) is not None}],
    )


def print_sizes(batch: "Batch") -> None:
    """Print each picture's colour count, its error, and the size of its file before and after."""
    entries = batch.report.images
    rows = [
        {
            "Colours": e["colors"] or 0,
            **({"Tiles": e["tiles"]} if "tiles" in e else {}),
            "MSE": e["mse"],
            **_sizes(e),
            "Seconds": e["seconds"],
        }
        for e in entries
    ]
    _print_table(_names(batch, entries), rows)


def print_savings(batch: "Batch", changed: Sequence[Entry]) -> None:
    """Print the colours, quality and sizes of the pictures that changed."""
    rows: list[Row] = [
        {
            "Colours": entry["colors"] or "many",
            "Quality": f"{entry['quality'] // 0.1 / 10:.1f}" if entry["quality"] < 100 else "exact",
            **_sizes(entry),
            "Saved": f"{max(1 - entry['output_bytes'] / entry['input_bytes'], 0):.0%}",
            "Seconds": entry["seconds"],
        }
        for entry in changed
    ]
    if rows:
        _print_table(_names(batch, changed), rows)


def _sizes(entry: Entry) -> Row:
    return {"kB before": entry["input_bytes"] / 1000, "kB after": entry["output_bytes"] / 1000}


def _names(batch: "Batch", entries: Sequence[Entry]) -> list[str]:
    """Return each input's path below its folder, or as it was given where that would not tell which it is.

    Frames that were joined go by the name of their animation.
    """
    names = {}
    for job in batch.jobs:
        path, place, is_named = job.source.path, job.source.place, job.source.is_named
        shown = path if is_named and not path.is_absolute() and batch.mode in ("in place", "check") else place
        names[job.source.name] = job.outputs[0].name if job.frames else shown.as_posix()
    counts = Counter(names.values())
    return [
        name if counts[name := names.get(entry["input"], "")] == 1 else entry["input"] for entry in entries
    ]


def _print_table(names: Sequence[str], rows: Sequence[Row]) -> None:
    lines = [["Picture", *rows[0]]]
    for name, row in zip(names, rows, strict=False):
        cells = (f"{value:.2f}" if isinstance(value, float) else str(value) for value in row.values())
        lines.append([printable(name, sys.stdout.encoding), *cells])
    first, *widths = (max(map(_width, column)) for column in zip(*lines, strict=True))
    for number, (name, *texts) in enumerate(lines):
        line = "  ".join([name + " " * (first - _width(name)), *map(str.rjust, texts, widths)])
        click.secho(line, bold=not number, color=shows_color(sys.stdout))


def _width(text: str) -> int:
    """Return the columns that text takes on a terminal."""
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else not unicodedata.combining(char) for char in text
    )
