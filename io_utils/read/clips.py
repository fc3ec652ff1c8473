"""The loader for commands that also take animations: every frame as a viewer shows it, and their timing."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace

from PIL import Image, ImageSequence

from vividq.io_utils.read.decoding import is_animation, open_image
from vividq.io_utils.read.pictures import ImageLike, Pixels, as_pixels, harden, reading, shown_pixels
from vividq.io_utils.write.indexed import Timing


@dataclass(frozen=True)
class Clip:
    """Frames of one size, each as `load` gives a picture. A still picture is one frame without timing."""

    frames: list[Pixels]
    timing: Timing | None = None

    @property
    def channels(self) -> int:
        """4 if any frame has transparency, and else 3."""
        return max(int(frame.shape[2]) for frame in self.frames)

    def hardened(self) -> "Clip":
        """Return the clip with each pixel opaque or wholly transparent."""
        return replace(self, frames=list(map(harden, self.frames)))


def as_clip(image: ImageLike | Clip) -> Clip:
    """Return any image as a clip."""
    return image if isinstance(image, Clip) else Clip([as_pixels(image)])


def decode_clip(name: str, content: bytes) -> Clip:
    """Decode a still picture or an animated GIF, PNG or WebP. A `FileError` calls it `name`."""
    with reading(name):
        image = open_image(io.BytesIO(content), animated=True)
        looping_gif = image.format == "GIF" and "loop" in image.info  # If of one frame, it may be cut short.
        if not (is_animation(image) or looping_gif):
            return Clip([shown_pixels(image)])
        plays, frames, durations = _plays(image), [], []
        for frame in _frames(image, content):
            frames.append(shown_pixels(frame))
            durations.append(frame.info["duration"])
        return Clip(frames, Timing(durations, plays) if len(frames) > 1 else None)


def _frames(image: Image.Image, content: bytes) -> Iterator[Image.Image]:
    from PIL.PngImagePlugin import PngImageFile

    from vividq.io_utils.read.layers import gif_layers, laid, png_layers

    if isinstance(image, PngImageFile):
        return laid(image, png_layers(image))
    if image.format == "GIF":
        return laid(image, gif_layers(content, image.size))
    return ImageSequence.Iterator(image)


def _plays(image: Image.Image) -> int:
    loop: int | None = image.info.get("loop")
    if loop is None:
        return 1
    return loop + 1 if loop and image.format == "GIF" else loop  # A GIF counts the plays after the first.
