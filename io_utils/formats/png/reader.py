"""PNG and APNG in, through Pillow, with corrections.

Pillow refuses long metadata, ignores cICP and the checksums of pixel data, misreads the one transparent
colour, and makes opaque pixels translucent when it blends frames.
"""

import io
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL import Image
from PIL.PngImagePlugin import Blend, Disposal, PngImageFile

from vividq.io_utils.formats.png.chunks import RGB, Chunk, Header, join_chunks, split_chunks
from vividq.io_utils.formats.png.scanlines import decode_samples
from vividq.io_utils.pictures.color_tags import is_known
from vividq.io_utils.pictures.depths import eight_bit

__all__ = ["PngImageFile", "open_png", "png_frames"]

_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_ORIENTING_TEXTS = (b"exif\0", b"Raw profile type exif\0", b"XML:com.adobe.xmp\0")
_MAX_TEXT_BYTES, _MAX_PROFILE_BYTES = 2**20, 2**26  # The first is Pillow's limit for both.


def open_png(content: bytes) -> PngImageFile:
    """Open a PNG without the text that does not affect its pixels."""
    (chunks, _), header = split_chunks(content), Header.of(content)
    kept, profile, code_points = [], b"", b""
    for chunk in chunks:
        if chunk.name == b"iCCP":
            profile = _inflated(chunk, _MAX_PROFILE_BYTES)
        elif chunk.name == b"cICP":
            code_points = chunk.body
        elif chunk.name not in _TEXTS or _may_orient(chunk):
            kept.append(chunk)
    if not (stream := [chunk for chunk in chunks if chunk.name == b"IDAT"]):
        raise ValueError("it is truncated or damaged: it has no pixel data")
    image = PngImageFile(io.BytesIO(join_chunks(kept)))
    image.info["bit_depth"] = header.depth
    if is_known(code_points):  # It overrides a profile.
        image.info["code_points"] = code_points
    elif profile:
        image.info["icc_profile"] = profile
    _correct_color_key(image, header, stream)
    return image


def png_frames(image: PngImageFile) -> Iterator[Image.Image]:
    """Yield an APNG's canvas as each frame is shown, with the duration in its ``info``.

    The picture that a file may hold for viewers that cannot animate is no frame.
    """
    canvas = Image.new("RGBA", image.size)
    canvas.info = {key: image.info[key] for key in ("icc_profile", "exif", "xmp") if key in image.info}
    for number in range(bool(image.info.get("default_image")), image.n_frames):
        image.seek(number)
        image.decoderconfig = ()  # Pillow would add the flag for interlacing once more for each frame.
        box, blend, disposal = image.info["bbox"], image.info["blend"], image.info["disposal"]
        image.blend_op, canvas.info["duration"] = Blend.OP_SOURCE, image.info["duration"]
        subframe, under = eight_bit(image).crop(box).convert("RGBA"), canvas.crop(box)
        canvas.paste(Image.alpha_composite(under, subframe) if blend == Blend.OP_OVER else subframe, box)
        yield canvas
        if disposal != Disposal.OP_NONE:
            canvas.paste(under if disposal == Disposal.OP_PREVIOUS else 0, box)


def _may_orient(text: Chunk) -> bool:
    if len(text.whole) > _MAX_TEXT_BYTES or not text.body.startswith(_ORIENTING_TEXTS):
        return False
    return len(_inflated(text, _MAX_TEXT_BYTES)) < _MAX_TEXT_BYTES


def _inflated(chunk: Chunk, limit: int) -> bytes:
    """Return what a chunk holds deflated after its keyword and flags, or nothing."""
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(chunk.body.partition(b"\0")[2].lstrip(b"\0\1"), limit)
    return b""


def _correct_color_key(image: PngImageFile, header: Header, stream: list[Chunk]) -> None:
    """Make the right pixels transparent. Pillow compares the key with 8 bits, whatever the file's depth."""
    if (key := image.info.get("transparency")) is None or image.mode == "P":
        return
    if header.depth < 8:
        white = 2**header.depth - 1
        image.info["transparency"] = (key & white) * (255 // white)
    elif (header.color_type, header.depth) == (RGB, 16) and not image.is_animated:
        visible = (decode_samples(b"".join(chunk.body for chunk in stream), header) != key).any(axis=2)
        image.load()
        del image.info["transparency"]
        image.putalpha(Image.fromarray(visible).convert("L"))
