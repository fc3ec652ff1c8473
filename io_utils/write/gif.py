"""GIF out, frame by frame: Pillow's own animations merge repeated frames and renumber the palette."""

import numpy as np

from vividq.io_utils.write.indexed import MAX_INDEXED_COLORS, Indexed, Timing

_TICK = 10  # Milliseconds.
_KEEP, _CLEAR = 1, 2  # What becomes of a frame before the next is drawn.
_MOST_REPEATS = 0xFFFF


def encode_gif(picture: Indexed) -> bytes:
    """Return a GIF with one palette. It may have 256 colours, each opaque or wholly transparent."""
    from PIL import GifImagePlugin

    if len(picture.palette) > MAX_INDEXED_COLORS:
        raise ValueError(f"a GIF holds {MAX_INDEXED_COLORS} colours, not {len(picture.palette)}")
    if set(picture.alphas) - {0, 255}:
        raise ValueError("a GIF cannot hold colours that are partly transparent")
    timing = picture.timing or Timing([0], plays=1)
    indices, patches, options = np.arange(len(picture.palette)), picture.patches(), {"disposal": _KEEP}
    if picture.alphas:  # No patch can make a pixel transparent again, so each frame is drawn afresh.
        clear = picture.alphas.index(0)
        indices[picture.palette[:, 3] == 0] = clear
        patches = ((0, 0, frame) for frame in picture.frames)
        options = {"disposal": _CLEAR, "transparency": clear}

    canvas = picture.paletted(picture.frames[0])
    canvas.info["version"] = b"89a"
    # A GIF counts the plays after the first, and leaves the count out if there are none.
    repeats = {0: 0, 1: None}.get(timing.plays, min(timing.plays - 1, _MOST_REPEATS))
    parts, _ = GifImagePlugin.getheader(
        canvas, info={"loop": repeats, "background": options.get("transparency")}
    )
    for (left, top, labels), ticks in zip(patches, timing.ticks(_TICK), strict=True):
        patch = picture.paletted(indices.astype(np.uint16)[labels])
        parts += GifImagePlugin.getdata(patch, (left, top), duration=ticks * _TICK, **options)
    return b"".join([*parts, b";"])
