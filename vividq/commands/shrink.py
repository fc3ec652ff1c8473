"""``vividq shrink``: the smallest files that look as good."""

import os
import re
from functools import partial
from pathlib import Path

import click

from vividq.api.shrinking.options import Options
from vividq.api.shrinking.reasons import Reason
from vividq.batch.converting import Conversion
from vividq.batch.planning import BatchOptions, plan, plan_in_place
from vividq.batch.runner import Batch
from vividq.batch.shrinking import NOTABLE_BYTES, NOTABLE_SHARE, check_task, shrink_task
from vividq.commands.shared import batches, options
from vividq.commands.shared.messages import Status, say, usage_errors
from vividq.commands.shared.shaping import shaping_options
from vividq.commands.shared.tables import print_savings
from vividq.io_utils.formats.catalog import SHRINKABLE, FormatName
from vividq.io_utils.inputs import PICTURE_SUFFIX
from vividq.io_utils.pictures.shaping import UNSHAPED, Shaping
from vividq.io_utils.report import Entry
from vividq.settings import Settings

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def _parse_size(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?((?:[kmg]i?)?)b?", text.strip().lower())
    if not match or (size := round(float(match[1]) * _UNITS[match[2]])) < 1:
        raise click.BadParameter(f"{text!r} is not a size such as 50000, 200k or 1.5M.")
    return size


class _Command(options.Command):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """Take a picture whose name starts with a dash for a file, since a hook cannot put -- before it."""
        return super().parse_args(
            context, [f"./{word}" if _is_dashed_picture(word) else word for word in arguments]
        )


def _is_dashed_picture(word: str) -> bool:
    return (
        word.startswith("-") and bool(PICTURE_SUFFIX.fullmatch(Path(word).suffix)) and os.path.lexists(word)
    )


@options.command(cls=_Command)
@options.inputs_argument
@click.option("-o", "--out", metavar="PATH", help="A file, a folder, or - for standard output.")
@click.option("--in-place", is_flag=True, help="Replace each PNG, GIF or WebP with a smaller one.")
@click.option(
    "--check", is_flag=True, help="Write nothing, and exit 1 if --in-place would make any notably smaller."
)
@click.option(
    "--review",
    type=options.PATH,
    metavar="PAGE.html",
    help="Also write a page of each picture, before and after.",
)
@click.option("--keep-time", is_flag=True, help="Give each result the modification time of its input.")
@click.option("--lossless", is_flag=True, help="Keep every sample. The same as --quality 100.")
@click.option("--strip", is_flag=True, help="Drop the metadata in place too, and convert to sRGB.")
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
    help="The best look that fits, such as 200k. For a video or joined frames it picks the size too.",
)
@click.option("-k", "--colors", type=click.IntRange(2, 256), default=256, help="The most colours.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(SHRINKABLE, case_sensitive=False),
    help="For a folder or standard output; by default the input's, or png, or gif for a video.",
)
@options.mask_option
@shaping_options
@options.effort_options("normal", backends=False)
@options.batch_options
def shrink(
    inputs: tuple[Path, ...],
    out: str | None,
    in_place: bool,
    check: bool,
    review: Path | None,
    lossless: bool,
    strip: bool,
    quality: float,
    max_bytes: int | None,
    kind: FormatName | None,
    mask: Path | None,
    shaping: Shaping,
    batch: BatchOptions,
    settings: Settings,
) -> Status:
    """Make pictures, animations and videos as small as they can be and still look as good.

    INPUTS are files, folders, or - for standard input. The search chooses the colours, and where
    dithering is worth its bytes. A file that keeps its size and format never grows.
    """
    if (in_place or check) == (out is not None):
        raise click.UsageError("Give either -o, for new files, or --in-place or --check, for the inputs.")
    for given, name in ((max_bytes, "--max-bytes"), (lossless, "--lossless")):
        if given and options.is_given("quality"):
            raise click.UsageError(f"{name} decides the quality, so leave out --quality.")
    if max_bytes and lossless:
        raise click.UsageError("--max-bytes and --lossless contradict each other, so give only one.")
    if out is None and (kind or shaping != UNSHAPED or batch.skip_existing):
        raise click.UsageError(
            "--in-place and --check only shrink; to convert, resize, join or resume, use -o."
        )
    with usage_errors():
        if out is None:
            jobs = plan_in_place(inputs, batch, also_read=[mask])
        else:
            jobs, kind = plan(
                inputs, out, kind, batch, [mask], joined=bool(shaping.fps), own_kinds=SHRINKABLE
            )
    if kind and kind not in SHRINKABLE:
        raise click.UsageError(f"shrink writes {', '.join(SHRINKABLE)}, and not {kind}.")
    goal = {
        "quality": 100 if lossless else quality,
        "max_bytes": max_bytes,
        "lossless": lossless,
        "strip": strip,
    }
    conversion = Conversion(kind, shaping, options.load_mask(mask))
    asked = Options(
        100 if lossless else quality,
        max_bytes,
        settings.size,
        strip=strip,
        in_place=out is None,
        mask=conversion.mask,
        is_quality_asked=options.is_given("quality"),
    )
    runner = batches.prepare(
        jobs, batch, settings, "check" if check else "in place" if in_place else "write", **goal
    )
    work = partial(check_task if check else shrink_task, conversion, asked)
    if review:
        from vividq.pages.review import reviewing

        with usage_errors(), reviewing(review, runner) as allowance:
            batches.run(runner, partial(work, review=allowance))
    else:
        batches.run(runner, work)
    for entry in runner.report.images:
        _explain(entry, runner)
    status = batches.conclude(
        runner, _print_check if check else _print_totals, "in place" if in_place else f"in {out}"
    )
    return Status.FAILED if check and not status and any(map(_is_notable, runner.report.images)) else status


def _explain(entry: Entry, batch: Batch) -> None:
    """Say why a file kept its pixels, if that is unusual or it is alone, and why one was not shrunk."""
    reason = Reason[entry["reason"].upper()] if entry["reason"] else None
    is_unchanged = batch.mode == "in place" and entry["input_bytes"] == entry["output_bytes"]
    if reason and reason.is_routine and is_unchanged and reason is not Reason.SHRUNK_BEFORE:
        say(f"{entry['input']}: left as it is: {entry['note']}, and it packs no tighter.")
    elif reason and (len(batch.jobs) == 1 or not reason.is_routine):
        say(f"{entry['input']}: {entry['note']}.")


def _is_notable(entry: Entry) -> bool:
    return entry["input_bytes"] - entry["output_bytes"] >= max(
        NOTABLE_SHARE * entry["input_bytes"], NOTABLE_BYTES
    )


def _print_check(batch: Batch) -> None:
    entries = batch.report.images
    print_savings(batch, notable := list(filter(_is_notable, entries)))
    advice = "; --in-place shrinks them" if notable else ""
    say(f"{len(notable)} of {len(entries)} files would get notably smaller{advice}.")


def _print_totals(batch: Batch) -> None:
    entries = batch.report.images
    changed = [e for e in entries if e["input_bytes"] != e["output_bytes"] or e["quality"] < 100]
    print_savings(batch, changed)
    if left := len(entries) - len(changed):
        click.echo("1 file left as it was." if left == 1 else f"{left:,} files left as they were.")
    if changed:
        before, after = sum(e["input_bytes"] for e in entries), sum(e["output_bytes"] for e in entries)
        change = (
            f"{1 - after / before:.0%} saved" if after <= before else f"{after / before:.1f} times as much"
        )
        click.echo(f"Total: {before / 1000:,.1f} kB to {after / 1000:,.1f} kB, {change}.")
