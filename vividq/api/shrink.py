"""`shrink`: the smallest file that looks as good."""

import io
import logging
import os
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import inf
from typing import IO

import numpy as np

from vividq.arguments import number, one_of, path_of, whole_number
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking.goal import Candidate, Goal
from vividq.io_utils.errors import FileError
from vividq.io_utils.read.clips import Clip, as_clip, decode_clip
from vividq.io_utils.read.masks import as_weights
from vividq.io_utils.read.pictures import ImageLike, file_of, with_channels
from vividq.io_utils.write.files import write_atomically
from vividq.io_utils.write.formats import FORMATS, format_of
from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS
from vividq.io_utils.write.marks import SIGNATURES, format_in
from vividq.io_utils.write.packer import Packer, used_entries
from vividq.objective.backends.choice import default_threads
from vividq.objective.terms import Array
from vividq.settings import Settings, Watcher

PIXEL_ART_COLORS = 16  # A picture with no more is only packed.
LEAST_GAIN = 0.03  # Pixels are not changed to save less than this share of the bytes.


@dataclass(frozen=True, eq=False)
class Shrunk:
    """A picture or an animation as a small file.

    Attributes
    ----------
    data : bytes
        The file's content.
    quality : float
        Its SSIMULACRA 2 score as measured, which is 100 if no pixel changed.
    colors : int or None
        How many it has, or None if they are more than 256.
    note : str
        Why the pixels or the input's bytes were kept, or why the quality was missed. Else it is empty.
    stop_reason : str
        ``"finished"``, ``"time_limit"`` or ``"interrupted"``. Only the first is fixed by the seed.
    seconds : float
        With packing, and without reading or compiling.
    """

    data: bytes = field(repr=False)
    quality: float
    colors: int | None
    note: str = ""
    stop_reason: str = "finished"
    seconds: float = 0.0

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write to an open file, or atomically to a path whose suffix names the format."""
        if hasattr(path, "write") and not isinstance(path, io.TextIOBase):
            path.write(self.data)
        elif format_of(file := path_of("path", path)) == (kind := format_in(self.data)):
            write_atomically(file, self.data)
        else:
            raise FileError(
                f"Cannot write {file}: the name must end in .{kind}, or shrink needs another format."
            )


def shrink(
    image: ImageLike | Clip,
    *,
    quality: float = 80,
    max_bytes: int | None = None,
    colors: int = 256,
    format: str = "png",  # noqa: A002 (Pillow's name for it)
    mask: ImageLike | None = None,
    effort: str = "normal",
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    on_progress: Watcher | None = None,
) -> Shrunk:
    """Make the smallest indexed file that still looks like the picture or the animation.

    Parameters
    ----------
    image : image or Clip
        Given a file of the same format, the result is never larger, and an earlier result is left as it is.
    quality : float
        A floor on the SSIMULACRA 2 scale, up to 100. Where `colors` cannot reach it, the pixels are kept.
    max_bytes : int, optional
        Get the best look that fits instead, whatever `quality` is.
    colors : int
        The most, from 2 to 256. The search chooses how many pay.
    format : {"png", "gif", "webp"}
    mask : image, optional
        How much each pixel matters. The quality is then measured with these weights.
    effort, time_limit, seed, threads, on_progress
        As for `solve`. Packing the file comes on top of a time limit.

    Raises
    ------
    ValueError
        If an argument is out of range, the picture cannot be read or nothing fits in `max_bytes`.

    Examples
    --------
    ``shrink("photo.png", quality=75).save("small.png")``
    """
    colors = whole_number("colors", colors, 2, MAX_INDEXED_COLORS)
    settings = Settings.of(locals() | {"backend": "numba"})
    kind = one_of("format", format.lower() if isinstance(format, str) else format, list(SIGNATURES))
    quality = number("quality", quality, "a number from 0 to 100", lambda value: 0 <= value <= 100)
    max_bytes = None if max_bytes is None else whole_number("max_bytes", max_bytes, 1)
    content, clip = _read(image, kind)
    FORMATS[kind].check(clip.frames[0].shape, clip.timing)
    weights = None if mask is None else as_weights(mask, clip.frames[0].shape)
    files = Packer(content, clip, kind, quick=effort == "fast")
    goal = Goal(quality, max_bytes, files.size_of, lzw=kind == "gif")
    load_shrink_kernels(clip.channels, kind)

    def job(engine: Engine) -> Shrunk:
        found = _smallest(files, goal, weights, settings, engine)
        return replace(found, stop_reason=engine.budget.stop_reason, seconds=engine.budget.seconds)

    return settings.run(job, clip.channels, on_progress)


@cache
def load_shrink_kernels(channels: int = 3, kind: str = "png") -> None:
    """Shrink a few pixels, so that no compiling falls within a time limit. It may raise `BackendError`."""
    settings = Settings(2, effort="fast", backend="numba", threads=1)
    frames = [np.arange(16 * channels, dtype=np.uint8).reshape(4, 4, -1)]
    settings.run(partial(_search, frames, Goal(0), None, settings), channels)
    Packer(b"", Clip(frames), kind).packed(np.zeros((1, 3), np.uint8), [np.zeros((4, 4), np.uint8)])


def _read(image: ImageLike | Clip, kind: str) -> tuple[bytes, Clip]:
    """Return the input's file, if it is one, and its frames with as many channels each."""
    file = file_of(image)
    clip = decode_clip(*file, keep_profile=kind != "gif") if file else as_clip(image)
    if kind == "gif":
        soft, clip = clip.frames, clip.hardened()
        if not all(map(np.array_equal, soft, clip.frames)):
            logging.getLogger(__name__).warning(
                "A GIF's alpha is on or off. The quality leaves that loss out."
            )
    channels = clip.channels
    # Numba would compile the kernels again for an array that is read-only.
    frames = [np.require(with_channels(frame, channels), requirements="W") for frame in clip.frames]
    return file[1] if file else b"", replace(clip, frames=frames)


