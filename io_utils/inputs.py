"""Which files a list of files and folders stands for, and their content."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from vividq.io_utils.errors import FileError, reading, reason

STREAM = Path("-")
MAX_FILE_BYTES = 2 * 10**9
PICTURE_SUFFIX = re.compile(
    r"\.(a?png|jpe?g|jfif|mpo|webp|gif|bmp|tiff?|avif|hei[cf]|p[bgnp]m|jp2|qoi|tga)", re.IGNORECASE
)

_BLOCK_BYTES = 2**20


@dataclass
class Source:
    """An input, and its place: its path within the folder that was named, or else its name."""

    path: Path
    place: Path

    @property
    def name(self) -> str:
        """What messages call it."""
        return "standard input" if self.path == STREAM else str(self.path)

    def read(self) -> bytes:
        """Return the content, as often as asked."""
        with reading(self.name):
            return self._file_content() if self.path != STREAM and self.path.is_file() else self._piped

    def _file_content(self) -> bytes:
        _check_length(self.path.stat().st_size)
        return self.path.read_bytes()

    @cached_property
    def _piped(self) -> bytes:
        if self.path == STREAM:
            return drained(sys.stdin.buffer)
        with self.path.open("rb") as pipe:
            return drained(pipe)


def find_pictures(paths: Iterable[Path], *, recursive: bool = False, out: Path | None = None) -> list[Source]:
    """List the pictures that `paths` name, in the order given, each once.

    A file stands for itself, whatever its name, and ``-`` for standard input. A folder stands for the
    files in it that have a picture's suffix and are not hidden, with numbers in natural order (2 before
    10). If `recursive`, so do its subfolders, but for hidden ones, links and the output folder `out`.

    Raises
    ------
    FileError
        If a path is missing or unreadable, or a folder holds no picture.
    """
    found: dict[Path, Source] = {}
    for path in paths:
        try:
            for source in _sources(path, recursive, os.path.realpath(out) if out else None):
                found.setdefault(source.path.parent.resolve() / source.path.name, source)
        except FileNotFoundError:
            raise FileError(f"There is no file or folder {path}.") from None
        except OSError as error:
            raise FileError(f"Cannot read {error.filename or path}: {reason(error)}.") from error
    return list(found.values())


def sample_folder() -> Path:
    """Return the folder of sample pictures: data/samples in a checkout, vividq/samples once installed."""
    above = Path(__file__).resolve().parents[1]
    return above / "samples" if (above / "samples").is_dir() else above / "data" / "samples"


def _sources(path: Path, recursive: bool, out: str | None) -> list[Source]:
    if path == STREAM:
        return [Source(path, Path("stdin"))]
    path.stat()
    if not path.is_dir():
        return [Source(path, Path(path.name))]
    if not (pictures := list(_pictures_in(path, recursive, out))):
        hint = "" if recursive else " (--recursive looks in its subfolders too)"
        raise FileError(f"The folder {path} holds no pictures{hint}.")
    return [Source(picture, picture.relative_to(path)) for picture in pictures]


def _pictures_in(folder: Path, recursive: bool, out: str | None) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda path: natural_order(path.name)):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            if recursive and not path.is_symlink() and os.path.realpath(path) != out:
                yield from _pictures_in(path, recursive, out)
        elif PICTURE_SUFFIX.fullmatch(path.suffix) and (path.is_file() or not path.exists()):
            yield path  # A broken link stays, to be reported by name.


def natural_order(name: str) -> tuple[str, str]:
    """Return a key by which 2 comes before 10, and letter case hardly matters."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def drained(pipe: IO[bytes]) -> bytes:
    """Return the rest of an open file."""
    content = bytearray()
    while block := pipe.read(_BLOCK_BYTES):
        content += block
        _check_length(len(content))
    return bytes(content)


def _check_length(length: int) -> None:
    if length > MAX_FILE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_FILE_BYTES // 10**9} GB")
