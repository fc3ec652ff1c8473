"""From levels of any depth, sign and sense to 8 bits. Pillow does this for colour, but not for grey."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

# Filters ring a little past 0 and 1. Anything further out is on some other scale, which we cannot guess.
_FLOAT_OVERSHOOT = 0.25
_WHITE_IS_ZERO, _SIGNED = 0, (2,)  # In a TIFF's tags.


def is_deep(image: Image.Image) -> bool:
    """Tell whether an image's file has more than 8 bits a channel."""
    bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (image.info.get("bit_depth", 8),))
    return image.mode.startswith(("I", "F")) or bits[0] > 8


def eight_bit(image: Image.Image) -> Image.Image:
    """Return a deep, signed or floating-point grey image in mode L or LA, and any other as it is."""
    tags = getattr(image, "tag_v2", {})
    signed = tags.get(ExifTags.Base.SampleFormat) == _SIGNED
    if not (image.mode.startswith(("I", "F")) or (signed and image.mode == "L")):
        return image
    values = np.asarray(image)
    (bits, *_) = tags.get(ExifTags.Base.BitsPerSample, (16 if image.format in ("PNG", "PPM") else 32,))
    if signed and bits <= 16:
        levels = _from_signed(values.astype(f"i{bits // 8}"), bits)
    elif bits <= 16 and image.mode != "F":
        levels = (values >> bits - 8).astype(np.uint8)
    else:
        levels = as_levels(values)
    white_is_zero = tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    gray = Image.fromarray(~levels if white_is_zero else levels)
    if "transparency" in image.info:
        gray.putalpha(Image.fromarray(values != image.info["transparency"]).convert("L"))
    return gray


def as_levels(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Return numbers as 8-bit levels. Integers of no set depth have 8 bits if they fit, and else 16."""
    if values.dtype == np.uint8:
        return values
    low, high = values.min(), values.max()
    if values.dtype.kind in "bf":
        if not -_FLOAT_OVERSHOOT <= low <= high <= 1 + _FLOAT_OVERSHOOT:
            fix = "; divide them by 255" if 0 <= low <= high <= 255 else ""
            raise ValueError(
                f"its {values.dtype} values are not between 0 and 1, but {low:g} and {high:g}{fix}"
            )
        return np.asarray(np.rint(values.clip(0, 1) * np.float32(255)), np.uint8)
    if low < 0 or high >= 2**16:
        raise ValueError(f"its integer values are not between 0 and 65535, but {low} and {high}")
    return (values >> 8 if high > 255 or values.dtype.str[1:] == "u2" else values).astype(np.uint8)


def _from_signed(values: NDArray[Any], bits: int) -> NDArray[np.uint8]:
    """Take the type's least value for black, or 0 if no value is negative."""
    if values.min() < 0:
        return np.asarray((values.astype(np.int16) >> bits - 8) + 128, np.uint8)
    white = 255 if bits > 8 and values.max() <= 255 else 2 ** (bits - 1) - 1
    return np.asarray(np.rint(values * np.float32(255 / white)), np.uint8)
