"""Pictures and other files out. A file appears whole or not at all."""

import io
import os
import secrets
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from io_utils.errors import FileError, reason

_MAX_INDEXED_COLORS = 256


def save_picture(
    path: str | os.PathLike[str], palette: NDArray[np.uint8], labels: NDArray[np.uint16]
) -> None:
    """Write the picture ``palette[labels]`` atomically, in the format that the suffix of `path` names.

    Parameters
    ----------
    path : str or os.PathLike
        Must end in ``.png``. A file that is already there is replaced.
    palette : numpy.ndarray
        K×3 colours.
    labels : numpy.ndarray
        H×W indices into the palette.

    Raises
    ------
    ValueError
        If the suffix is another one, or the file cannot be written.
    """
    path = Path(path)
    if path.suffix.lower() != ".png":
        raise FileError(f"Cannot write {path}: the name must end in .png.")
    write_atomically(path, png_bytes(palette, labels))


def png_bytes(palette: NDArray[np.uint8], labels: NDArray[np.uint16]) -> bytes:
    """Encode ``palette[labels]`` as an indexed PNG, or a true-colour one above 256 colours."""
    if len(palette) > _MAX_INDEXED_COLORS:
        image = Image.fromarray(palette[labels])
    else:
        image = Image.fromarray(labels.astype(np.uint8))
        image.putpalette(palette.tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def write_atomically(path: Path, content: bytes) -> None:
    """Put `content` at `path` in one step. A link at `path` is replaced, and its target left alone."""
    # Not `tempfile`, whose files only their owner may read.
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {reason(error)}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def make_folder(path: Path) -> None:
    """Create the folder `path` and its parents, unless it is there."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"Cannot create the folder {path}: {reason(error)}.") from error
