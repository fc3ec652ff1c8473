"""The work of ``vividq shrink`` on one picture."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import vividq
from vividq.commands.batch.jobs import Done, Task
from vividq.commands.batch.shaping import NamedFile, Shaping
from vividq.io_utils.errors import reading
from vividq.io_utils.inputs import STREAM
from vividq.io_utils.read.decoding import open_image
from vividq.io_utils.read.masks import Mask
from vividq.io_utils.report import Shrunken
from vividq.io_utils.write.formats import format_of
from vividq.settings import Settings, Watcher

KINDS = ("png", "gif", "webp")


@dataclass(frozen=True)
class Shrinking:
    """What is asked of each file."""

    goal: dict[str, Any]  # The library's `quality` and `max_bytes`.
    kind: str | None  # For standard output. A file's suffix names its own.
    in_place: bool
    shaping: Shaping
    mask: Mask | None

    def __call__(self, settings: Settings, task: Task, watcher: Watcher | None) -> Done:
        """Shrink one file, or leave it alone and say why."""
        with reading(task.input):
            own = str(open_image(task.input, task.content, animated=True).format).replace("MPO", "JPEG")
        size, foreign = sum(len(content) for _, content in task.files), own.lower() not in KINDS
        if self.in_place and foreign:
            return _left_alone(task, f"--in-place keeps the format, and a {own} cannot be shrunk as one")
        kind = self.kind or ("png" if foreign else own.lower())
        if not self.in_place and task.output != str(STREAM):
            kind = format_of(Path(task.output))
        clip = self.shaping.clip(task.files) if self.shaping != Shaping() else None
        mask = self.shaping.mask(self.mask, task.files[0])
        search = settings.taken_by(vividq.shrink, **self.goal, format=kind, mask=mask, on_progress=watcher)
        shrunk = vividq.shrink(clip or NamedFile(task.input, task.content), **search)
        if foreign and not clip and len(shrunk.data) >= size:
            return _left_alone(
                task, f"the {own} is smaller than the {len(shrunk.data) / 1000:,.1f} kB it would take"
            )
        facts = shrunk.quality, shrunk.colors, shrunk.note, size, len(shrunk.data), round(shrunk.seconds, 3)
        entry = Shrunken(task.input, task.output, *facts, shrunk.stop_reason)
        return Done(entry, [None if self.in_place and shrunk.data == task.content else shrunk.data])


def _left_alone(task: Task, why: str) -> Done:
    """Write nothing, unless a pipe waits for a picture."""
    size, piped = len(task.content), task.output == str(STREAM)
    entry = Shrunken(task.input, None, 100.0, None, f"left alone: {why}", size, size, 0.0, "finished")
    return Done(entry, [task.content if piped else None])
