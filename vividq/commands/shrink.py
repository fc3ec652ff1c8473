"""``vividq shrink``: the smallest files that look as good."""

import re
from pathlib import Path

import click

import vividq
from vividq.api.shrink import load_shrink_kernels
from vividq.commands.batch.planning import BatchOptions, plan, plan_in_place
from vividq.commands.batch.runner import Batch
from vividq.commands.batch.shaping import Shaping
from vividq.commands.batch.shrinking import KINDS, Shrinking
from vividq.commands.shared import options
from vividq.commands.shared.messages import Status, say, usage_errors
from vividq.io_utils.report import Shrunken
from vividq.settings import Settings

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def _parse_size(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?((?:[kmg]i?)?)b?", text.strip().lower())
    if not match or (size := round(float(match[1]) * _UNITS[match[2]])) < 1:
        raise click.BadParameter(f"{text!r} is not a size such as 50000, 200k or 1.5M.")
    return size


@options.command()
@options.inputs_argument
@click.option("-o", "--out", metavar="PATH", help="A file, a folder, or - for standard output.")
@click.option("--in-place", is_flag=True, help="Replace each PNG, GIF or WebP with its smaller self.")
@click.option(
    "-q",
    "--quality",
    type=options.Between(0, 100),
    default=80,
    help="The least SSIMULACRA 2 score. 90 is hard to tell from the original.",
)
@click.option(
    "--max-bytes",
    callback=_parse_size,
    metavar="SIZE",
    help="The best look that fits, such as 200k, in place of --quality.",
)
@click.option("-k", "--colors", type=click.IntRange(2, 256), default=256, help="The most colours.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(KINDS, case_sensitive=False),
    help="For a folder or standard output; by default the input's, or png.",
)
@options.mask_option
@options.shaping_options
@options.effort_options("normal", backends=False)
@options.batch_options
def shrink(
    inputs: tuple[Path, ...],
    out: str | None,
    in_place: bool,
    quality: float,
    max_bytes: int | None,
    kind: str | None,
    mask: Path | None,
    shaping: Shaping,
    batch: BatchOptions,
    settings: Settings,
) -> Status:
    """Make pictures and animations as small as they can be and still look as good.

    INPUTS are files, folders, or - for standard input. The search chooses the colours, and where
    dithering is worth its bytes. A file that keeps its size and format never grows, and a JPEG that
    would is left alone.
    """
    from vividq.commands.shared.tables import print_savings

    if in_place == (out is not None):
        raise click.UsageError("Give either -o, for new files, or --in-place, to replace the inputs.")
    if max_bytes and options.is_given("quality"):
        raise click.UsageError("--max-bytes gives the best quality that fits, so leave out --quality.")
    if out is None:
        if kind or shaping != Shaping() or batch.skip_existing:
            raise click.UsageError("--in-place only shrinks; to convert, resize, join or resume, use -o.")
        jobs = plan_in_place(inputs, batch, also_read=[mask])
    else:
        jobs, named = plan(inputs, out, kind, batch, [mask], joined=bool(shaping.fps), own_kinds=KINDS)
        if named not in KINDS:
            raise click.UsageError(f"shrink writes {', '.join(KINDS)}, and not {named}.")
    goal = {"quality": quality, "max_bytes": max_bytes}
    work = Shrinking(goal, kind, in_place, shaping, options.load_mask(mask))
    if batch.scheduler is None:
        with usage_errors():
            load_shrink_kernels()
    runner = Batch(jobs, batch, settings, vividq.shrink)
    runner.report.settings |= goal
    runner.run(work)
    for entry in runner.report.images:
        if isinstance(entry, Shrunken) and entry.note:
            say(f"{entry.input}: {entry.note}.")
    return runner.conclude(print_savings, "in place" if in_place else f"in {out}")
