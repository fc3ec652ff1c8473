"""From an open file to a Pillow image, judged by its content and never by its name."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from PIL import Image, ImageFile, UnidentifiedImageError

from vividq.io_utils.read.color_keys import mend_color_key

MAX_PIXELS = 250_000_000  # Of all frames together.
MAX_FRAMES = 10_000

# Pillow's other readers stay unused: one of them, EPS, hands the file to Ghostscript to run.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM", "JPEG2000", "QOI", "TGA")
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypheim", b"ftypheis", b"ftypmif1")
# Their further frames are previews, depth maps and the like, beside one main photograph.
_PHOTOGRAPH_FORMATS = ("MPO", "HEIF")
_PILLOW_LIMIT_LOCK = threading.Lock()


def open_image(file: BinaryIO, *, animated: bool = False) -> Image.Image:
    """Identify the picture in `file` and check its header. The file must stay open until it is loaded."""
    with _pillow_limit_lifted():
        image = _identify(file)
        check_header(image, animated=animated)
        if image.format == "PNG":
            mend_color_key(image, file)
        if image.format == "TIFF":  # The one reader that consults Pillow's limit again as it decodes.
            image.load()
    return image


def is_animation(image: Image.Image) -> bool:
    """Tell whether `image` is a GIF, PNG or WebP of several frames."""
    return image.format in ("GIF", "PNG", "WEBP") and getattr(image, "is_animated", False)


def check_header(image: Image.Image, *, animated: bool = False) -> None:
    """Raise `ValueError`, without decoding, for a picture that is empty, too large or wrongly animated."""
    width, height = image.size
    if width * height == 0:
        raise ValueError("it has no pixels")
    if width * height > MAX_PIXELS:
        raise ValueError(f"at {width}×{height} it is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if animated and is_animation(image):
        frames = getattr(image, "n_frames", 1)
        if frames > MAX_FRAMES or frames * width * height > MAX_PIXELS:
            raise ValueError(
                f"with {frames:,} frames of {width}×{height} it is over the limit of {MAX_FRAMES:,} frames"
                f" and {MAX_PIXELS // 10**6} megapixels in all"
            )
    elif image.format not in _PHOTOGRAPH_FORMATS and getattr(image, "is_animated", False):
        raise ValueError("it is an animation or has several pages, where a still picture is needed")


def _identify(file: BinaryIO) -> ImageFile.ImageFile:
    with suppress(UnidentifiedImageError):  # These two need none of the readers that are slow to import.
        return Image.open(file, formats=_FORMATS[:2])
    Image.init()
    try:
        return Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN])
    except UnidentifiedImageError:
        file.seek(0)
        if file.read(12)[4:] not in _HEIC_BRANDS:
            raise ValueError("it is damaged, or is not a picture in a supported format") from None
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise ValueError("HEIC needs the heic extra (pip install pillow-heif)") from None
    file.seek(0)
    return HeifImageFile(file)


@contextmanager
def _pillow_limit_lifted() -> Iterator[None]:
    """Let `MAX_PIXELS` decide: Pillow's own limit, a global, refuses a 200-megapixel phone photograph."""
    with _PILLOW_LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit
