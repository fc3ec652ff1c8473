"""What ``quantize`` and ``remap`` share: from the paths given to the saved pictures and their table."""

import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import click

import vividq
from io_utils.errors import FileError
from io_utils.formats import format_of
from io_utils.inputs import PICTURE_SUFFIX, STREAM, Source, find_pictures
from io_utils.outputs import check_folders_are_apart, check_inputs_are_safe, output_names
from io_utils.report import Report
from io_utils.writing import make_folder
from vividq.commands.batch import Batch, BatchOptions
from vividq.commands.jobs import Job
from vividq.commands.messages import Status, usage_errors
from vividq.commands.painting import Painting


def plan(
    paths: Sequence[Path], out: str, kind: str | None, options: BatchOptions, also_read: Sequence[Path] = ()
) -> tuple[list[Job], str]:
    """Return a job for each picture, and the format of the outputs: `kind`, if that is given."""
    if not out:
        raise click.UsageError("-o is empty; for the current folder, give a dot.")
    with usage_errors():
        sources = find_pictures(paths, recursive=options.recursive, out=Path(out))
        if _is_folder(out, many=len(sources) > 1 or sources[0].path not in paths):
            kind = kind or "png"
            outputs = [Path(out, name) for name in output_names([at.place for at in sources], f".{kind}")]
        else:
            kind, outputs = _format_of_one(sources, Path(out), kind), [Path(out)]
        files = [path for path in outputs if path != STREAM]
        check_inputs_are_safe([*(source.path for source in sources), *also_read], files)
        named = set(paths)
        check_folders_are_apart([source.path for source in sources if source.path not in named], files)
    return [Job(source, [output]) for source, output in zip(sources, outputs, strict=True)], kind


def prepare(jobs: Sequence[Job], painting: Painting, options: BatchOptions, as_json: bool) -> None:
    """Refuse what cannot work for any picture, before the work starts."""
    if jobs[0].outputs == [STREAM] and (as_json or sys.stdout.isatty()):
        raise click.UsageError(
            "-o - writes the picture to standard output, so redirect it and leave out --json."
        )
    with usage_errors():
        if options.scheduler is None:
            painting.search.warm_up(painting.dither)
        make_folder(Path(os.path.commonpath([job.outputs[0].parent for job in jobs])))


def convert(
    jobs: Sequence[Job], painting: Painting, out: str, options: BatchOptions, as_json: bool
) -> Status:
    """Paint and save each picture, and print the results."""
    settings = asdict(painting.search) | {"dither": painting.dither, "format": painting.kind}
    if options.spread:
        painting = replace(painting, search=replace(painting.search, threads=painting.search.threads or 1))
    batch = Batch(jobs, options, Report(vividq.__version__, settings))
    batch.run(painting)
    if as_json:
        click.echo(batch.report.to_json())
    elif batch.report.images and Path(out) != STREAM:
        from vividq.commands.tables import print_sizes

        print_sizes(batch.report.images)
    return batch.conclude("on standard output" if Path(out) == STREAM else f"in {out}")


def _is_folder(out: str, many: bool) -> bool:
    path = Path(out)
    if path == STREAM:
        return False
    if out.endswith(("/", os.sep)) or os.path.isdir(path) or not path.suffix:  # noqa: PTH112 (never raises)
        return True
    return many and not PICTURE_SUFFIX.fullmatch(path.suffix)


def _format_of_one(sources: Sequence[Source], out: Path, kind: str | None) -> str:
    if len(sources) > 1:
        raise FileError(f"-o {out} can hold one picture, so name a folder for these {len(sources)}.")
    if out == STREAM:
        return kind or "png"
    if kind not in (None, format_of(out)):
        raise FileError(f"--format {kind} contradicts the name {out}.")
    return format_of(out)
