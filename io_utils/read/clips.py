"""The loader for commands that also take animations: every frame as a viewer shows it, and their timing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image, ImageSequence

from vividq.io_utils.errors import reading
from vividq.io_utils.looks import Looks
from vividq.io_utils.read.appearance import looks_of
from vividq.io_utils.read.decoding import is_animation, open_image
from vividq.io_utils.read.pictures import ImageLike, Pixels, as_pixels, file_of, harden, shown_pixels
from vividq.io_utils.read.scaling import scaled
from vividq.io_utils.write.indexed import Timing


@dataclass(frozen=True)
class Clip:
    """A picture or an animation in memory. Any function that takes an animation's file takes one too.

    Attributes
    ----------
    frames : list of numpy.ndarray
        Of one size, each as `load` gives a picture.
    timing : Timing or None
        As in a `Result`. A still picture is one frame without timing.
    """

    frames: list[Pixels] = field(repr=False)
    timing: Timing | None = None
    looks: Looks = field(default_factory=Looks)

    def __post_init__(self) -> None:
        frames, count = list(map(np.asarray, self.frames)), len(self.timing.durations) if self.timing else 1
        fit = all(frame.dtype == np.uint8 and frame.shape[2:] in ((3,), (4,)) for frame in frames)
        if not fit or len(frames) != count or len({frame.shape[:2] for frame in frames}) != 1:
            raise ValueError("a Clip needs frames as load_clip gives them; make one with vividq.animation")

    @property
    def channels(self) -> int:
        """4 if any frame has transparency, and else 3."""
        return max(int(frame.shape[2]) for frame in self.frames)

    def hardened(self) -> "Clip":
        """Return the clip with each pixel opaque or wholly transparent, as a GIF needs."""
        return replace(self, frames=list(map(harden, self.frames)))

    def resized(self, width: int | None = None, height: int | None = None) -> "Clip":
        """Return the clip at another size. Given one side, the other keeps the proportions."""
        return replace(self, frames=[scaled(frame, width, height, len(self.frames)) for frame in self.frames])

    def in_srgb(self) -> "Clip":
        """Return the clip with its gamma applied, so that it can be matched with colours from elsewhere."""
        frames = list(map(self.looks.without_gamma, self.frames))
        return Clip(frames, self.timing, replace(self.looks, gamma=None, chromaticity=None, code_points=None))


def as_clip(image: ImageLike | Clip) -> Clip:
    """Return any image as a clip."""
    if isinstance(image, Clip):
        return image
    if file := file_of(image):
        return decode_clip(*file)
    return Clip([as_pixels(image)], None, looks_of(image) if isinstance(image, Image.Image) else Looks())


def as_still(image: ImageLike) -> Clip:
    """Return a still picture with its looks."""
    if file := file_of(image):
        with reading(file[0]):
            open_image(*file)  # It refuses an animation.
        return decode_clip(*file)
    return as_clip(image)


def decode_clip(name: str, content: bytes, keep_profile: bool = False) -> Clip:
    """Decode a still picture or an animated GIF, PNG or WebP. A `FileError` calls it `name`.

    With `keep_profile`, a still picture in another RGB space stays in it, and its looks hold the profile.
    """
    with reading(name):
        image = open_image(name, content, animated=True)
        if not is_animation(image):
            image.load()
            looks = looks_of(image, keep_profile)
            return Clip([shown_pixels(image)], None, looks)
        plays, looks, frames, durations = _plays(image), looks_of(image), [], []
        for frame in _frames(image):
            frames.append(shown_pixels(frame))
            durations.append(frame.info["duration"])
        return Clip(frames, Timing(durations, plays) if len(frames) > 1 else None, looks)


def _frames(image: Image.Image) -> Iterator[Image.Image]:
    from PIL.PngImagePlugin import PngImageFile

    from vividq.io_utils.read.layers import png_frames

    return png_frames(image) if isinstance(image, PngImageFile) else ImageSequence.Iterator(image)


def _plays(image: Image.Image) -> int:
    loop: int | None = image.info.get("loop")
    if loop is None:
        return 1
    return loop + 1 if loop and image.format == "GIF" else loop  # A GIF counts the plays after the first.
