"""From the paths and options given to a batch's jobs. What cannot work is refused before any is done."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from vividq.commands.batch.jobs import Job
from vividq.commands.shared.messages import usage_errors
from vividq.io_utils.errors import FileError
from vividq.io_utils.inputs import PICTURE_SUFFIX, STREAM, Source, find_pictures, natural_order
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
    paths: Sequence[Path],
    out: str,
    kind: str | None,
    options: BatchOptions,
    also_read: Sequence[Path | None] = (),
    joined: bool = False,
    own_kinds: Sequence[str] = (),
) -> tuple[list[Job], str]:
    """Return a job for each picture, and the format of the outputs: `kind`, if that is given.

    Pictures that are `joined` make one job, in natural order. In a folder, one of `own_kinds` stays one.
    """
    if not out:
        raise FileError("-o is empty; for the current folder, give a dot.")
    if Path(out) == STREAM and (options.as_json or sys.stdout.isatty()):
        raise FileError("-o - writes the picture to standard output, so redirect it and leave out --json.")
    sources = find_pictures(paths, recursive=options.recursive, out=Path(out))
    if joined:
        if _is_folder(out, many=False):
            raise FileError(f"--fps makes one animation, so -o must name a file such as clip.gif, not {out}.")
        first, *others = sorted(sources, key=lambda source: list(map(natural_order, source.path.parts)))
        kind, jobs = _format_of_one([first], Path(out), kind), [Job(first, [Path(out)], frames=others)]
    elif _is_folder(out, many=len(sources) > 1 or sources[0].path not in paths):
        jobs = jobs_in([Path(out)], sources, kind or "png", () if kind else own_kinds)
        kind = kind or "png"
    else:
        kind, jobs = _format_of_one(sources, Path(out), kind), [Job(sources[0], [Path(out)])]
    check_jobs(jobs, may_lie_beside=paths, also_read=also_read)
    return jobs, kind


@usage_errors()
def plan_in_place(
    paths: Sequence[Path], options: BatchOptions, also_read: Sequence[Path | None]
) -> list[Job]:
    """Return a job that replaces each file, once, behind any links, unless it changes in the meantime."""
    jobs: dict[Path, Job] = {}
    for source in find_pictures(paths, recursive=options.recursive):
        if source.path == STREAM or (source.path.exists() and not source.path.is_file()):
            raise FileError(f"--in-place needs files, and {source.name} is none.")
        target = Path(os.path.realpath(source.path))
        output = target if source.path.is_symlink() else source.path
        jobs.setdefault(target, Job(source, [output], partial(_is_still, _state(target))))
    if any(also_read):
        check_inputs_are_safe(list(filter(None, also_read)), list(jobs))
    return list(jobs.values())


def _state(path: Path) -> tuple[int, int] | None:
    return ((status := path.stat()).st_size, status.st_mtime_ns) if path.exists() else None


def _is_still(state: tuple[int, int] | None, path: Path) -> bool:
    if _state(path) != state:
        raise FileError(f"{path} has changed since the start, so it is left as it is.")
    return True


def jobs_in(
    folders: Sequence[Path], sources: Sequence[Source], kind: str, own_kinds: Sequence[str] = ()
) -> list[Job]:
    """Give each source an output in each of the folders, of `kind` unless its own is among `own_kinds`."""
    kinds = [own if (own := source.place.suffix.lower()[1:]) in own_kinds else kind for source in sources]
    names = {
        one: iter(
            output_names([s.place for s, of in zip(sources, kinds, strict=True) if of == one], f".{one}")
        )
        for one in set(kinds)
    }
    places = [next(names[one]) for one in kinds]
    return [Job(source, [at / name for at in folders]) for source, name in zip(sources, places, strict=True)]


def check_jobs(
    jobs: Sequence[Job], may_lie_beside: Sequence[Path] = (), also_read: Sequence[Path | None] = ()
) -> None:
    """Refuse an output that would land on an input, or in its folder."""
    inputs, named = [source.path for job in jobs for source in (job.source, *job.frames)], set(may_lie_beside)
    outputs = [path for job in jobs for path in job.outputs if path != STREAM]
    check_folders_are_apart([path for path in inputs if path not in named], outputs)
    check_inputs_are_safe([*inputs, *filter(None, also_read)], outputs)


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
