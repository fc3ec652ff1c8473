"""From the numbers that a file stores to what a viewer shows: upright, 8 bits a channel, sRGB.

Pillow's `convert("RGB")` clips deep grey, and ignores profiles, orientation and transparency.
"""

import io
import struct
from contextlib import suppress
from dataclasses import replace

import numpy as np
from PIL import ExifTags, Image, ImageCms

from vividq.io_utils.looks import Looks
from vividq.io_utils.read.depths import eight_bit

_UPRIGHT_TURNS: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = [_UPRIGHT_TURNS[orientation] for orientation in range(5, 9)]
_MOST_DPI = 10**7


def as_shown(image: Image.Image) -> Image.Image:
    """Return `image` as a viewer shows it, in mode RGB or RGBA. The argument is left as it is."""
    image.load()
    profile, turn = image.info.get("icc_profile"), _turn(image)
    image = image.convert(image.mode.upper()) if image.mode.endswith("a") else eight_bit(image)
    image = image if turn is None else image.transpose(turn)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    shown = _in_srgb(image, profile)
    return shown if alpha is None else Image.merge("RGBA", (*shown.split(), alpha))


def looks_of(image: Image.Image, keep_profile: bool = False) -> Looks:
    """Return what a loaded image says about showing it, beyond what `as_shown` applies.

    A profile that is to be kept is taken out of the image, if it is for RGB and makes a difference.
    """
    info = image.info
    dpi = tuple(map(float, info.get("dpi", ())))[:: -1 if _turn(image) in _SIDEWAYS else 1]
    stated = len(dpi) == 2 and all(1 < dots < _MOST_DPI for dots in dpi)  # A TIFF without one gives 1.
    if image.format in ("JPEG", "MPO") and info.get("jfif_unit") not in (1, 2):  # Pillow may have made up 72.
        stated = stated and ExifTags.Base.XResolution in image.getexif()
    aspect = tuple(info.get("aspect", ()))[:: -1 if _turn(image) in _SIDEWAYS else 1]
    looks = Looks((dpi[0], dpi[1]) if stated else None, aspect=aspect if len(set(aspect)) == 2 else None)
    if keep_profile or "icc_profile" not in info:  # Else the pixels are about to be in sRGB.
        looks = replace(looks, code_points=info.get("code_points"))
    if keep_profile and Image.getmodebase(image.mode) != "L" and _to_srgb(info.get("icc_profile"), "RGB"):
        return replace(looks, profile=info.pop("icc_profile"))
    if info.get("gamma") and not {"srgb", "icc_profile"} & info.keys():
        chromaticity = info.get("chromaticity", ())
        return replace(
            looks, gamma=info["gamma"], chromaticity=chromaticity if len(chromaticity) == 8 else None
        )
    return looks


def _turn(image: Image.Image) -> Image.Transpose | None:
    # Unlike `ImageOps.exif_transpose` this never rewrites the metadata, which fails on sloppy cameras' tags.
    with suppress(SyntaxError, ValueError, struct.error):
        return _UPRIGHT_TURNS.get(image.getexif().get(ExifTags.Base.Orientation))
    return None


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Drop any alpha and apply the ICC profile."""
    if image.mode in ("P", "PA"):
        image = image.convert("RGBA")
    mode = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    if transform := _to_srgb(profile, mode):
        return transform.apply(image.convert(mode))
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_srgb(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return what a profile does, if anything. Like a viewer, ignore one that is damaged or does not fit."""
    if profile:
        with suppress(ImageCms.PyCMSError):
            transform = ImageCms.buildTransform(
                io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
            )
            return None if _is_srgb_already(transform, mode) else transform
    return None


def _is_srgb_already(transform: ImageCms.ImageCmsTransform, mode: str) -> bool:
    """Tell whether the transform only adds rounding errors, as it does between two makers' sRGB profiles."""
    lattice = np.mgrid[0:256:17, 0:256:17, 0:256:17].T.reshape(1, -1, 3)
    probe = Image.fromarray(lattice.astype(np.uint8)).convert(mode)
    change = np.asarray(transform.apply(probe), np.int16) - np.asarray(probe.convert("RGB"))
    return bool(np.abs(change).max() <= 1)
