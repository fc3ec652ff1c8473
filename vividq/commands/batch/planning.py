"""From the paths and options given to a batch's jobs. What cannot work is refused before any is done."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from vividq.commands.batch.jobs import Job
from vividq.commands.shared.messages import usage_errors
from vividq.io_utils.errors import FileError
from vividq.io_utils.inputs import PICTURE_SUFFIX, STREAM, Source, find_pictures
from vividq.io_utils.outputs import check_folders_are_apart, check_inputs_are_safe, output_names
from vividq.io_utils.write.formats import format_of

MOST_JOBS = 256


@dataclass(frozen=True)
class BatchOptions:
    """The options that every batch takes; docs/batches.md describes them."""

    recursive: bool
    skip_existing: bool
    jobs: int
    scheduler: str | None
    as_json: bool
    force: bool

    def __post_init__(self) -> None:
        if self.jobs != -1 and not 1 <= self.jobs <= MOST_JOBS:
            raise click.UsageError(f"--jobs must be from 1 to {MOST_JOBS}, or -1 for one a core.")
        if self.force and self.skip_existing:
            raise click.UsageError("--force and --skip-existing contradict each other, so give only one.")
        if self.jobs != 1 and self.scheduler is not None:
            raise click.UsageError("--scheduler uses the cluster's workers, so it does not go with --jobs.")

    @property
    def spread(self) -> bool:
        """Whether the work is done in other processes."""
        return self.jobs != 1 or self.scheduler is not None


@usage_errors()
def plan(
    paths: Sequence[Path], out: str, kind: str | None, options: BatchOptions, also_read: Sequence[Path] = ()
) -> tuple[list[Job], str]:
    """Return a job for each picture, and the format of the outputs: `kind`, if that is given."""
    if not out:
        raise FileError("-o is empty; for the current folder, give a dot.")
    if Path(out) == STREAM and (options.as_json or sys.stdout.isatty()):
        raise FileError("-o - writes the picture to standard output, so redirect it and leave out --json.")
    sources = find_pictures(paths, recursive=options.recursive, out=Path(out))
    if _is_folder(out, many=len(sources) > 1 or sources[0].path not in paths):
        kind = kind or "png"
        jobs = jobs_in([Path(out)], sources, kind)
    else:
        kind, jobs = _format_of_one(sources, Path(out), kind), [Job(sources[0], [Path(out)])]
    check_jobs(jobs, may_lie_beside=paths, also_read=also_read)
    return jobs, kind


def jobs_in(folders: Sequence[Path], sources: Sequence[Source], kind: str) -> list[Job]:
    """Give each source an output in each of the folders."""
    names = output_names([source.place for source in sources], f".{kind}")
    return [Job(source, [at / name for at in folders]) for source, name in zip(sources, names, strict=True)]


def check_jobs(
    jobs: Sequence[Job], may_lie_beside: Sequence[Path] = (), also_read: Sequence[Path] = ()
) -> None:
    """Refuse an output that would land on an input, or in its folder."""
    inputs, named = [job.source.path for job in jobs], set(may_lie_beside)
    outputs = [path for job in jobs for path in job.outputs if path != STREAM]
    check_folders_are_apart([path for path in inputs if path not in named], outputs)
    check_inputs_are_safe([*inputs, *also_read], outputs)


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
