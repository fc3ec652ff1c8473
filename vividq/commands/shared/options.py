"""The options that commands share. They only parse: `Settings` and `BatchOptions` do the checking."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

import vividq
from vividq.arguments import ArgumentError
from vividq.batch.planning import BatchOptions
from vividq.commands.shared.messages import usage_errors
from vividq.io_utils.errors import reading
from vividq.io_utils.formats.catalog import FORMATS, FormatName
from vividq.io_utils.palettes.colors import hex_color, parse_color
from vividq.io_utils.pictures.masks import read_mask
from vividq.io_utils.pictures.shaping import Shaping
from vividq.objective.arrays import Mask
from vividq.settings import Count, Settings

Group = TypeVar("Group", Settings, BatchOptions, Shaping)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(readable=False, path_type=Path)
INPUT = click.Path(exists=True, dir_okay=False, readable=False, path_type=Path)


class Command(click.Command):
    """Its function gets ``settings``, ``batch`` and ``shaping`` in place of the options that those hold."""

    def invoke(self, context: click.Context) -> object:
        """Check the options, and run the command."""
        given = context.params
        context.meta["quiet"] = given.pop("quiet", False)
        for name in ("strength", "linear"):
            if name in given and is_given(name) and not given["dither"]:
                raise click.UsageError(f"--{name} needs --dither.")
        if "scheduler" in given:
            given["batch"] = _gathered(BatchOptions, given)
        try:
            given["settings"] = _gathered(Settings, given)
            if "fps" in given:
                given["shaping"] = _gathered(Shaping, given)
        except ArgumentError as error:
            raise usage_error(error) from None
        except ValueError as error:
            raise click.UsageError(f"--{error}.") from None
        return super().invoke(context)


def usage_error(error: ArgumentError) -> click.UsageError:
    """Restate a function's complaint about an argument as one about its option."""
    name, rule, value = error.args
    return click.UsageError(f"--{name.replace('_', '-')} must be {rule}, not {value!r}.")


def _gathered(group: type[Group], given: dict[str, Any]) -> Group:
    """Take the options that are fields of a class out of those given, and make one."""
    return group(**{field.name: given.pop(field.name) for field in fields(group) if field.name in given})


