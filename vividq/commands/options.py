"""Options that need checks of their own, or that commands share."""

import math

import click

from vividq.arguments import WEIGHTS_RULE, three_weights
from vividq.commands import contest


def check_seconds(_context: click.Context, _option: click.Parameter, seconds: float | None) -> float | None:
    """Refuse a time that is not positive and finite. `click.FloatRange` lets NaN through."""
    if seconds is not None and not 0 < seconds < math.inf:
        raise click.BadParameter(f"{seconds:g} is not a positive number of seconds.")
    return seconds


def _parse_weights(_context: click.Context, _option: click.Parameter, text: str) -> tuple[float, ...]:
    try:
        return three_weights([float(weight) for weight in text.split(",")])
    except ValueError:
        raise click.BadParameter(f"{text!r} is not {WEIGHTS_RULE}.") from None


weights_option = click.option(
    "--weights",
    default=",".join(f"{weight:g}" for weight in contest.WEIGHTS),
    show_default=True,
    metavar="A,B,C",
    callback=_parse_weights,
    help="The weights of MSE, the largest colour cost and the mean colour cost.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
