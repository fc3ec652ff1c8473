"""`animation` and `load_clip`: decoded frames, for the functions that take animations."""

from collections.abc import Iterable, Sequence

from vividq.arguments import ArgumentError, rgba_colors
from vividq.io_utils.pictures.clips import Clip, as_clip
from vividq.io_utils.pictures.joining import joined_stills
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
    speed: float = 1,
    hold: float = 0,
    bounce: bool = False,
    matte: str | Sequence[int] | None = None,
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
    speed : float
        How many times faster it plays. `start` and `end` are the input's times, and `fps` the result's rate.
    hold : float
        The seconds by which the last frame lasts longer.
    bounce : bool
        Whether it then plays backwards, without repeating either end.
    matte : colour, optional
        Such as ``"#fff"``. Partly transparent pixels are blended with it, as a GIF cannot hold them.

    Examples
    --------
    ``shrink(load_clip("demo.mp4", width=480, end=5), format="gif").save("demo.gif")``
    """
    return as_clip(
        image, Shaping(width, height, resize, crop, fps, start, end, loop, speed, hold, bounce, _matte(matte))
    )


def animation(
    frames: Iterable[ImageLike | Clip],
    fps: float,
    *,
    loop: int = 0,
    width: int | None = None,
    height: int | None = None,
    resize: Resize = "stretch",
    crop: tuple[int, int, int, int] | None = None,
    speed: float = 1,
    hold: float = 0,
    bounce: bool = False,
    matte: str | Sequence[int] | None = None,
) -> Clip:
    """Join still pictures into an animation.

    Parameters
    ----------
    frames : iterable of images
        In the order that they are shown. An array of frames×H×W×3 will do.
    fps : float
        Frames a second, up to 1,000.
    loop : int
        How often it is played, where 0 is for ever.
    width, height, resize, crop, speed, hold, bounce, matte
        As for `load_clip`. Frames of several sizes need a `resize`: ``"pad"`` gives them the largest width
        and height, and ``"cover"`` the smallest, unless both are given.

    Examples
    --------
    ``quantize(animation(["1.png", "2.png"], fps=12)).save("clip.gif")``
    """
    Shaping(fps=0 if fps is None else fps, loop=-1 if loop is None else loop)  # It checks them.
    shaping = Shaping(width, height, resize, crop, fps, 0, None, loop, speed, hold, bounce, _matte(matte))
    if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
        raise ArgumentError("frames", "several pictures", frames)
    return joined_stills(frames, shaping)


def _matte(color: str | Sequence[int] | None) -> tuple[int, ...] | None:
    if color is None:
        return None
    *levels, alpha = rgba_colors("matte", [color])[0].tolist()
    if alpha != 255:
        raise ArgumentError("matte", "an opaque colour", color)
    return tuple(levels)
