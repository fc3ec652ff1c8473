"""The work of ``quantize`` and ``remap``: a file in, the library's result, and a file out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

import vividq
from vividq.api.given_palettes import Chosen
from vividq.commands.batch.jobs import Done, Task, timed
from vividq.commands.batch.runner import Batch
from vividq.commands.batch.shaping import File, Shaping
from vividq.commands.shared.messages import Status
from vividq.io_utils.read.clips import Clip
from vividq.io_utils.read.masks import Mask
from vividq.io_utils.report import Reduced
from vividq.io_utils.write.formats import FORMATS
from vividq.io_utils.write.indexed import Indexed
from vividq.settings import Settings, Watcher


@dataclass(frozen=True)
class Conversion:
    """A format to write, and the palette to paint with. Without one, each picture gets its own."""

    kind: str
    palette: vividq.Palette | Chosen | None = None
    shaping: Shaping = field(default_factory=Shaping)
    mask: Mask | None = None
    fit: bool = False

    def __call__(self, settings: Settings, task: Task, watcher: Watcher | None) -> Done:
        """Decode, paint and encode one file."""
        clip, reading = timed(lambda: self.open(task.files))
        FORMATS[self.kind].encode(_dot(3))  # So that no compiling is timed.
        if self.palette is None:
            search = settings.taken_by(
                vividq.quantize, mask=self.shaping.mask(self.mask, task.files[0]), on_progress=watcher
            )
            result = vividq.quantize(clip, **search)
        else:
            result = vividq.remap(clip, self.palette, fit=self.fit, **settings.taken_by(vividq.remap))
        content, writing = timed(lambda: result.to_bytes(self.kind))
        entry = Reduced(
            task.input,
            task.output,
            float(np.dot(settings.objective_weights, result.score[1:])),
            *result.score[1:],
            palette=result.indexed.palette,
            seconds=round(reading + result.seconds + writing, 3),
            stop_reason=getattr(self.palette, "stop_reason", result.stop_reason),
            backend=result.backend,
            frames=FORMATS[self.kind].frames_written(clip.timing),
            input_bytes=sum(len(content) for _, content in task.files),
            output_bytes=len(content),
        )
        return Done(entry, [content])

    def open(self, files: Sequence[File]) -> Clip:
        """Decode an input, with only as much transparency as the output's format can hold."""
        clip = self.shaping.clip(files)
        FORMATS[self.kind].check(clip.frames[0].shape, clip.timing)
        if FORMATS[self.kind].transparency == "none":
            FORMATS[self.kind].encode(_dot(clip.channels))  # It refuses transparency, before any search.
        return clip.hardened() if FORMATS[self.kind].transparency == "hard" else clip

    def run(self, batch: Batch, out: str) -> Status:
        """Convert each picture of a batch, and print the sizes."""
        from vividq.commands.shared.tables import print_sizes

        batch.report.settings |= {"format": self.kind}
        batch.run(self)
        return batch.conclude(print_sizes, f"in {out}")


def _dot(channels: int) -> Indexed:
    """Return a picture of one pixel, which is black or clear."""
    return Indexed(np.zeros((1, channels), np.uint8), [np.zeros((1, 1), np.uint16)])
