"""From a file's content to a Pillow image, whatever the file's name.

Pillow's readers are called directly. `Image.open` would refuse a 200-megapixel phone photograph, by a limit
that is global, and so the host program's to set.
"""

import io
import re
import shlex
import struct
from contextlib import suppress

from PIL import ExifTags, Image

from vividq.io_utils.read.png_quirks import SIGNATURE, open_png

MAX_PIXELS = 250_000_000  # Of all frames together.
MAX_FRAMES = 10_000

# Pillow's other readers stay unused: one of them, EPS, hands the file to Ghostscript to run.
_FORMATS = ("JPEG", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000", "QOI", "TGA")
_MISREADS = (
    SyntaxError,
    IndexError,
    TypeError,
    struct.error,
)  # How a reader says that a file is not its own.
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypheim", b"ftypheis", b"ftypmif1")
# Their further frames are previews, depth maps and the like, beside one main photograph.
_PHOTOGRAPH_FORMATS = ("MPO", "HEIF")
_VIDEO = re.compile(rb"(?s).{4}ftyp(?!avi[fs])|\x1aE\xdf\xa3|RIFF.{4}AVI ")  # MP4 and its kin, Matroska, AVI.
_VIDEO_SUFFIX = re.compile(r"(?i)\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|wmv|flv|ogv)$")
_PREVIEW_OR_MASK = 0b101  # Of a TIFF page's kind.


def open_image(name: str, content: bytes, *, animated: bool = False) -> Image.Image:
    """Identify a picture and check its header."""
    image = _identify(content) or _heic(name, content)
    if image.format == "TIFF" and len(pages := _full_pages(image)) == 1:
        image.seek(pages[0])
        check_size(*image.size)
        # With room for its pixels, the TIFF reader does not consult Pillow's limit.
        image.im = Image.new(image.mode, getattr(image, "_tile_size", image.size), None).im
    else:
        check_header(image, animated=animated)
    return image


def check_size(width: int, height: int, frames: int = 1) -> None:
    """Raise `ValueError` for a picture or an animation that is empty or too large."""
    if width * height == 0:
        raise ValueError("it has no pixels")
    if width * height > MAX_PIXELS:
        raise ValueError(f"at {width}×{height} it is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if frames > MAX_FRAMES or frames * width * height > MAX_PIXELS:
        raise ValueError(
            f"with {frames:,} frames of {width}×{height} it is over the limit of {MAX_FRAMES:,} frames"
            f" and {MAX_PIXELS // 10**6} megapixels in all"
        )


def is_animation(image: Image.Image) -> bool:
    """Tell whether `image` is a GIF, PNG or WebP of several frames."""
    return image.format in ("GIF", "PNG", "WEBP") and getattr(image, "is_animated", False)


def check_header(image: Image.Image, *, animated: bool = False) -> None:
    """Raise `ValueError`, without decoding, for a picture that is empty, too large or wrongly animated."""
    check_size(*image.size)
    if animated and is_animation(image):
        check_size(*image.size, getattr(image, "n_frames", 1))
    elif image.format not in _PHOTOGRAPH_FORMATS and getattr(image, "is_animated", False):
        raise ValueError("it is an animation or has several pages, where a still picture is needed")


def _full_pages(tiff: Image.Image) -> list[int]:
    """Return the numbers of the pages that are no thumbnails, as far as they can be read."""
    pages = []
    with suppress(EOFError, SyntaxError, TypeError):
        for number in range(MAX_FRAMES):
            tiff.seek(number)
            if not getattr(tiff, "tag_v2", {}).get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
                pages.append(number)
    tiff.seek(0)
    return pages


def _identify(content: bytes) -> Image.Image | None:
    if content.startswith((b"GIF87a", b"GIF89a")):
        from vividq.io_utils.read.gif import Gif

        return Gif(content)
    with suppress(*_MISREADS):
        if content.startswith(SIGNATURE):
            return open_png(content)
    Image.preinit()
    for name in _FORMATS:
        if name not in Image.OPEN:  # The rarer readers are slow to import.
            Image.init()
        with suppress(KeyError, *_MISREADS):
            reader, accepts = Image.OPEN[name]
            if accepts is None or accepts(content[:16]) is True:
                return reader(io.BytesIO(content), "")
    return None


def _heic(name: str, content: bytes) -> Image.Image:
    """Open the one other kind of picture, or say what else the file is."""
    if content[4:12] not in _HEIC_BRANDS:
        if _VIDEO.match(content) or _VIDEO_SUFFIX.search(name):
            command = f"ffmpeg -i {shlex.quote(name)} -vf fps=12 frame%04d.png"
            raise ValueError(f"it is a video; `{command}` makes frames of it, which --fps 12 joins")
        raise ValueError("it is damaged, or is not a picture in a supported format")
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise ValueError("HEIC needs the heic extra (pip install pillow-heif)") from None
    return HeifImageFile(io.BytesIO(content))
