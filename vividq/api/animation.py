"""`animation` and `load_clip`: decoded frames, for the functions that take animations."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain

from PIL import Image

from vividq.arguments import ArgumentError
from vividq.io_utils.pictures.clips import Clip, as_clip, joined
from vividq.io_utils.pictures.decoding import is_animation
from vividq.io_utils.pictures.pixels import ImageLike
from vividq.io_utils.pictures.shaping import Resize, Shaping


def load_clip(
    image: ImageLike | Clip,
    *,
    width: int | None = None,
    height: int | None = None,
    resize: Resize = "stretch",
    crop: tuple[int, int, int, int] | None = None,
    fps: float | None = None,
    start: float = 0,
    end: float | None = None,
    loop: int | None = None,
) -> Clip:
    """Decode a picture, an animation or a video, with its timing, its resolution and its colour tags.

    Parameters
    ----------
    image : image or Clip
    width, height : int, optional
        Given one side, the other keeps the proportions. By default a video is at most 800 pixels either way.
    resize : {"stretch", "cover", "pad"}
        How to reach both sides: by distorting, by cutting off what overhangs, or by adding margins.
    crop : (width, height, left, top), optional
        The part to take, before any resizing.
    fps : float, optional
        The most frames a second. By default a video has up to 15.
    start, end : float
        The seconds between which frames are taken.
    loop : int, optional
        How often it is played, where 0 is for ever. By default that is as the input says, or for ever.

    Examples
    --------
    ``shrink(load_clip("demo.mp4", width=480, end=5), format="gif").save("demo.gif")``
    """
    return as_clip(image, Shaping(width, height, resize, crop, fps, start, end, loop))


def animation(
    frames: Iterable[ImageLike | Clip],
    fps: float,
    *,
    loop: int = 0,
    width: int | None = None,
    height: int | None = None,
    resize: Resize = "stretch",
    crop: tuple[int, int, int, int] | None = None,
) -> Clip:
    """Join still pictures of one size into an animation.

    Parameters
    ----------
    frames : iterable of images
        In the order that they are shown. An array of frames×H×W×3 will do.
    fps : float
        Frames a second, up to 1,000.
    loop : int
        How often it is played, where 0 is for ever.
    width, height, resize, crop
        As for `load_clip`. They are applied to each frame as it is read.

    Examples
    --------
    ``quantize(animation(["1.png", "2.png"], fps=12)).save("clip.gif")``
    """
    Shaping(fps=0 if fps is None else fps, loop=-1 if loop is None else loop)  # It checks them.
    shaping = Shaping(width, height, resize, crop)
    if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
        raise ArgumentError("frames", "several pictures", frames)
    stills = _stills(frames)
    if (first := next(stills, None)) is None:
        raise ValueError("frames holds no picture")
    shaped = ((shaping.apply(still.frames[0]), 1000 / fps) for still in chain([first], stills))
    return joined(shaped, loop, first.metadata)


def _stills(frames: Iterable[ImageLike | Clip]) -> Iterator[Clip]:
    """Yield each frame in sRGB, if it is a still picture of the first one's size."""
    first = None
    for count, frame in enumerate(frames, 1):
        # Pillow's ImageSequence yields one image again and again, each time at the next frame.
        clip = as_clip(frame.copy() if isinstance(frame, Image.Image) and is_animation(frame) else frame)
        is_path = isinstance(frame, str | os.PathLike)
        name, size = (
            str(frame) if is_path else getattr(frame, "name", f"frame {count}"),
            "{1}×{0}".format(*clip.frames[0].shape),
        )
        first = first or (name, size)
        if clip.timing:
            raise ValueError(f"{name} is an animation already, where a still frame is needed")
        if size != first[1]:
            raise ValueError(f"frames must have one size, but {first[0]} is {first[1]} and {name} is {size}")
        yield clip.in_srgb()
