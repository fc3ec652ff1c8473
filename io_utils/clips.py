"""The loader for commands that also take animations: every frame as a viewer shows it, and their timing."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image, ImageSequence

from io_utils.decoding import is_animation, open_image
from io_utils.indexed import Timing
from io_utils.pictures import Pixels, reading, shown_pixels


@dataclass(frozen=True)
class Clip:
    """Frames of one size, each as `load` gives a picture. A still picture is one frame without timing."""

    frames: list[Pixels]
    timing: Timing | None = None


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

    from io_utils.layers import gif_layers, laid, png_layers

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
