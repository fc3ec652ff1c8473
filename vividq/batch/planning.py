"""From the paths and options given to a batch's jobs. What cannot work is refused before any is done."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vividq.arguments import UsageError
from vividq.batch.jobs import Job
from vividq.io_utils.errors import FileError
from vividq.io_utils.files import descriptor_of, is_writable
from vividq.io_utils.formats.catalog import FormatName, format_of
from vividq.io_utils.inputs import PICTURE_SUFFIX, STREAM, VIDEO_SUFFIX, Source, find_pictures, natural_order
from vividq.io_utils.outputs import (
    check_folders_are_apart,
    check_inputs_are_safe,
    file_identity,
    output_names,
)

MAX_JOBS = 256


@dataclass(frozen=True)
class BatchOptions:
    """The options that every batch takes; docs/batches.md describes them."""

    recursive: bool = False
    exclude: Sequence[str] = ()
    skip_existing: bool = False
    jobs: int | None = None  # By default the runner chooses.
    scheduler: str | None = None
    as_json: bool = False
    force: bool = False
    keep_time: bool = False

    def __post_init__(self) -> None:
        if self.jobs not in (None, -1, *range(1, MAX_JOBS + 1)):
            raise UsageError(f"--jobs must be from 1 to {MAX_JOBS}, or -1 for one a core.")
        if self.force and self.skip_existing:
            raise UsageError("--force and --skip-existing contradict each other, so give only one.")
        if self.jobs not in (None, 1) and self.scheduler is not None:
            raise UsageError("--scheduler uses the cluster's workers, so it does not go with --jobs.")

    @property
    def spread(self) -> bool:
        """Whether the work is to be done in other processes from the start."""
        return self.jobs not in (None, 1) or self.scheduler is not None

    def find(self, paths: Sequence[Path], out: Path | None = None) -> list[Source]:
        """List the pictures that `paths` name."""
        return find_pictures(paths, recursive=self.recursive, out=out, exclude=self.exclude)


def plan(
    paths: Sequence[Path],
    out: str,
    kind: FormatName | None,
    options: BatchOptions,
    also_read: Sequence[Path | None] = (),
    joined: bool = False,
    own_kinds: Sequence[str] = (),
) -> tuple[list[Job], FormatName | None]:
    """Return a job for each picture, and the format that `kind` or the output's suffix names, if either does.

    Pictures that are `joined` make one job, in natural order. In a folder, one of `own_kinds` stays one.
    """
    if not out:
        raise FileError("-o is empty; for the current folder, give a dot.")
    if descriptor_of(Path(out)) == 1:  # A link to standard output, where no table must follow the picture.
        out, kind = str(STREAM), kind or (format_of(Path(out)) if Path(out).suffix else None)
    if Path(out) == STREAM and (options.as_json or sys.stdout.isatty()):
        raise FileError("-o - writes the picture to standard output, so redirect it and leave out --json.")
    if not (sources := options.find(paths, Path(out))):
        return [], kind
    if (
        joined
        and paths[0] != STREAM
        and not any(VIDEO_SUFFIX.fullmatch(source.path.suffix) for source in sources)
    ):
        if _is_folder(out, many=False):
            raise FileError(f"--fps makes one animation, so -o must name a file such as clip.gif, not {out}.")
        first, *others = sorted(sources, key=lambda source: list(map(natural_order, source.path.parts)))
        kind, jobs = _format_of_one([first], Path(out), kind), [Job(first, [Path(out)], frames=others)]
    elif _is_folder(out, many=len(sources) > 1 or not sources[0].is_named):
        jobs = jobs_in([Path(out)], sources, kind, own_kinds)
    else:
        kind, jobs = _format_of_one(sources, Path(out), kind), [Job(sources[0], [Path(out)])]
    check_jobs(jobs, may_lie_beside=paths, also_read=also_read)
    return jobs, kind


def plan_in_place(
    paths: Sequence[Path], options: BatchOptions, also_read: Sequence[Path | None]
) -> list[Job]:
    """Return a job that replaces each file once, however many links lead to it."""
    jobs: dict[object, Job] = {}
    sources = options.find(paths)
    excluded = _hard_links_of_excluded(paths, options, sources)
    for source in sources:
        path, is_file = source.path, source.path.is_file()
        if path == STREAM or (not is_file and path.exists()):
            raise FileError(f"--in-place needs files, and {source.name} is none.")
        if (identity := file_identity(path) or path) in jobs:
            jobs[identity] = jobs[identity]._replace(aliases=[*jobs[identity].aliases, source.name])
        elif identity not in excluded:
            jobs[identity] = Job(source, [path], is_read_only=is_file and not is_writable(path))
    if any(also_read):
        check_inputs_are_safe(list(filter(None, also_read)), [job.outputs[0] for job in jobs.values()])
    return list(jobs.values())


def _hard_links_of_excluded(
    paths: Sequence[Path], options: BatchOptions, sources: Sequence[Source]
) -> set[object]:
    """Return the identities of the files that also have a name, among the inputs, that is excluded."""
    if not (
        options.exclude and any(each.path.is_file() and each.path.stat().st_nlink > 1 for each in sources)
    ):
        return set()
    everything = find_pictures(paths, recursive=options.recursive, exclude=[""])
    left_out = {each.path for each in everything} - {each.path for each in sources}
    return {file_identity(path) for path in left_out if not path.is_symlink()}


def jobs_in(
    folders: Sequence[Path], sources: Sequence[Source], kind: str | None, own_kinds: Sequence[str] = ()
) -> list[Job]:
    """Give each source an output in each of the folders.

    Without a `kind`, that is a PNG, or a GIF for a video, unless the source's format is among `own_kinds`.
    """
    suffixes = (source.place.suffix.lower() for source in sources)
    kinds = [
        kind or (s[1:] if s[1:] in own_kinds else "gif" if VIDEO_SUFFIX.fullmatch(s) else "png")
        for s in suffixes
    ]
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


def _format_of_one(sources: Sequence[Source], out: Path, kind: FormatName | None) -> FormatName | None:
    if len(sources) > 1:
        raise FileError(f"-o {out} can hold one picture, so name a folder for these {len(sources)}.")
    if out == STREAM:
        return kind
    if kind not in (None, format_of(out)):
        raise FileError(f"--format {kind} contradicts the name {out}.")
    return format_of(out)
