"""Still pictures joined as the frames of an animation."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from PIL import Image

from vividq.io_utils.pictures.clips import Clip, as_clip, joined
from vividq.io_utils.pictures.decoding import is_animation
from vividq.io_utils.pictures.frames import FrameStore
from vividq.io_utils.pictures.limits import check_size
from vividq.io_utils.pictures.pixels import ImageLike, without_needless_alpha
from vividq.io_utils.pictures.shaping import Shaping
from vividq.objective.arrays import Pixels

SLIGHT = 0.1  # A frame within this share of the common size is not resampled, so its text stays sharp.


def joined_stills(frames: Iterable[ImageLike | Clip], shaping: Shaping) -> Clip:
    """Return the animation that shows the pictures at the rate `shaping.fps`, before any change of speed."""
    stills = _stills(frames, must_match=shaping.resize == "stretch")
    if (first := next(stills, None)) is None:
        raise ValueError("frames holds no picture")
    pixels: Iterable[Pixels] = (still.frames[0] for still in chain([first], stills))
    if shaping.resize != "stretch" and (shaping.crop or not (shaping.width and shaping.height)):
        pixels = _of_one_size(pixels, shaping)
    seconds = 1 / (shaping.fps or 1)
    timed: Iterable[tuple[Pixels, float]] = ((frame, 1000 * seconds) for frame in pixels)
    if shaping.start or shaping.end:
        spans = ((n * seconds, (n + 1) * seconds, frame) for n, frame in enumerate(pixels))
        timed = replace(shaping, fps=None, resize="stretch").chosen(spans)
    metadata = replace(first.metadata, is_size_free=not (shaping.width or shaping.height), is_rate_free=False)
    return joined(((shaping.apply(frame), time) for frame, time in timed), 0, metadata, shaping)


def _stills(frames: Iterable[ImageLike | Clip], must_match: bool) -> Iterator[Clip]:
    """Yield each frame in sRGB, if it is a still picture and, where it must, has the first one's size."""
    first = None
    for count, frame in enumerate(frames, 1):
        # Pillow's ImageSequence yields one image again and again, each time at the next frame.
        clip = as_clip(frame.copy() if isinstance(frame, Image.Image) and is_animation(frame) else frame)
        is_path = isinstance(frame, str | os.PathLike)
        name = str(frame) if is_path else getattr(frame, "name", f"frame {count}")
        size = "{1}×{0}".format(*clip.frames[0].shape)
        first = first or (name, size)
        if clip.timing:
            raise ValueError(f"{name} is an animation already, where a still frame is needed")
        if must_match and size != first[1]:
            raise ValueError(
                f"frames must have one size, but {first[0]} is {first[1]} and {name} is {size};"
                " --resize pad or cover evens them out"
            )
        yield clip.in_srgb()


def _of_one_size(frames: Iterable[Pixels], shaping: Shaping) -> Iterator[Pixels]:
    """Centre each frame in the largest width and height, to pad, or in the smallest, to cover."""
    store: FrameStore[Pixels] = FrameStore()
    for frame in frames:
        check_size(frame.shape[1], frame.shape[0], len(store) + 1)
        store.append(frame)
    is_padding, sizes = shaping.resize == "pad", np.array([shape[1::-1] for shape, _ in store.layouts()])
    width, height = map(int, sizes.max(axis=0) if is_padding else sizes.min(axis=0))
    check_size(width, height)
    for frame in store:
        scale = (min if is_padding else max)(width / frame.shape[1], height / frame.shape[0])
        size = (max(round(side * scale), 1) for side in frame.shape[1::-1])
        fitted = frame if abs(scale - 1) <= SLIGHT else Shaping(next(size), next(size)).apply(frame)
        image = Image.fromarray(fitted)
        canvas = Image.new(image.mode, (width, height), _margin_color(fitted, shaping))
        canvas.paste(image, ((width - image.width) // 2, (height - image.height) // 2))
        yield without_needless_alpha(np.array(canvas))


def _margin_color(frame: Pixels, shaping: Shaping) -> tuple[int, ...]:
    """Return the matte, or else the commonest colour of the frame's edge, so that margins do not flicker."""
    if shaping.matte and frame.shape[2] == 3:
        return shaping.matte
    edge = np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
    colors, counts = np.unique(edge, axis=0, return_counts=True)
    return tuple(colors[counts.argmax()].tolist())
