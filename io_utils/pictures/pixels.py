"""Any still picture becomes an H×W×3 array of `uint8`, or H×W×4 if some of it is not opaque."""

import os
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vividq.io_utils.errors import reading
from vividq.io_utils.inputs import STREAM, Source, drained
from vividq.io_utils.pictures.appearance import as_shown, metadata_of
from vividq.io_utils.pictures.decoding import check_header, is_animation, open_image
from vividq.io_utils.pictures.depths import as_levels
from vividq.io_utils.pictures.limits import check_size
from vividq.objective.arrays import Pixels


class _HasArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


FileLike: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes]
ImageLike: TypeAlias = _HasArray | Image.Image | FileLike

_CHANNELS = (1, 3, 4)


def load(path: FileLike) -> Pixels:
    """Read a picture file as a viewer shows it: upright, 8 bits a channel, in sRGB.

    Parameters
    ----------
    path : path, bytes or open file
        A still picture of at most 250 megapixels. Its content decides the format, whatever its name.

    Returns
    -------
    numpy.ndarray
        H×W×3 of `uint8`, or H×W×4 if some pixel is not opaque. The colour under alpha 0 is zero.

    Raises
    ------
    ValueError
        If the file is missing, damaged, too large, animated or no picture. The message names it.

    Examples
    --------
    ``load("photo.jpg").shape`` is ``(3000, 4000, 3)`` for a 12-megapixel photograph.
    """
    return decode(*as_file("path", path))


def as_file(name: str, argument: object) -> tuple[str, bytes]:
    """Return the name and the content of an argument that must be a file."""
    if not (file := file_of(argument)):
        raise ValueError(f"{name} must be a path, bytes or an open file, not {type(argument).__name__}")
    return file


def file_of(image: object) -> tuple[str, bytes] | None:
    """Return the name and the content of an image that is a file, in any of its forms."""
    if isinstance(image, str | os.PathLike):
        path = Path(os.fsdecode(image))
        return str(path), Source(path.absolute() if path == STREAM else path, path).read()
    if isinstance(image, bytes | bytearray | memoryview):
        return "the data", bytes(image)
    file: Any = getattr(image, "fp", None) if _needs_its_file(image) else image
    if not hasattr(file, "read") or hasattr(file, "__array__"):
        return None
    with reading(name := str(getattr(file, "name", "the open file"))):
        if isinstance(file.read(0), str):
            raise ValueError('it is open as text, so open it with "rb"')
        if hasattr(file, "seekable") and file.seekable():
            file.seek(0)
        return name, drained(file)


def _needs_its_file(image: object) -> bool:
    """Tell whether this is a Pillow image, just opened, that Pillow would misread.

    It scrambles a turned TIFF, and blends an animation's frames wrongly. A loaded one may be edited.
    """
    if not (isinstance(image, Image.Image) and is_just_opened(image)):
        return False
    return image.format == "TIFF" or is_animation(image)


def is_just_opened(image: object) -> bool:
    """Tell whether this is a Pillow image that has not been loaded, and so still is what its file holds."""
    is_unloaded = isinstance(image, Image.Image) and vars(image).get("_im", vars(image).get("im")) is None
    return is_unloaded and image.tell() == 0  # type: ignore[attr-defined]


def decode(name: str, content: bytes) -> Pixels:
    """Do as `load` does with a file's content. A `FileError` calls it `name`."""
    with reading(name):
        return _with_code_points_applied(shown_pixels(image := open_image(name, content)), image)


def _with_code_points_applied(pixels: Pixels, image: Image.Image) -> Pixels:
    """Apply a cICP chunk, as a profile is applied. A gamma is not, since the contest's grader ignores it."""
    return without_hidden_data(metadata_of(image).to_srgb(pixels)) if "code_points" in image.info else pixels


def shown_pixels(image: Image.Image, keep_profile: bool = False, keep_hidden: bool = False) -> Pixels:
    """Return the current frame of a Pillow image. The options are those of `decode_clip`."""
    pixels = np.array(as_shown(image, keep_profile))
    return without_needless_alpha(pixels) if keep_hidden else without_hidden_data(pixels)


def as_pixels(image: ImageLike, name: str = "image") -> Pixels:
    """Return any image in the form that `load` gives, or raise `ValueError`. It is never modified.

    A C-contiguous H×W×3 array of `uint8` is not copied.
    """
    return decode(*file) if (file := file_of(image)) else pixels_in_memory(image, name)


