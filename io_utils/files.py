"""Files out. A file appears whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from vividq.io_utils.errors import FileError, reason


def write_atomically(path: Path, content: bytes) -> None:
    """Put `content` at `path` in one step, with the owner, permissions and attributes of any file there.

    A link to a file is replaced, and its target left alone. A pipe or a device is written to.
    """
    try:
        if path.is_fifo() or path.is_char_device():
            path.write_bytes(content)
        elif not _created_whole(path, content):
            with _partial_file(path, content) as partial:
                if path.is_file():
                    _copy_attributes(path, partial)
                partial.replace(path)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {reason(error)}.") from error


def replace_in_place(path: Path, content: bytes) -> None:
    """Give a file new content, and change nothing else about it.

    A new file takes its place in one step if it can be made the same in every other way. Otherwise, as with
    a hard link or another user's file, the file itself is overwritten, while a whole copy lies beside it.
    """
    if not is_writable(path):
        raise FileError(f"Cannot write {path}: it is read-only.")
    if not os.access(path.parent, os.W_OK):
        raise FileError(f"Cannot replace {path} safely: its folder is read-only.")
    try:
        with _partial_file(path, content) as partial:
            if _copy_attributes(path, partial) and path.stat().st_nlink == 1:
                partial.replace(path)
                return
            with path.open("r+b") as file:
                old = file.read()
                try:
                    _overwrite(file, content)
                except BaseException:
                    _overwrite(file, old)
                    raise
    except OSError as error:
        raise FileError(f"Cannot write {path}: {reason(error)}.") from error


def is_writable(path: Path) -> bool:
    """Tell whether the user may change a file. One that is marked read-only is so for root too."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def write_to_standard_output(content: bytes) -> None:
    """Write `content`, and raise `FileError` if the disk is full or the reader has gone."""
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        raise output_error(error) from error


def output_error(error: OSError) -> FileError:
    """Give up on standard output, or Python would try again as it exits, and return the error to report."""
    with suppress(OSError):
        sys.stdout.close()
    return FileError(f"Cannot write to standard output: {reason(error)}.")


def make_folder(path: Path) -> None:
    """Create the folder `path` and its parents, unless it is there."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"Cannot create the folder {path}: {reason(error)}.") from error


@contextmanager
def _partial_file(path: Path, content: bytes) -> Iterator[Path]:
    """Yield a hidden file with this content beside `path`. It is private if it may stand for one that is."""
    partial, mode = path.with_name(f".{os.urandom(8).hex()}.partial"), 0o600 if path.is_file() else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _overwrite(file, content)
        yield partial
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_attributes(source: Path, target: Path) -> bool:
    """Copy the owner, the extended attributes with any ACL, and the mode. Tell whether all could be."""
    status, complete = source.stat(), False
    with suppress(AttributeError, OSError):  # Windows has no owners, and only root may give files away.
        os.chown(target, -1, status.st_gid)
        os.chown(target, status.st_uid, -1)
    with suppress(AttributeError, OSError):  # Python reads these only on Linux.
        names = os.listxattr(source)
        for name in set(os.listxattr(target)).difference(names):  # Such as an ACL from the folder.
            os.removexattr(target, name)
        for name in names:
            os.setxattr(target, name, os.getxattr(source, name))
        complete = True
    with suppress(PermissionError):  # A memory card has no permissions.
        target.chmod(status.st_mode & 0o7777)
    copied = target.stat()
    return complete and (copied.st_uid, copied.st_gid, copied.st_mode) == (
        status.st_uid,
        status.st_gid,
        status.st_mode,
    )


def _created_whole(path: Path, content: bytes) -> bool:
    """Write a new file that has no name until it is whole, so that even a killed process leaves nothing.

    Only Linux can, and not on every file system.
    """
    if not hasattr(os, "O_TMPFILE") or os.path.lexists(path):
        return False
    with suppress(OSError), os.fdopen(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file:
        _overwrite(file, content)
        # The path is absolute, so `src_dir_fd` only selects `linkat`, the call that follows it.
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
        return True
    return False


def _overwrite(file: BinaryIO, content: bytes) -> None:
    file.seek(0)
    file.write(content)
    file.truncate()
    file.flush()
    os.fsync(file.fileno())
