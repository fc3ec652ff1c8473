"""The folder that ``solve`` writes to: which of its files are vividq's own, and what its report remembers."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import vividq
from vividq import contest
from vividq.commands.batch.jobs import Job
from vividq.commands.batch.solving import as_graded
from vividq.commands.shared.outputs import check_is_free
from vividq.io_utils.errors import FileError
from vividq.io_utils.read.pictures import load
from vividq.io_utils.read.png_quirks import chunks_of
from vividq.io_utils.report import Report, Solved
from vividq.io_utils.seals import seal_of
from vividq.io_utils.write.files import write_atomically
from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS
from vividq.objective.terms import CONTEST_WEIGHTS, Weights, corner_costs
from vividq.settings import Settings

_MOST_BYTES = 2**30  # No file of ours is larger.
_SHEET_HEADER = (1210).to_bytes(4) + (990).to_bytes(4)  # The size of the sheets that have no seal.
_TIE = 0.05  # In a pixel's score: two labels this near are one to float32.


class ResultsFolder:
    """An output folder as it was found, before any work."""

    def __init__(self, path: Path, force: bool, settings: Settings) -> None:
        self.path, self.force, self.report_path = path, force, path / "report.json"
        self.before = Report.if_unchanged(_content(self.report_path))
        self.entries = self._placed([*self.before.earlier, *self.before.solved] if self.before else [])
        self.objectives = {(contest.COLORS, CONTEST_WEIGHTS)}  # Under which a picture may prove itself.
        if self.before:
            self.objectives.add((settings.size, settings.objective_weights))
        self._check_report()

    def admitted(self, job: Job) -> Job:
        """Return the job with leave to replace vividq's own files. Refuse it if others are in its way."""
        job = replace(job, is_ours=partial(self._is_ours, job), entry=self.entries.get(job.outputs[0]))
        for path in job.outputs:
            check_is_free(path, self.force, job.is_ours)
        return job

    def save(self, report: Report) -> None:
        """Write the report of a run, and keep in it the entries of the pictures that the run left alone."""
        entries = list(self.entries.values())
        if self.before and not report.images:
            report.settings = self.before.settings
            report.images = [*self._placed(self.before.solved).values()]
        redone = {entry.output for entry in report.images}
        report.earlier = [entry for entry in entries if entry.output not in redone]
        self._check_report()
        write_atomically(self.report_path, report.to_json().encode())

    def _check_report(self) -> None:
        check_is_free(self.report_path, self.force, lambda path: bool(Report.if_unchanged(_content(path))))

    def _placed(self, entries: list[Solved]) -> dict[Path, Solved]:
        """Return the entries whose pictures are still there, by their paths of today.

        The folder may have had another name then. That is as many of the leading parts as finds the most.
        """
        paths = [Path(entry.output).parts for entry in entries]
        choices = []
        for lead in range(min(map(len, paths), default=1)):
            tails = [Path(*parts[lead:]) for parts in paths]
            if not any(tail.anchor or ".." in tail.parts for tail in tails):
                places = zip((self.path / tail for tail in tails), entries, strict=True)
                choices.append({at: replace(entry, output=str(at)) for at, entry in places if at.is_file()})
        return max(choices, key=len, default={})

    def _is_ours(self, job: Job, path: Path) -> bool:
        if seal_of(content := _content(path)):
            return True
        # Version 0.1.0 sealed nothing, so its files must prove themselves by their content.
        chunks = dict(chunks_of(content))
        if not content.endswith(chunks.get(b"IEND", b"no end")):
            return False
        if path != job.outputs[0]:
            by_matplotlib = b"Software\0Matplotlib" in bytes(chunks.get(b"tEXt", b""))
            return by_matplotlib and content[16:24] == _SHEET_HEADER and self._is_ours(job, job.outputs[0])
        with suppress(FileError):
            bare = chunks.keys() <= {b"IHDR", b"PLTE", b"IDAT", b"IEND"}
            if bare and (painted := load(content)).shape == (*contest.SIZE, 3):
                if (entry := self.entries.get(path)) and _describes(entry, painted):
                    return True
                return any(_solves(job, painted, *objective) for objective in self.objectives)
        return False


def _content(path: Path) -> bytes:
    """Return what is in a plain file. A link or a pipe is someone else's doing."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < _MOST_BYTES:
            return path.read_bytes()
    return b""


def _describes(entry: Solved, painted: np.ndarray) -> bool:
    """Tell whether a picture has an entry's colours in its proportions, which nearly any edit upsets."""
    colors = np.unique(painted.reshape(-1, 3), axis=0).tolist()
    cost = vividq.score(painted, painted).mean_color_cost
    return colors == sorted(np.asarray(entry.palette).tolist()) and math.isclose(cost, entry.mean_color_cost)


def _solves(job: Job, painted: np.ndarray, colors: int, weights: Weights) -> bool:
    """Tell whether each pixel has the best of that many colours for the job's input, under these weights."""
    pixels = as_graded(job.source.name, job.source.read()).reshape(-1, 3).astype(float)
    palette, labels = np.unique(painted.reshape(-1, 3).astype(float), axis=0, return_inverse=True)
    if len(palette) != colors or colors > MAX_INDEXED_COLORS:
        return False
    error, _, cost = weights
    scores = error / 3 * ((palette**2).sum(axis=1) - 2 * pixels @ palette.T) + cost * corner_costs(palette)
    return bool((scores[np.arange(len(pixels)), labels.ravel()] < scores.min(axis=1) + _TIE).all())
