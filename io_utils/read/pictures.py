"""The one loader: any picture becomes an H×W×3 array of `uint8`, or H×W×4 if some of it is not opaque."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vividq.io_utils.errors import FileError, reason
from vividq.io_utils.read.appearance import as_shown
from vividq.io_utils.read.decoding import check_header, open_image

Pixels: TypeAlias = NDArray[np.uint8]
ImageLike: TypeAlias = Pixels | Image.Image | str | os.PathLike[str]


def load(path: str | os.PathLike[str]) -> Pixels:
    """Read a picture file as a viewer shows it: upright, 8 bits a channel, in sRGB.

    Parameters
    ----------
    path : str or os.PathLike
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
    with reading(os.fspath(path)), Path(path).open("rb") as file:
        return shown_pixels(open_image(file))


def decode(name: str, content: bytes) -> Pixels:
    """Do as `load` does with a file's content. A `FileError` calls it `name`."""
    with reading(name):
        return shown_pixels(open_image(io.BytesIO(content)))


def shown_pixels(image: Image.Image) -> Pixels:
    """Return the current frame of a Pillow image in the form that `load` gives."""
    return _without_hidden_data(np.array(as_shown(image)))


def as_pixels(image: ImageLike) -> Pixels:
    """Return any image in the form that `load` gives, C-contiguous, without modifying it.

    Parameters
    ----------
    image : numpy.ndarray, PIL.Image.Image, str or os.PathLike
        An array must be `uint8` and H×W, H×W×3 or H×W×4. A contiguous H×W×3 one is not copied.

    Raises
    ------
    ValueError
        If the array has another shape or type, or the picture cannot be read.
    TypeError
        If `image` is none of these things.
    """
    if isinstance(image, str | os.PathLike):
        return load(image)
    if isinstance(image, Image.Image):
        return _from_pillow(image)
    if not isinstance(image, np.ndarray):
        raise TypeError(f"image must be a uint8 array, a Pillow image or a path, not {type(image).__name__}")
    if image.dtype != np.uint8:
        raise ValueError(f"image must be an array of uint8, not of {image.dtype}")
    if image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)) or image.size == 0:
        raise ValueError(f"image must be H×W, H×W×3 or H×W×4 with at least one pixel, not {image.shape}")
    return _without_hidden_data(np.dstack([image] * 3) if image.ndim == 2 else image)


def flatten(pixels: Pixels) -> Pixels:
    """Composite H×W×4 pixels over white. H×W×3 pixels are returned as they are."""
    if pixels.shape[2] == 3:
        return pixels
    cutout = Image.fromarray(pixels)
    sheet = Image.new("RGB", cutout.size, "white")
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
    return _without_hidden_data(hard)


def resize(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Resize to (width, height) with Pillow's default filter, as the contest's grader does."""
    return np.array(Image.fromarray(pixels).resize(size))


def _from_pillow(image: Image.Image) -> Pixels:
    from PIL.TiffImagePlugin import TiffImageFile

    if isinstance(image, TiffImageFile) and image.tile and image.filename:
        return load(os.fsdecode(image.filename))  # Pillow scrambles a rotated TIFF that it maps by path.
    with reading("the Pillow image"):
        check_header(image)
        return shown_pixels(image)


def _without_hidden_data(pixels: Pixels) -> Pixels:
    """Drop an alpha channel that is all opaque, and the colour that lies under alpha 0."""
    if pixels.shape[2] == 4:
        alpha = pixels[..., 3:]
        pixels = pixels[..., :3] if alpha.min() == 255 else pixels * (alpha > 0)
    return np.ascontiguousarray(pixels)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever goes wrong into a `FileError` that names the file."""
    try:
        yield
    except Exception as error:  # Decoders raise OSError, SyntaxError, EOFError, IndexError and more.
        raise FileError(f"Cannot read {name}: {reason(error)}.") from error
