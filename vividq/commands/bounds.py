"""The options and output of ``vividq solve --certify``."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import click

import vividq
from io_utils.report import Certified, Solved
from vividq.certificate import DEFAULT_GAP, gap_share
from vividq.commands.messages import printable


def _check_gap(_context: click.Context, _option: click.Parameter, gap: float | None) -> float | None:
    try:
        return gap if gap is None else gap_share(gap)
    except ValueError:
        raise click.BadParameter(f"{gap:g} is not a share from 0 to below 1.") from None


def certify_options(command: Callable[..., int]) -> Callable[..., int]:
    """Add --certify and --gap to a command."""
    certify = click.option("--certify", is_flag=True, help="Also prove a score that nothing can beat.")
    gap_help = f"With --certify, stop at this share of the score.  [default: {DEFAULT_GAP}]"
    return certify(
        click.option("--gap", type=float, callback=_check_gap, metavar="SHARE", help=gap_help)(command)
    )


def wanted_gap(certify: bool, gap: float | None) -> float | None:
    """Return the gap to certify, or None if no bound is wanted."""
    if gap is not None and not certify:
        raise click.UsageError("--gap needs --certify.")
    return DEFAULT_GAP if certify and gap is None else gap


def certified(entry: Solved, certificate: vividq.Certificate) -> Certified:
    """Add a bound to a picture's entry in the report."""
    return Certified(
        **vars(entry),
        lower_bound=certificate.lower_bound,
        bound_stop_reason=certificate.stop_reason,
        bound_seconds=round(certificate.seconds, 3),
    )


def print_bounds(entries: Sequence[Solved]) -> None:
    """Print a sentence for each picture that has a bound."""
    for entry in entries:
        if isinstance(entry, Certified):
            sentence = vividq.Certificate(
                entry.lower_bound, entry.score, entry.bound_stop_reason, entry.bound_seconds
            )
            click.echo(f"{printable(Path(entry.input).name, sys.stdout.encoding)}: {sentence}")
