"""`animation` and `load_clip`: frames in memory, for the functions that take animations."""

import os
from collections.abc import Iterable

from PIL import Image

from vividq.arguments import ArgumentError, number, whole_number
from vividq.io_utils.errors import reading
from vividq.io_utils.read.clips import Clip, as_clip
from vividq.io_utils.read.decoding import check_size, is_animation
from vividq.io_utils.read.pictures import ImageLike, Pixels
from vividq.io_utils.write.indexed import Timing

MOST_FPS, MOST_PLAYS = 1000, 65_535


def load_clip(image: ImageLike | Clip) -> Clip:
    """Read a picture or an animation whole, with its timing, its resolution and its gamma.

    Examples
    --------
    ``quantize(load_clip("sticker.webp").resized(width=200).hardened()).save("sticker.gif")``
    """
    return as_clip(image)


def animation(
    frames: Iterable[ImageLike | Clip],
    fps: float,
    *,
    loop: int = 0,
    width: int | None = None,
    height: int | None = None,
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
    width, height : int, optional
        Each frame is resized as it is read. Given one side, the other keeps the proportions.

    Examples
    --------
    ``quantize(animation(["1.png", "2.png"], fps=12)).save("clip.gif")``
    """
    fps = number("fps", fps, f"a number above 0, up to {MOST_FPS}", lambda rate: 0 < rate <= MOST_FPS)
    plays = whole_number("loop", loop, 0, MOST_PLAYS)
    if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
        raise ArgumentError("frames", "several pictures", frames)
    joined: list[Pixels] = []
    for count, frame in enumerate(frames, 1):
        # Pillow's ImageSequence yields one image again and again, each time at the next frame.
        clip = as_clip(
            frame.copy() if isinstance(frame, Image.Image) and is_animation(frame) else frame
        ).in_srgb()
        name = (
            os.fspath(frame)
            if isinstance(frame, str | os.PathLike)
            else getattr(frame, "name", f"frame {count}")
        )
        size = "{1}×{0}".format(*clip.frames[0].shape)
        if count == 1:
            first_name, first_size, looks = name, size, clip.looks
        if clip.timing:
            raise ValueError(f"{name} is an animation already, where a still frame is needed")
        if size != first_size:
            raise ValueError(
                f"frames must have one size, but {first_name} is {first_size} and {name} is {size}"
            )
        joined += clip.resized(width, height).frames
        with reading("the animation"):
            check_size(joined[0].shape[1], joined[0].shape[0], count)
    if not joined:
        raise ValueError("frames holds no picture")
    return Clip(joined, Timing([1000 / fps] * len(joined), plays) if len(joined) > 1 else None, looks)
