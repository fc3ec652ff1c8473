"""The work of ``quantize`` and ``remap`` on one input: decode it, call the library, encode."""

import io
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice, starmap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import vividq
from vividq.batch.jobs import Done, File, Task, timed
from vividq.io_utils.formats.catalog import FORMATS, FormatName, format_of
from vividq.io_utils.inputs import STREAM
from vividq.io_utils.pictures.clips import Clip, decode_clip
from vividq.io_utils.pictures.decoding import is_video
from vividq.io_utils.pictures.joining import joined_stills
from vividq.io_utils.pictures.masks import fitting
from vividq.io_utils.pictures.shaping import UNSHAPED, Shaping
from vividq.io_utils.report import Entry
from vividq.objective.arrays import Mask
from vividq.settings import Settings, Watcher

if TYPE_CHECKING:
    from vividq.api.given_palettes import PaletteLike


class NamedFile(io.BytesIO):
    """A file's content, with the name by which the library's errors are to call it."""

    def __init__(self, name: str, content: bytes) -> None:
        super().__init__(content)
        self.name = name


class Conversion(NamedTuple):
    """What is asked of each input. `quantize` and `remap` are two kinds of `Work`."""

    kind: FormatName | None  # The format that was named, if any. Otherwise the output's suffix gives it.
    shaping: Shaping = UNSHAPED
    mask: Mask | None = None

    def quantize(self, settings: Settings, task: Task, watcher: Watcher | None) -> Done:
        """Give the input a palette of its own."""
        clip, seconds = timed(lambda: FORMATS[self.format_for(task)].fitted(self.clip(task.files)))
        result = vividq.quantize(
            clip,
            settings.colors,
            mask=self.mask_for(clip),
            on_progress=counting_frames(watcher, clip),
            **settings.palette_options,
            **settings.dither_options,
        )
        return self.encoded(result, seconds, settings, task)

    def remap(
        self,
        settings: Settings,
        task: Task,
        watcher: Watcher | None,
        *,
        palette: "PaletteLike",
        fit: bool = False,
    ) -> Done:
        """Give the input a palette that all share."""
        clip, seconds = timed(lambda: FORMATS[self.format_for(task)].fitted(self.clip(task.files)))
        result = vividq.remap(
            clip,
            palette,
            fit=fit,
            space=settings.space,
            backend=settings.backend,
            on_progress=counting_frames(watcher, clip),
            **settings.dither_options,
        )
        result = replace(result, stop_reason=getattr(palette, "stop_reason", result.stop_reason))
        return self.encoded(result, seconds, settings, task)

    def clip(self, files: Iterable[File], **options: bool) -> Clip:
        """Decode one file, with the `options` of `decode_clip`, or join several as an animation."""
        rest = iter(files)
        first, *second = islice(rest, 2)
        if not (second and self.shaping.fps):
            return decode_clip(first[0], first[1], self.shaping, **options)
        return joined_stills(starmap(NamedFile, chain([first], second, rest)), self.shaping)

    def mask_for(self, clip: Clip) -> Mask | None:
        """Return the mask, which has the size of the input, cropped and resized as the clip was."""
        if self.mask is None or not clip.metadata.source_size:
            return self.mask
        height, width = clip.frames[0].shape[:2]
        return self.shaping.apply_to_mask(
            fitting(self.mask, clip.metadata.source_size[::-1]), (width, height)
        )

    def format_for(self, task: Task, usual: FormatName = "png") -> FormatName:
        """Return the format of a task's output."""
        if self.kind or task.output != str(STREAM):
            return self.kind or format_of(Path(task.output))
        return "gif" if is_video(task.content) else usual

    def encoded(
        self, result: "vividq.Result", reading_seconds: float, settings: Settings, task: Task
    ) -> Done:
        """Return a result's file and its entry in the report."""
        content, seconds = timed(lambda: result.to_bytes(self.format_for(task)))
        entry = entry_of(task, content, reading_seconds + result.seconds + seconds, result.stop_reason)
        total = float(np.dot(settings.objective_weights, result.score[1:]))
        return Done(entry | scores_of(result) | Entry(score=total, frames=len(result.frames)), [content])


def scores_of(result: "vividq.Result") -> Entry:
    """Return the fields of the report that describe a result's palette and its score."""
    total, mse, largest, mean = result.score
    palette = result.indexed.palette.tolist()
    return Entry(
        score=total,
        mse=mse,
        max_color_cost=largest,
        mean_color_cost=mean,
        palette=palette,
        backend=result.backend,
        statistics={"moves": {name: counts._asdict() for name, counts in result.statistics.moves.items()}},
    )


def entry_of(task: Task, content: bytes, seconds: float, stop_reason: str) -> Entry:
    """Return the fields of the report that every converted picture has."""
    return Entry(
        input=task.input,
        output=task.output,
        input_bytes=sum(len(file) for _, file in task.files),
        output_bytes=len(content),
        seconds=round(seconds, 3),
        stop_reason=stop_reason,
    )


def counting_frames(watcher: Watcher | None, clip: Clip) -> Watcher | None:
    """Name the stage of an animation's progress by the number of frames that are done."""
    if not (watcher and clip.timing):
        return watcher
    count = len(clip.frames)
    return lambda at: watcher(
        at._replace(stage=f"frame {int(at.fraction * count)} of {count}")
        if at.stage in ("frames", "shrink")
        else at
    )
