"""Options that need checks of their own, or that commands share."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

import vividq
from io_utils.formats import FORMATS
from io_utils.indexed import MAX_INDEXED_COLORS
from io_utils.palettes import hex_color, parse_color
from vividq.arguments import MOST_COLORS, WEIGHTS_RULE, three_weights
from vividq.commands import contest
from vividq.commands.batch import BatchOptions
from vividq.commands.search import Colors, Search
from vividq.everyday import OBJECTIVE_WEIGHTS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(readable=False, path_type=Path)
COLOR_COUNT = click.IntRange(1, MOST_COLORS)
_MOST_JOBS = 256


def check_fits_gif(colors: Colors, given: Iterable[Sequence[int]]) -> None:
    """Refuse a palette of this size, with these colours in it, if a GIF cannot hold it."""
    if colors != "auto" and colors > MAX_INDEXED_COLORS:
        raise click.UsageError(
            f"A GIF holds {MAX_INDEXED_COLORS} colours, not {colors}; PNG and WebP hold more."
        )
    for color in given:
        if len(color) == 4 and 0 < color[3] < 255:
            raise click.UsageError(f"A GIF cannot hold {hex_color(color)}, which is partly transparent.")


def _check_seconds(_context: click.Context, _option: click.Parameter, seconds: float | None) -> float | None:
    """Refuse a time that is not positive and finite. `click.FloatRange` lets NaN through."""
    if seconds is not None and not 0 < seconds < math.inf:
        raise click.BadParameter(f"{seconds:g} is not a positive number of seconds.")
    return seconds


def _check_jobs(_context: click.Context, _option: click.Parameter, jobs: int) -> int:
    if jobs != -1 and not 1 <= jobs <= _MOST_JOBS:
        raise click.BadParameter(f"{jobs} is neither from 1 to {_MOST_JOBS}, nor -1 for one a core.")
    return jobs


def _parse_colors(_context: click.Context, _option: click.Parameter, text: str) -> Colors:
    if text.strip().lower() == "auto":
        return "auto"
    with suppress(ValueError):
        if 1 <= int(text) <= MOST_COLORS:
            return int(text)
    raise click.BadParameter(f"{text!r} is neither from 1 to {MOST_COLORS}, nor auto.")


def _parse_weights(_context: click.Context, _option: click.Parameter, text: str | None) -> object:
    try:
        return None if text is None else three_weights([float(weight) for weight in text.split(",")])
    except ValueError:
        raise click.BadParameter(f"{text!r} is not {WEIGHTS_RULE}.") from None


def _parse_fixed(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> tuple[str, ...]:
    words = [word for text in texts for word in text.replace(",", " ").split() or [text]]
    try:
        if len(words) >= 3 and all(word.isdecimal() and len(word) <= 3 for word in words):
            raise ValueError(f"{','.join(words)!r} looks like decimal levels; give hex, such as #ff8000")
        return tuple(dict.fromkeys(hex_color(parse_color(word)) for word in words))
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


def _together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def _gathered(name: str, make: Callable[..., object], keys: Sequence[str]) -> Decorator:
    """Hand a command one argument `name`, made from those of its options that `keys` lists."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathering(**given: object) -> object:
            made = make(**{key: given.pop(key) for key in keys if key in given})
            return command(**given, **{name: made})

        return gathering

    return decorate


def _search(objective: str, weights: tuple[float, float, float] | None, **others: Any) -> Search:  # noqa: ANN401
    return Search(weights=weights or OBJECTIVE_WEIGHTS[objective], **others)


def _weights_option(default: str | None) -> Decorator:
    return click.option(
        "--weights",
        default=default,
        show_default=True,
        metavar="A,B,C",
        callback=_parse_weights,
        help="The weights of MSE, the largest colour cost and the mean colour cost.",
    )


def colors_option(default: int) -> Decorator:
    """Return ``-k``."""
    return click.option("-k", "--colors", type=COLOR_COUNT, default=default, help="Palette size.")


def colors_or_auto_option(default: int) -> Decorator:
    """Return a ``-k`` that also takes ``auto``."""
    words = "Palette size, or auto for the picture's elbow."
    return click.option(
        "-k", "--colors", default=str(default), callback=_parse_colors, metavar="K", help=words
    )


def effort_options(default: str) -> Decorator:
    """Return the options that say how long a search goes on, and on what."""
    return _together(
        click.option(
            "--effort", type=click.Choice(vividq.EFFORTS), default=default, help="How far to search."
        ),
        click.option(
            "--time-limit", type=float, callback=_check_seconds, metavar="SECONDS", help="For each search."
        ),
        seed_option,
        backend_option,
        click.option("--threads", type=click.IntRange(min=1), help="By default one a core, up to 8."),
    )


def search_options(colors: int) -> Decorator:
    """Return the options that a command receives as `search`, a `Search`."""
    return _together(
        colors_or_auto_option(colors),
        click.option(
            "--fixed",
            multiple=True,
            metavar="HEX",
            callback=_parse_fixed,
            help="A colour that the palette must hold. May be repeated, or a list with commas.",
        ),
        click.option(
            "--objective",
            type=click.Choice(vividq.OBJECTIVES),
            default="mse",
            help="The least error, or the contest's score. --weights overrides it.",
        ),
        _weights_option(None),
        space_option,
        effort_options("normal"),
        _gathered("search", _search, ["objective", *(field.name for field in fields(Search))]),
    )


def batch_options(*others: Decorator) -> Decorator:
    """Return the options that a command receives as `batch`, a `BatchOptions`."""
    return _together(
        recursive_option,
        *others,
        click.option(
            "--skip-existing", is_flag=True, help="Keep the outputs that are there, to resume a run."
        ),
        click.option(
            "-j", "--jobs", default=1, callback=_check_jobs, help="Processes to use; -1 for one a core."
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address."),
        _gathered("batch", BatchOptions, [field.name for field in fields(BatchOptions)]),
    )


inputs_argument = click.argument("inputs", nargs=-1, required=True, type=PATH)
output_options = _together(
    click.option(
        "-o", "--out", required=True, metavar="PATH", help="A file, a folder, or - for standard output."
    ),
    click.option(
        "--format",
        "kind",
        type=click.Choice(list(FORMATS), case_sensitive=False),
        help="For a folder or standard output; by default png.",
    ),
)
weights_option = _weights_option(",".join(f"{weight:g}" for weight in contest.WEIGHTS))
space_option = click.option(
    "--space", type=click.Choice(vividq.SPACES), default="rgb", help="Where error is measured."
)
dither_option = click.option("--dither", type=click.Choice(vividq.DITHERS), help="By default none.")
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same result."
)
backend_option = click.option(
    "--backend", type=click.Choice(vividq.BACKENDS), default="auto", help="What does the sums."
)
recursive_option = click.option(
    "-r", "--recursive", is_flag=True, help="Also take the pictures in subfolders."
)
force_option = click.option("-f", "--force", is_flag=True, help="Replace existing files, but never an input.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
