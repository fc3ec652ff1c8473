"""From a file's content to a Pillow image, whatever the file's name.

Pillow's readers are called directly. `Image.open` would refuse a 200-megapixel phone photograph, by a limit
that is global, and so the host program's to set.
"""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from PIL import ExifTags, Image, ImageSequence

from vividq.io_utils.inputs import is_lfs_pointer
from vividq.io_utils.pictures.color_tags import video_code_points
from vividq.io_utils.pictures.limits import MAX_FRAMES, check_size

# Pillow's other readers stay unused: one of them, EPS, hands the file to Ghostscript to run.
_FORMATS = ("JPEG", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000", "QOI", "TGA")
# How a reader says that a file is not its own.
_MISREADS = (SyntaxError, IndexError, TypeError, struct.error)
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypheim", b"ftypheis", b"ftypmif1")
# Their further frames are previews, depth maps and the like, beside one main photograph.
_PHOTOGRAPH_FORMATS = ("MPO", "HEIF")
# How a video starts, by the name of FFmpeg's demuxer. Some kinds of MP4 hold still pictures.
_VIDEO = re.compile(
    rb"(?s)(?P<matroska>\x1aE\xdf\xa3)"
    rb"|(?P<mov>\0.{3}(?:ftyp(?!avi[fs]|hei[cxms]|hev[cx]|m[is]f1|crx )|moov|mdat|wide))"
    rb"|(?P<avi>RIFF.{4}AVI )|(?P<yuv4mpegpipe>YUV4MPEG2 )|(?P<ogg>OggS\0)|(?P<flv>FLV\x01)"
    rb"|(?P<mpegts>(?!GIF8)(?:G.{187}){4}|.{4}G[@-_].{186}(?:.{4}G.{187}){3})"
)
_VIDEO_SUFFIX = re.compile(r"(?i)\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|wmv|flv|og[gv]|y4m|m3u8|m?2?ts)$")
_COLOR_BOX = re.compile(rb"(?s)colrnclx\0(.)\0(.)")  # In an AVIF or a HEIC: the primaries and the transfer.
_PREVIEW_OR_MASK = 0b101  # Of a TIFF page's kind.


def open_image(name: str, content: bytes, *, animated: bool = False) -> Image.Image:
    """Identify a picture and check its header."""
    image = _identify(content) or _heic(name, content)
    if image.format in ("AVIF", "HEIF") and not image.info.get("icc_profile"):
        box = _COLOR_BOX.search(content, 0, 2**14)
        image.info |= (
            {"code_points": codes} if box and (codes := video_code_points(box[1][0], box[2][0])) else {}
        )
    if image.format == "TIFF" and len(pages := _full_pages(image)) == 1:
        image.seek(pages[0])
        check_size(*image.size)
        # With room for its pixels, the TIFF reader does not consult Pillow's limit.
        image.im = Image.new(image.mode, getattr(image, "_tile_size", image.size), None).im
    else:
        check_header(image, animated=animated)
    return image


def is_video(content: bytes) -> bool:
    """Tell whether a file is a video in one of the containers that are read."""
    return bool(_VIDEO.match(content))


def video_demuxer(content: bytes) -> str | None:
    """Return the name of FFmpeg's reader for a video's container."""
    return found.lastgroup if (found := _VIDEO.match(content)) else None


def frames_of(animation: Image.Image) -> Iterator[Image.Image]:
    """Yield each frame as it is shown, with the duration in its ``info``."""
    from vividq.io_utils.formats.png.reader import PngImageFile, png_frames

    return png_frames(animation) if isinstance(animation, PngImageFile) else ImageSequence.Iterator(animation)


def plays_of(animation: Image.Image) -> int:
    """Return how often an animation plays, where 0 is for ever."""
    loop: int | None = animation.info.get("loop")
    if loop is None:
        return 1
    return loop + 1 if loop and animation.format == "GIF" else loop  # A GIF counts the plays after the first.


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
        from vividq.io_utils.formats.gif.reader import Gif

        return Gif(content)
    if content.startswith(b"\x89PNG\r\n\x1a\n"):
        from vividq.io_utils.formats.png.reader import open_png

        with suppress(*_MISREADS):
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
        if is_lfs_pointer(content):
            raise ValueError("it is a Git LFS pointer, and `git lfs pull` fetches the picture")
        if is_video(content):
            raise ValueError("it is a video, where a still picture is needed")
        if _VIDEO_SUFFIX.search(name):
            raise ValueError(
                "it is damaged, or is not an MP4, MOV, WebM, MKV, AVI, Y4M, TS, Ogg or FLV video"
            )
        raise ValueError("it is damaged, or is not a picture in a supported format")
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise ValueError("HEIC needs the heic extra (pip install pillow-heif)") from None
    return HeifImageFile(io.BytesIO(content))
