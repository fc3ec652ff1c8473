"""From an open file to a Pillow image, judged by its content and never by its name."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

MAX_PIXELS = 250_000_000

# Pillow's other readers stay unused: one of them, EPS, hands the file to Ghostscript to run.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM", "JPEG2000", "QOI", "TGA")
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypheim", b"ftypheis", b"ftypmif1")
# Their further frames are previews, depth maps and the like, beside one main photograph.
_PHOTOGRAPH_FORMATS = ("MPO", "HEIF")
_PILLOW_LIMIT_LOCK = threading.Lock()


def open_image(file: BinaryIO) -> Image.Image:
    """Identify the picture in `file` and check its header. The file must stay open until it is loaded."""
    with _pillow_limit_lifted():
        image = _identify(file)
        check_header(image)
        if image.format == "TIFF":  # The one reader that consults Pillow's limit again as it decodes.
            image.load()
    return image


def check_header(image: Image.Image) -> None:
    """Raise `ValueError` for a picture that is empty, too large or animated, without decoding it."""
    width, height = image.size
    if width * height == 0:
        raise ValueError("it has no pixels")
    if width * height > MAX_PIXELS:
        raise ValueError(f"at {width}×{height} it is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if image.format not in _PHOTOGRAPH_FORMATS and getattr(image, "is_animated", False):
        raise ValueError("it is an animation or has several pages, and only still pictures are supported")


def _identify(file: BinaryIO) -> Image.Image:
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
