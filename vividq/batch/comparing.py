"""What a review shows of one picture: both versions, and both of the place where they differ most."""

import io
from itertools import accumulate
from math import isqrt
from typing import NamedTuple

import numpy as np
from PIL import Image

from vividq.io_utils.formats.catalog import format_in
from vividq.io_utils.pictures.clips import Clip, decode_clip
from vividq.objective.arrays import Pixels

CROP_SIDE = 48  # Two lossless crops of any content then take under 19 kB.
BLOCK = 4  # In pixels at half the size, where dithering has averaged out.
MASKING = (0.03 * 255) ** 2  # SSIM's second constant. A block's error is divided by its variance plus this.
FRAME_SHARES = (0.1, 0.5, 0.9)  # The moments of an animation at which it is compared.
MAX_VIEW_SIDE, VIEW_QUALITY = 1200, 85

Box = tuple[int, int, int, int]  # Left, top, right and bottom.


class Comparison(NamedTuple):
    """Each list is of the picture before and after. If no pixel changed, there is one view and no crop."""

    sizes: list[tuple[int, int]]
    views: list[tuple[bytes, bool]]  # A file, and whether it is only a small, lossy or still copy.
    crops: list[bytes]
    place: tuple[float, ...] = ()  # The crops' box, in shares of the sides.
    damage: float = 0.0  # The error there.


def is_shown_as_read(file: bytes, clip: Clip) -> bool:
    """Tell whether browsers show a file as it was decoded. They ignore a WebP's orientation."""
    kind = format_in(file)
    return file.startswith(b"\xff\xd8") or (bool(kind) and (kind != "webp" or clip.metadata.orientation == 1))


def compare(before: Clip, file: bytes, result: bytes, is_exact: bool, allowance: int) -> Comparison:
    """Compare an input with its result, in about `allowance` bytes. `file` is empty if it was resized."""
    after = before if is_exact else decode_clip("the result", result, keep_profile=True)
    size, new_size = ((clip.frames[0].shape[1], clip.frames[0].shape[0]) for clip in (before, after))
    sizes = [before.metadata.source_size or size, new_size]
    if is_exact:
        return Comparison(sizes, [_view(result, after, None, allowance)], [])
    moments = FRAME_SHARES if after.timing else FRAME_SHARES[:1]
    pairs = ([_frame_at(clip, share, size) for clip in (before, after)] for share in moments)
    (damage, box), (old, new) = max(((_worst_place(*pair), pair) for pair in pairs), key=lambda each: each[0])
    crops = [_encoded(old.crop(box), before, "PNG"), _encoded(new.crop(box), after, "PNG")]
    room = allowance - sum(map(len, crops))
    second = _view(result, after, new, room // 2)
    views = [_view(file, before, old, room - len(second[0])), second]
    shares = box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1]
    return Comparison(sizes, views, crops, shares, damage)


def _frame_at(clip: Clip, share: float, size: tuple[int, int]) -> Image.Image:
    ends = list(accumulate(max(each, 1) for each in clip.timing.durations)) if clip.timing else [1]
    frame: Pixels = clip.frames[int(np.searchsorted(ends, share * ends[-1]))]
    picture = Image.fromarray(frame)
    return picture if picture.size == size else picture.resize(size, Image.Resampling.LANCZOS)


def _worst_place(before: Image.Image, after: Image.Image) -> tuple[float, Box]:
    """Return the largest error of a block, over its variance plus `MASKING`, and a crop around it."""
    mode = "RGB" if before.mode == after.mode == "RGB" else "RGBa"
    halves = (each if mode == "RGB" else each.convert("RGBA").convert(mode) for each in (before, after))
    first, second = (half.reduce(2) for half in halves)
    errors = np.subtract(np.asarray(first), np.asarray(second), dtype=np.float32)
    green = np.asarray(first.getchannel("G"), np.float32)
    error, mean, square = (
        np.asarray(Image.fromarray(plane).reduce(BLOCK))
        for plane in (np.einsum("yxc,yxc->yx", errors, errors), green, green * green)
    )
    damage = error / (square - mean * mean + MASKING)
    row, column = divmod(int(damage.argmax()), damage.shape[1])
    left, top = (
        max(min((2 * place + 1) * BLOCK - CROP_SIDE // 2, side - CROP_SIDE), 0)
        for place, side in zip((column, row), before.size, strict=True)
    )
    box = left, top, min(left + CROP_SIDE, before.width), min(top + CROP_SIDE, before.height)
    return float(damage.max()), box


def _view(file: bytes, clip: Clip, frame: Image.Image | None, allowance: int) -> tuple[bytes, bool]:
    """Return the file, or else a frame of it as well as fits. Tell whether that is a reduced copy."""
    if len(file) <= allowance and is_shown_as_read(file, clip):
        return file, False
    frame = frame or Image.fromarray(clip.frames[0])
    if 5 * frame.width * frame.height <= allowance:  # Even noise with alpha would fit.
        return _encoded(frame, clip, "PNG"), bool(clip.timing)
    side = min(isqrt(3 * max(allowance, 1)), MAX_VIEW_SIDE)  # The first guess is three pixels a byte.
    while True:
        small = frame.reduce(-(-max(frame.size) // side))
        view = _encoded(small, clip, "JPEG" if small.mode == "RGB" else "WEBP")
        if len(view) <= allowance or side <= CROP_SIDE:
            return view, True
        side = max(small.size) * 3 // 4 or 1


def _encoded(picture: Image.Image, clip: Clip, kind: str) -> bytes:
    """Encode a part of a clip, in sRGB. HDR has no such form, and keeps its levels."""
    if not (clip.metadata.is_srgb or clip.metadata.is_hdr):
        picture = Image.fromarray(clip.metadata.to_srgb(np.asarray(picture)))
    picture.save(
        file := io.BytesIO(), kind, compress_level=1, quality=VIEW_QUALITY, alpha_quality=50, method=0
    )
    return file.getvalue()