class Between(click.FloatRange):
    """A range that also refuses NaN."""

    def convert(self, value: float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        """Return the number."""
        if math.isnan(number := float(super().convert(value, param, ctx))):
            self.fail("nan is not a number.", param, ctx)
        return number


def is_given(name: str) -> bool:
    """Tell whether the user gave an option, rather than leaving it at its default."""
    return click.get_current_context().get_parameter_source(name) != click.core.ParameterSource.DEFAULT


def load_mask(path: Path | None) -> Mask | None:
    """Return the weights in the picture that ``--mask`` names."""
    if path is None:
        return None
    with usage_errors():
        pixels = vividq.load(path)
        with reading(str(path)):
            return read_mask(pixels)


def check_fits(kind: FormatName | None, colors: Count, given: Iterable[Sequence[int]]) -> None:
    """Refuse a palette of this size, with these colours in it, if the format cannot hold it."""
    held = FORMATS[kind or "png"]
    if colors != "auto" and colors > held.max_colors:
        raise click.UsageError(
            f"A {held.name} holds {held.max_colors} colours, not {colors}; PNG and WebP hold more."
        )
    for color in given:
        if len(color) == 4 and not held.holds_alpha(color[3]):
            how = "partly transparent" if color[3] else "transparent"
            raise click.UsageError(f"A {held.name} cannot hold {hex_color(color)}, which is {how}.")


def _parse_count(_context: click.Context, _option: click.Parameter, text: str) -> int | str:
    with suppress(ValueError):
        return int(text)
    return text.strip().lower()


def _parse_weights(_context: click.Context, _option: click.Parameter, text: str | None) -> object:
    with suppress(ValueError):
        return text and tuple(map(float, text.split(",")))
    return text


def _parse_bits(_context: click.Context, _option: click.Parameter, text: str | None) -> object:
    with suppress(ValueError):
        if text and re.fullmatch("[1-8]{3,4}", text):  # As in RGB565.
            return tuple(map(int, text))
        return text and (tuple(map(int, text.split(","))) if "," in text else int(text))
    return text


def only_one(_context: click.Context, option: click.Parameter, given: Sequence[object]) -> object:
    """Return the value of a `multiple` option that names one thing. Click would keep the last in silence."""
    if len(set(given)) > 1:
        raise click.UsageError(f"{option.opts[-1]} takes one value, and was given {len(given)}.")
    return given[0] if given else None


def _parse_fixed(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> object:
    words = [word for text in texts for word in text.replace(",", " ").split() or [text]]
    try:
        if len(words) >= 3 and all(word.isdecimal() and len(word) <= 3 for word in words):
            raise ValueError(f"{','.join(words)!r} looks like decimal levels; give hex, such as #ff8000")
        return list(map(parse_color, words))
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


def together(*decorators: Decorator) -> Decorator:
    """Return one decorator that adds these options, in this order."""
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def weights_option(default: str | None = "2,21,42") -> Decorator:
    """Return ``--weights``."""
    words = "The weights of MSE, the largest colour cost and the mean colour cost."
    return click.option("--weights", default=default, metavar="A,B,C", callback=_parse_weights, help=words)


def colors_option(default: int) -> Decorator:
    """Return a ``-k`` that also takes ``auto``."""
    words = "Palette size. auto finds the picture's few main colours, and is no quality setting."
    return click.option(
        "-k", "--colors", default=str(default), callback=_parse_count, metavar="K", help=words
    )


def effort_options(default: str, backends: bool = True) -> Decorator:
    """Return the options that say how long a search goes on, and on what."""
    finite = click.FloatRange(0, math.inf, min_open=True, max_open=True)
    return together(
        click.option(
            "--effort", type=click.Choice(vividq.EFFORTS), default=default, help="How far to search."
        ),
        click.option("--time-limit", type=finite, metavar="SECONDS", help="For each search."),
        seed_option,
        *[backend_option] * backends,
        click.option("--threads", type=int, help="By default one a core, up to 8."),
    )


def search_options(colors: int) -> Decorator:
    """Return the options of an everyday search."""
    fixed = "A colour that the palette must hold. May be repeated, or a list with commas."
    objective = "The least error, or the contest's score. --weights overrides it."
    return together(
        colors_option(colors),
        click.option("--fixed", multiple=True, metavar="HEX", callback=_parse_fixed, help=fixed),
        click.option("--objective", type=click.Choice(vividq.OBJECTIVES), default="mse", help=objective),
        weights_option(None),
        bits_option,
        space_option,
        mask_option,
        effort_options("normal"),
    )


command = functools.partial(click.command, cls=Command, context_settings={"show_default": True})
inputs_argument = click.argument("inputs", nargs=-1, required=True, type=PATH)
output_options = together(
    click.option(
        "-o",
        "--out",
        required=True,
        multiple=True,
        callback=only_one,
        metavar="PATH",
        help="A file, a folder, or - for standard output.",
    ),
    click.option(
        "--format",
        "kind",
        type=click.Choice(list(FORMATS), case_sensitive=False),
        help="For a folder or standard output; by default png, or gif for a video.",
    ),
)
mask_option = click.option(
    "--mask",
    type=INPUT,
    multiple=True,
    callback=only_one,
    metavar="PICTURE",
    help="Its white marks what matters, and its black what does not.",
)
space_option = click.option(
    "--space", type=click.Choice(vividq.SPACES), default="rgb", help="Where error is measured."
)
dither_options = together(
    click.option("--dither", type=click.Choice(vividq.DITHERS), help="By default none."),
    click.option("--strength", default=1.0, help="Of the dithering, from 0 to 1."),
    click.option("--linear", is_flag=True, help="Dither in linear light: grey 128 becomes 22% white."),
    click.option("--brightness", default=1.0, metavar="FACTOR", help="Multiply each level first."),
    click.option("--contrast", default=1.0, metavar="FACTOR", help="Then multiply its distance from grey."),
    click.option("--scale", default=1, metavar="N", help="Enlarge the finished pixels N times."),
)
bits_option = click.option(
    "--bits", callback=_parse_bits, metavar="N", help="Of each channel of a colour, such as 5 or 5,6,5."
)
annealing_options = together(
    click.option("--temperature", default=1.0, metavar="FACTOR", help="Of the annealing. 0 is descent."),
    click.option(
        "--tabu", type=int, metavar="N", help="The tabu list's length: by default 8, or 0 in descent."
    ),
)
seed_option = click.option("--seed", default=0, help="The same seed gives the same result.")
backend_option = click.option(
    "--backend", type=click.Choice(vividq.BACKENDS), default="auto", help="What does the sums."
)
recursive_option = click.option(
    "-r", "--recursive", is_flag=True, help="Also take the pictures in subfolders."
)
force_option = click.option("-f", "--force", is_flag=True, help="Replace existing files, but never an input.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
batch_options = together(
    recursive_option,
    click.option(
        "--exclude",
        multiple=True,
        metavar="GLOB",
        help="Leave out what matches, below the input folder. May be repeated.",
    ),
    force_option,
    click.option("--skip-existing", is_flag=True, help="Keep the outputs that are there, to resume a run."),
    click.option(
        "-j", "--jobs", type=int, help="Processes to use; -1 for one a core. By default as many as help."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address."),
    json_option,
    click.option("--quiet", is_flag=True, help="Print only errors."),
)
