"""The frames of an APNG, which are stored as patches to lay on a clear canvas.

Pillow decodes the patches, but they are laid here: its blending makes opaque pixels translucent.
"""

from collections.abc import Iterator

from PIL import Image
from PIL.PngImagePlugin import Blend, Disposal, PngImageFile

from vividq.io_utils.read.depths import eight_bit


def png_frames(image: PngImageFile) -> Iterator[Image.Image]:
    """Yield the canvas as each frame is shown, with the duration in its ``info``.

    The picture that a file may hold for viewers that cannot animate is no frame.
    """
    canvas = Image.new("RGBA", image.size)
    canvas.info = {key: image.info[key] for key in ("icc_profile", "exif") if key in image.info}
    for number in range(bool(image.info.get("default_image")), image.n_frames):
        image.seek(number)
        box, blend, disposal, duration = (
            image.info[key] for key in ("bbox", "blend", "disposal", "duration")
        )
        image.blend_op, canvas.info["duration"] = Blend.OP_SOURCE, duration
        patch, under = eight_bit(image).crop(box).convert("RGBA"), canvas.crop(box)
        canvas.paste(Image.alpha_composite(under, patch) if blend == Blend.OP_OVER else patch, box)
        yield canvas
        if disposal != Disposal.OP_NONE:
            canvas.paste(under if disposal == Disposal.OP_PREVIOUS else 0, box)
