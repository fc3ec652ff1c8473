"""The work of ``shrink`` on one input of a batch."""

import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vividq.api.shrinking.decision import Action, Plan
from vividq.api.shrinking.options import Options
from vividq.api.shrinking.original import Original
from vividq.api.shrinking.reasons import Reason
from vividq.api.shrinking.shrunk import Shrunk
from vividq.api.shrinking.smallest import smallest
from vividq.batch.converting import Conversion, counting_frames, entry_of
from vividq.batch.jobs import Done, Task
from vividq.io_utils.errors import reading
from vividq.io_utils.formats.catalog import format_in, usual_format
from vividq.io_utils.formats.png.container import PngFile
from vividq.io_utils.inputs import STREAM, is_lfs_pointer
from vividq.io_utils.pictures.decoding import is_video, open_image
from vividq.io_utils.pictures.shaping import UNSHAPED
from vividq.io_utils.report import Entry
from vividq.settings import Settings, Watcher

# For --check, a file would get notably smaller if it would lose this share of its bytes, and this many.
NOTABLE_SHARE, NOTABLE_BYTES = 0.03, 100

_SMALLEST_PNG, _TINY_BYTES = 67, 5000  # A larger file can afford a mark.
_SHRINKABLE_SUFFIXES = (".png", ".apng", ".gif", ".webp")
_NOT_WRITTEN = (Reason.LFS_POINTER, Reason.OTHER_FORMAT, Reason.READ_ONLY, Reason.SMALLER_AS_IT_IS)


def shrink_task(
    conversion: Conversion,
    options: Options,
    settings: Settings,
    task: Task,
    watcher: Watcher | None,
    review: int = 0,
) -> Done:
    """Shrink the input, or leave it alone and say why. `review` is the bytes that a comparison may take."""
    usual, foreign = usual_format(task.content), _foreign_format(task, options)
    kind = usual if options.in_place else conversion.format_for(task, usual)
    if not options.in_place and (conversion.shaping != UNSHAPED or is_video(task.content)):
        clip = conversion.clip(
            task.files, keep_profile=options.keeps_profile(kind), keep_hidden=options.lossless
        )
        original = Original(replace(options, mask=conversion.mask_for(clip)), kind, [task.input], b"", clip)
        shrunk = smallest(original, settings, counting_frames(watcher, clip))
    else:
        original = Original(options, kind, [task.input, *task.aliases], task.content, None, task.is_read_only)
        shrunk = smallest(original, settings, watcher)
        if (
            foreign
            and not (options.in_place or conversion.kind or options.strip)
            and len(shrunk.data) >= len(task.content)
        ):
            plan = Plan(Action.LEAVE, Reason.SMALLER_AS_IT_IS, (foreign, len(shrunk.data) / 1000))
            shrunk = Shrunk(task.content, 100.0, None, plan.reason, plan.note)
    done = _done(task, shrunk, options.in_place)
    if not review or shrunk.data == task.content:
        return done
    from vividq.batch.comparing import compare

    is_exact = shrunk.quality == 100 and original.keeps_format and not options.strip
    return done._replace(
        comparison=compare(original.decoded, original.content, shrunk.data, is_exact, review)
    )


def check_task(
    conversion: Conversion,
    options: Options,
    settings: Settings,
    task: Task,
    watcher: Watcher | None,
    review: int = 0,
) -> Done:
    """Do as `shrink_task` does, but pass over a tiny PNG that cannot get notably smaller.

    Such a file has no mark, which would add too much, and decoding it takes most of the time.
    """
    size, may_pass = len(task.content), not (options.max_bytes or options.strip)
    if may_pass and size < _TINY_BYTES and format_in(task.content) == "png":
        with suppress(ValueError, OSError, struct.error):
            file, least = PngFile(task.content), _SMALLEST_PNG
            if size - least >= NOTABLE_BYTES and 0 < file.table_size <= min(
                options.colors, options.exact_colors
            ):
                least = len(file.repacked("all", 1, quick=False, in_place=True))
            if size - least < NOTABLE_BYTES and not file.fault("all"):
                return _done(
                    task, Shrunk(task.content, 100.0, None, Reason.NO_GAIN, Reason.NO_GAIN.value), True
                )
    return shrink_task(conversion, options, settings, task, watcher, review)


def _done(task: Task, shrunk: Shrunk, in_place: bool) -> Done:
    entry = entry_of(task, shrunk.data, shrunk.seconds, shrunk.stop_reason)
    entry |= Entry(quality=shrunk.quality, colors=shrunk.colors, note=shrunk.note)
    entry["reason"] = shrunk.reason.name.lower() if shrunk.reason else None
    if is_left := shrunk.reason in _NOT_WRITTEN:
        entry["output"] = None
    is_kept = (is_left and task.output != str(STREAM)) or (in_place and shrunk.data == task.content)
    return Done(entry, [None if is_kept else shrunk.data])


def _foreign_format(task: Task, options: Options) -> str | None:
    """Name the format of a picture that `shrink` does not write, or raise `FileError` if it is no picture.

    In place, only a file that is named like a PNG, GIF or WebP has to be a picture.
    """
    is_passed_over = Path(task.input).suffix.lower() not in _SHRINKABLE_SUFFIXES or is_lfs_pointer(
        task.content
    )
    if format_in(task.content) or is_video(task.content) or (options.in_place and is_passed_over):
        return None
    with reading(task.input):
        return str(open_image(task.input, task.content).format).replace("MPO", "JPEG")