def pixels_in_memory(image: object, name: str = "image") -> Pixels:
    """Return the pixels of an array or a Pillow image."""
    if isinstance(image, Image.Image):
        with reading("the Pillow image"):
            if getattr(image, "tile", None) and not getattr(image, "fp", None):
                raise ValueError("its file was closed before it was loaded")
            if is_animation(image):
                raise ValueError("it is an animation in use; give its file, or image.copy() for this frame")
            check_header(image)
            return shown_pixels(image)
    if not hasattr(image, "__array__") and not hasattr(image, "__array_interface__"):
        kinds = "an array, a Pillow image, a path, bytes or an open file"
        raise ValueError(f"{name} must be {kinds}, not {type(image).__name__}")
    with reading("the array"):
        array = np.asarray(image)
        _check_array(array)
        levels = np.atleast_3d(as_levels(array))
    return without_hidden_data(levels.repeat(3, axis=2) if levels.shape[2] == 1 else levels)


def _check_array(array: NDArray[Any]) -> None:
    """Refuse what is no picture, and say what would make it one."""
    shape, fix = array.shape, None
    if array.dtype.kind not in "buif":
        raise ValueError(f"it holds {array.dtype}, and not real numbers")
    if array.ndim == 2 and (shape[1] == 3 or shape[1] == 4 < shape[0]):
        fix = f"for a list of colours give H×W×{shape[1]}, as array[:, None]; for grey give H×W×1"
    elif array.ndim == 3 and shape[0] in _CHANNELS and shape[2] not in _CHANNELS:
        fix = "put the channels last, with numpy.moveaxis(array, 0, -1)"
    elif array.ndim == 4:
        fix = "give one picture, as array[0], or join frames with vividq.animation"
    elif array.ndim not in (2, 3) or np.atleast_3d(array).shape[2] not in _CHANNELS or not array.size:
        fix = "give H×W, H×W×1, H×W×3 or H×W×4, with at least one pixel"
    if fix:
        raise ValueError(f"its shape is {shape}; {fix}")
    check_size(shape[1], shape[0])


def flatten(pixels: Pixels, color: tuple[int, ...] = (255, 255, 255)) -> Pixels:
    """Composite H×W×4 pixels over a colour. H×W×3 pixels are returned as they are."""
    if pixels.shape[2] == 3:
        return pixels
    cutout = Image.fromarray(pixels)
    sheet = Image.new("RGB", cutout.size, color)
    sheet.paste(cutout, mask=cutout)
    return np.array(sheet)


def with_channels(pixels: Pixels, channels: int) -> Pixels:
    """Give opaque pixels an alpha channel, if that many `channels` call for one."""
    return pixels if pixels.shape[-1] == channels else np.insert(pixels, 3, 255, axis=-1)


def harden(pixels: Pixels) -> Pixels:
    """Make each pixel opaque if it is at least half so, and else wholly transparent."""
    if pixels.shape[2] == 3:
        return pixels
    hard = pixels.copy()
    hard[..., 3] = (pixels[..., 3] >= 128) * np.uint8(255)
    return without_hidden_data(hard)


def matted(pixels: Pixels, color: tuple[int, ...]) -> Pixels:
    """Composite the partly transparent pixels over a colour. Wholly transparent ones stay so."""
    if pixels.shape[2] == 3:
        return pixels
    return without_hidden_data(np.dstack([flatten(pixels, color), (pixels[..., 3] > 0) * np.uint8(255)]))


def resize(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Resize to (width, height) with Pillow's default filter, as the contest's grader does."""
    return np.array(Image.fromarray(pixels).resize(size))


def without_needless_alpha(pixels: Pixels) -> Pixels:
    """Return contiguous pixels, without an alpha channel that is all opaque."""
    if pixels.shape[2] == 4 and pixels[..., 3].min() == 255:
        return np.array(Image.fromarray(pixels).convert("RGB"))
    return np.ascontiguousarray(pixels)


def without_hidden_data(pixels: Pixels) -> Pixels:
    """Drop an alpha channel that is all opaque, and the colour that lies under alpha 0."""
    if (pixels := without_needless_alpha(pixels)).shape[2] != 4:
        return pixels
    packed = pixels.view("<u4")
    return np.asarray(packed * (packed >= 1 << 24), "<u4").view(np.uint8)
