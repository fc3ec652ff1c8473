"""The folder that ``solve`` writes to: which of its files are vividq's own, and what its report remembers."""

from contextlib import suppress
from pathlib import Path

from vividq.batch.jobs import Job
from vividq.io_utils.files import write_atomically
from vividq.io_utils.marks import SolveMark
from vividq.io_utils.outputs import check_is_free
from vividq.io_utils.report import Entry, Report

_MAX_BYTES = 2**30  # No file of ours is larger.


class ResultsFolder:
    """An output folder as it was found, before any work."""

    def __init__(self, path: Path, force: bool) -> None:
        self.path, self.force, self.report_path = path, force, path / "report.json"
        self.before = Report.of(_content(self.report_path))
        self.entries = self._still_there([*self.before.earlier, *self.before.images] if self.before else [])
        self._check_report()

    def check_overwrite(self, job: Job) -> Job:
        """Refuse a job if other people's files are in its way. Return it, allowed to replace vividq's own."""
        for path in job.outputs:
            check_is_free(path, self.force, _is_ours)
        return job._replace(may_replace=_is_ours, entry=self.entries.get(job.outputs[0]))

    def save(self, report: Report) -> None:
        """Write the report of a run, and keep in it the entries of the pictures that the run left alone."""
        if self.before and not report.images:
            report.settings = self.before.settings
            report.images = [*self._still_there(self.before.images).values()]
        redone = {entry["output"] for entry in report.images}
        report.earlier = [entry for entry in self.entries.values() if entry["output"] not in redone]
        self._check_report()
        write_atomically(self.report_path, report.to_json().encode())

    def _check_report(self) -> None:
        check_is_free(self.report_path, self.force, _is_our_report)

    def _still_there(self, entries: list[Entry]) -> dict[Path, Entry]:
        """Return the entries whose pictures are still there, by their paths of today.

        The folder may have had another name then. That is as many of the leading parts as finds the most.
        """
        paths, choices = [Path(str(entry["output"])).parts for entry in entries], []
        for lead in range(min(map(len, paths), default=1)):
            tails = [Path(*parts[lead:]) for parts in paths]
            if not any(tail.anchor or ".." in tail.parts for tail in tails):
                places = zip((self.path / tail for tail in tails), entries, strict=True)
                choices.append({at: old | Entry(output=at.as_posix()) for at, old in places if at.is_file()})
        return max(choices, key=len, default={})


def _is_ours(path: Path) -> bool:
    return SolveMark.of(_content(path)) is not None


def _is_our_report(path: Path) -> bool:
    report = Report.of(content := _content(path))
    return report is not None and report.to_json().encode() == content


def _content(path: Path) -> bytes:
    """Return what is in a plain file. A link or a pipe is someone else's doing."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < _MAX_BYTES:
            return path.read_bytes()
    return b""