def _smallest(files: Packer, goal: Goal, weights: Array | None, settings: Settings, engine: Engine) -> Shrunk:
    """Choose between the pixels as they are and the best that a search makes of them."""

    def kept(note: str) -> Shrunk:
        return Shrunk(files.unchanged, 100.0, files.colors, note)

    few = (files.colors or inf) <= settings.size
    if reason := _reason_to_keep(files, goal, settings.size):
        return kept(reason)
    candidate = _search(files.clip.frames, goal, weights, settings, engine)
    if candidate is None or not goal.is_met(candidate):
        reason = _shortfall(candidate, goal, settings, engine)
        if not goal.max_bytes and files.can_keep:
            return kept(reason)
        if goal.max_bytes or candidate is None:
            raise ValueError(reason)
    else:
        reason = ""
    data = files.packed(
        candidate.palette, candidate.labels, int(candidate.quality if goal.max_bytes else goal.quality)
    )
    worth_keeping = min(len(data) * (1 + LEAST_GAIN * few), goal.max_bytes or inf)
    if (few or files.same_format) and len(files.unchanged) <= worth_keeping:
        return kept("changing pixels would gain nothing")
    return Shrunk(
        data, candidate.quality, int(used_entries(candidate.palette, candidate.labels).sum()), reason
    )


def _reason_to_keep(files: Packer, goal: Goal, colors: int) -> str:
    """Say why the pixels should stay as they are, if that is clear without a search."""
    few = (files.colors or inf) <= colors
    if goal.max_bytes:
        may_stay = few or (colors == MAX_INDEXED_COLORS and files.can_keep)
        return "it fits with every pixel kept" if may_stay and len(files.unchanged) <= goal.max_bytes else ""
    if goal.quality == 100 and files.can_keep:
        return "quality 100 keeps every pixel"
    if few and files.mark is not None and files.mark <= goal.quality:
        return f"it was shrunk to quality {files.mark} before"
    if few and (files.colors or inf) <= PIXEL_ART_COLORS:
        return "with so few colours, any change would show"
    return ""


def _shortfall(candidate: Candidate | None, goal: Goal, settings: Settings, engine: Engine) -> str:
    if candidate is None or engine.budget.stop_reason != "finished":
        return "the search was cut short before it met its goal"
    if goal.max_bytes:
        return f"nothing fits in {goal.max_bytes:,} bytes: the least is {candidate.size:,.0f}"
    return f"{settings.size} colours reach only about quality {candidate.reachable_quality // 0.1 / 10:.1f}"


def _search(
    frames: list[Array], goal: Goal, weights: Array | None, settings: Settings, engine: Engine
) -> Candidate | None:
    from vividq.heuristics.shrinking.search import find_smallest

    threads = settings.threads or default_threads()
    return find_smallest(frames, weights, goal, settings.size, settings.effort, threads, engine)
