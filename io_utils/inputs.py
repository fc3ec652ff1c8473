"""Which files a list of files and folders stands for."""

import re
from collections.abc import Iterable
from pathlib import Path

from io_utils.errors import FileError, reason

_PICTURE_SUFFIX = re.compile(
    r"\.(a?png|jpe?g|jfif|mpo|webp|gif|bmp|tiff?|avif|hei[cf]|p[bgnp]m|jp2|qoi|tga)", re.IGNORECASE
)


def find_pictures(paths: Iterable[Path]) -> list[Path]:
    """List the pictures that `paths` name, in the order given, each once.

    A file stands for itself, whatever its name. A folder stands for the files directly in it that
    have a picture's suffix and are not hidden, with numbers in natural order (2 before 10).

    Raises
    ------
    FileError
        If a path is missing or unreadable, or a folder holds no picture.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        try:
            path.stat()
            for picture in _pictures_in(path) if path.is_dir() else [path]:
                found.setdefault(picture.parent.resolve() / picture.name, picture)
        except FileNotFoundError:
            raise FileError(f"There is no file or folder {path}.") from None
        except OSError as error:
            raise FileError(f"Cannot read {path}: {reason(error)}.") from error
    return list(found.values())


def sample_folder() -> Path:
    """Return the folder of sample pictures: data/samples in a checkout, vividq/samples once installed."""
    root = Path(__file__).parent.parent
    installed = root / "vividq" / "samples"
    return installed if installed.is_dir() else root / "data" / "samples"


def _pictures_in(folder: Path) -> list[Path]:
    pictures = [
        path
        for path in folder.iterdir()
        if _PICTURE_SUFFIX.fullmatch(path.suffix)
        and not path.name.startswith(".")
        and (path.is_file() or not path.exists())  # A broken link stays, to be reported by name.
    ]
    if not pictures:
        raise FileError(f"The folder {folder} holds no pictures.")
    return sorted(pictures, key=_natural_order)


def _natural_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name
