"""The loader for commands that also take animations: every frame as a viewer shows it, and their timing."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image, ImageSequence
from PIL.PngImagePlugin import Blend, Disposal, PngImageFile

from io_utils.appearance import eight_bit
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
        if not is_animation(image):
            return Clip([shown_pixels(image)])
        size, plays, frames, durations = image.size, _plays(image), [], []
        for frame in _png_frames(image) if isinstance(image, PngImageFile) else ImageSequence.Iterator(image):
            if frame.size != size:
                raise ValueError("a frame reaches outside the picture")
            frames.append(shown_pixels(frame))
            durations.append(image.info.get("duration", 0))
        return Clip(frames, Timing(durations, plays))


def _plays(image: Image.Image) -> int:
    loop: int | None = image.info.get("loop")
    if loop is None:
        return 1
    return loop + 1 if loop and image.format == "GIF" else loop  # A GIF counts the plays after the first.


def _png_frames(image: PngImageFile) -> Iterator[Image.Image]:
    """Lay an APNG's patches on a clear canvas. Pillow's own blending makes opaque pixels translucent."""
    canvas = Image.new("RGBA", image.size)
    canvas.info = {key: image.info[key] for key in ("icc_profile", "exif") if key in image.info}
    for number in range(bool(image.info.get("default_image")), image.n_frames):
        image.seek(number)
        box, blend, disposal = (image.info[key] for key in ("bbox", "blend", "disposal"))
        image.blend_op = Blend.OP_SOURCE
        patch, under = eight_bit(image).convert("RGBA").crop(box), canvas.crop(box)
        canvas.paste(Image.alpha_composite(under, patch) if blend == Blend.OP_OVER else patch, box)
        yield canvas
        if disposal != Disposal.OP_NONE:
            canvas.paste(under if disposal == Disposal.OP_PREVIOUS else 0, box)
