"""Which files a list of files and folders stands for, and their content."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import IO

from vividq.io_utils.errors import FileError, reading, reason

STREAM = Path("-")
MAX_FILE_BYTES = 2 * 10**9
PICTURE_SUFFIX = re.compile(
    r"\.(a?png|jpe?g|jfif|mpo|webp|gif|bmp|tiff?|avif|hei[cf]|p[bgnp]m|jp2|qoi|tga)", re.IGNORECASE
)

VIDEO_SUFFIX = re.compile(r"\.(mp4|m4v|mov|mkv|webm|3gp|avi|y4m|ts|m2?ts|og[gv]|flv)", re.IGNORECASE)

_BLOCK_BYTES = 2**20
_LFS_POINTER = re.compile(rb"version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n")


@dataclass
class Source:
    """An input, and its place: its path within the folder that was named, or else its name."""

    path: Path
    place: Path
    is_named: bool = True  # Whether it was named itself, and not found in a folder.

    @property
    def name(self) -> str:
        """What messages and reports call it. With forward slashes, a report means the same on any system."""
        return "standard input" if self.path == STREAM else self.path.as_posix()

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


def find_pictures(
    paths: Iterable[Path], *, recursive: bool = False, out: Path | None = None, exclude: Sequence[str] = ()
) -> list[Source]:
    """List the pictures that `paths` name, in the order given, each once.

    A file stands for itself, whatever its name, and ``-`` for standard input. A folder stands for the
    files in it that have a picture's suffix and are not hidden, with numbers in natural order (2 before
    10). If `recursive`, so do its subfolders, but for hidden ones, links and the output folder `out`.
    Files that match a glob in `exclude` are left out, so the list may be empty.

    Raises
    ------
    FileError
        If a path is missing or unreadable, or a folder holds no picture.
    """
    found: dict[Path, Source] = {}
    for path in (Path(name) for typed in paths for name in with_wildcards_expanded(str(typed))):
        try:
            for source in _sources(path, recursive, os.path.realpath(out) if out else None, exclude):
                found.setdefault(source.path.parent.resolve() / source.path.name, source)
        except FileNotFoundError:
            raise FileError(f"There is no file or folder {path}.") from None
        except OSError as error:
            raise FileError(f"Cannot read {error.filename or path}: {reason(error)}.") from error
    return list(found.values())


def with_wildcards_expanded(name: str) -> list[str]:
    """Return the files that ``*`` and ``?`` stand for on Windows, whose shells leave that to the program.

    No file's name has those there, but it may have brackets. A name that matches nothing stays.
    """
    if sys.platform != "win32" or not re.search("[*?]", name):
        return [name]
    from glob import glob

    return sorted(glob(name.replace("[", "[[]")), key=natural_order) or [name]  # noqa: PTH207


def is_lfs_pointer(content: bytes) -> bool:
    """Tell whether this is the text that a checkout holds in place of a file in Git LFS."""
    return bool(_LFS_POINTER.match(content))


def sample_folder() -> Path:
    """Return the folder of sample pictures: data/samples in a checkout, vividq/samples once installed."""
    above = Path(__file__).resolve().parents[1]
    return above / "samples" if (above / "samples").is_dir() else above / "data" / "samples"


def _sources(path: Path, recursive: bool, out: str | None, exclude: Sequence[str]) -> list[Source]:
    def pictures_in(folder: Path) -> Iterator[Path]:
        for entry in sorted(folder.iterdir(), key=lambda entry: natural_order(entry.name)):
            if entry.name.startswith(".") or _is_excluded(entry, path, exclude):
                continue
            if entry.is_dir():
                if recursive and not entry.is_symlink() and os.path.realpath(entry) != out:
                    yield from pictures_in(entry)
            elif PICTURE_SUFFIX.fullmatch(entry.suffix) and (entry.is_file() or not entry.exists()):
                yield entry  # A broken link stays, to be reported by name.

    if path == STREAM:
        return [Source(path, Path("stdin"))]
    path.stat()
    if not path.is_dir():
        return [] if _is_excluded(path, None, exclude) else [Source(path, Path(path.name))]
    if not (pictures := list(pictures_in(path))) and not exclude:
        hint = "" if recursive else " (--recursive looks in its subfolders too)"
        raise FileError(f"The folder {path} holds no pictures{hint}.")
    return [Source(picture, picture.relative_to(path), is_named=False) for picture in pictures]


def _is_excluded(path: Path, folder: Path | None, globs: Sequence[str]) -> bool:
    """Tell whether a glob matches a file of an input `folder`, or a named one, or what it is a link to.

    Any glob is tried on the path below the folder. One with a slash is also tried on the path as it was
    typed, and from the working folder. One that starts at the root is also tried on the whole path.
    """
    if not globs:
        return False
    whole, real = Path(os.path.abspath(path)), Path(os.path.realpath(path))  # noqa: PTH100 (it drops "..")
    below, typed = [path.relative_to(folder) if folder else path], [path]
    with suppress(ValueError):  # Windows has no relative path to another drive.
        typed += [Path(os.path.relpath(each)) for each in {whole, real}]
        below += [Path(os.path.relpath(real, os.path.realpath(folder or os.curdir)))] * (real != whole)
    for glob in (glob.replace(os.sep, "/").rstrip("/") for glob in globs):
        places = below + typed * ("/" in glob) + [whole, real] * Path(glob).is_absolute()
        if any(_matches(part, glob) for place in places for part in (place, *place.parents[:-1])):
            return True
    return False


def _matches(place: Path, glob: str) -> bool:
    """Tell whether a glob matches a path, or without a slash its last part. A ``*`` also matches slashes."""
    text = place.as_posix().lstrip("/")
    texts = text, f"/{text}", *[place.name] * ("/" not in glob)
    return place.name != ".." and any(fnmatchcase(each, re.sub(r"^\.?/", "", glob)) for each in texts)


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
