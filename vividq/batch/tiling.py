"""The work of ``vividq tiles`` on one input."""

import vividq
from vividq.api.tiles import Layout
from vividq.batch.converting import Conversion
from vividq.batch.jobs import Done, Task, timed
from vividq.io_utils.report import Entry
from vividq.settings import Settings, Watcher


def tile_task(
    settings: Settings,
    task: Task,
    watcher: Watcher | None,
    *,
    conversion: Conversion,
    layout: Layout,
    export: bool,
) -> Done:
    """Return the picture, and then the console's files if they are to be exported."""
    clip, reading = timed(lambda: conversion.clip(task.files))
    result = vividq.tiles(
        clip,
        **layout._asdict(),
        bits=settings.bits,
        space=settings.space,
        mask=conversion.mask_for(clip),
        on_progress=watcher,
        **settings.search,
        **settings.annealing_options,
        **settings.dither_options,
    )
    done = conversion.encoded(result, reading, settings, task)
    entry = done.entry | Entry(tiles=result.tile_count, changed_tiles=result.changed)
    return Done(entry, [*done.files, *(result.files().values() if export else ())])
