"""From the numbers that a file stores to what a viewer shows: upright, 8 bits a channel, sRGB.

Pillow's `convert("RGB")` clips deep grey, and ignores profiles, orientation and transparency.
"""

import io
import struct
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from vividq.io_utils.pictures.depths import eight_bit, is_deep
from vividq.io_utils.pictures.metadata import Metadata

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_UPRIGHT_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_MAX_DPI = 10**7

Plane = TypeVar("Plane", bound=NDArray[Any])


def as_shown(image: Image.Image, keep_profile: bool = False) -> Image.Image:
    """Return `image` as a viewer shows it, in mode RGB or RGBA. The argument is left as it is.

    With `keep_profile`, colours stay in an RGB profile's space.
    """
    image.load()
    profile = None if keep_profile and _has_rgb_profile(image) else image.info.get("icc_profile")
    turn = _UPRIGHT_TURNS.get(_orientation(image))
    image = image.convert(image.mode.upper()) if image.mode.endswith("a") else eight_bit(image)
    image = image if turn is None else image.transpose(turn)
    if image.has_transparency_data and not profile:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    shown = _in_srgb(image, profile)
    return shown if alpha is None else Image.merge("RGBA", (*shown.split(), alpha))


def as_stored(upright: Plane, orientation: int) -> Plane:
    """Undo the turn that `as_shown` makes for an EXIF orientation."""
    stored: Any = upright[
        :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
    ]
    return np.ascontiguousarray(stored.swapaxes(0, 1) if orientation > 4 else stored)  # type: ignore[return-value]


def metadata_of(image: Image.Image, keep_profile: bool = False) -> Metadata:
    """Return what a loaded image says about showing it, beyond what `as_shown` applies."""
    info, orientation = image.info, _orientation(image)
    order = -1 if orientation > 4 else 1
    dpi, aspect = tuple(map(float, info.get("dpi", ())))[::order], tuple(info.get("aspect", ()))[::order]
    stated = len(dpi) == 2 and all(1 < dots < _MAX_DPI for dots in dpi)  # A TIFF without one gives 1.
    if image.format in ("JPEG", "MPO") and info.get("jfif_unit") not in (1, 2):  # Pillow may have made up 72.
        stated = stated and ExifTags.Base.XResolution in image.getexif()
    metadata = Metadata(
        dpi=(dpi[0], dpi[1]) if stated else None,
        aspect=aspect if len(set(aspect)) == 2 else None,
        code_points=info.get("code_points"),
        orientation=orientation,
        source_size=(image.height, image.width) if orientation > 4 else image.size,
        is_deep=is_deep(image),
    )
    if info.get("icc_profile") and _to_srgb(info["icc_profile"], _color_mode(image)):
        is_kept = keep_profile and _has_rgb_profile(image)
        return replace(metadata, profile=info["icc_profile"] if is_kept else None, was_converted=not is_kept)
    if info.get("gamma") and not {"code_points", "icc_profile", "srgb"} & info.keys():
        corners = info.get("chromaticity", ())
        valid = (
            len(corners) == 8
            and abs(np.linalg.det(np.c_[np.reshape(corners[2:], (3, 2)), np.ones(3)])) > 0.01
        )
        return replace(metadata, gamma=info["gamma"], chromaticity=corners if valid and corners[1] else None)
    return metadata


def _orientation(image: Image.Image) -> int:
    # Unlike `ImageOps.exif_transpose` this never rewrites the metadata, which fails on sloppy cameras' tags.
    with suppress(SyntaxError, ValueError, struct.error):
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _UPRIGHT_TURNS:
            return int(orientation)
    return 1


def _has_rgb_profile(image: Image.Image) -> bool:
    return (image.info.get("icc_profile") or b"")[16:20] == b"RGB " and _color_mode(image) == "RGB"


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Drop any alpha and apply the ICC profile."""
    if image.mode in ("P", "PA"):
        image = image.convert("RGBA")
    if profile and (transform := _to_srgb(profile, _color_mode(image))):
        return transform.apply(image.convert(_color_mode(image)))
    return image if image.mode == "RGB" else image.convert("RGB")


def _color_mode(image: Image.Image) -> str:
    is_gray = image.mode[0] in "1LIF" and image.mode != "LAB"
    return "L" if is_gray else "CMYK" if image.mode == "CMYK" else "RGB"


@lru_cache(maxsize=4)  # Each frame of an animation has the same profile.
def _to_srgb(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """Return what a profile does, if anything. Like a viewer, ignore one that is damaged or does not fit."""
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError):
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
        lattice = np.mgrid[0:256:17, 0:256:17, 0:256:17].T.reshape(1, -1, 3)
        probe = Image.fromarray(lattice.astype(np.uint8)).convert(mode)
        change = np.asarray(transform.apply(probe), np.int16) - np.asarray(probe.convert("RGB"))
        if np.abs(change).max() > 1:  # Between two makers' sRGB profiles there are only rounding errors.
            return transform
    return None
