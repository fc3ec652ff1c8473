"""Files out. A file appears whole or not at all."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from vividq.io_utils.errors import FileError, reason


def write_atomically(path: Path, content: bytes) -> None:
    """Put `content` at `path` in one step, with the owner and permissions of any file that was there.

    A link to a file is replaced, and its target left alone. A pipe or a device is written to.
    """
    try:
        if path.is_fifo() or path.is_char_device():
            path.write_bytes(content)
        elif not _created_whole(path, content):
            _replace(path, content)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {reason(error)}.") from error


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


def _replace(path: Path, content: bytes) -> None:
    partial, old = path.with_name(f".{os.urandom(8).hex()}.partial"), path.stat() if path.is_file() else None
    try:
        with open(
            partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if old else 0o666)
        ) as file:
            _write_through(file, content)
        if old:
            with suppress(
                AttributeError, OSError
            ):  # Windows has no owners, and only root may give files away.
                os.chown(partial, -1, old.st_gid)
                os.chown(partial, old.st_uid, -1)
            with suppress(PermissionError):  # A memory card has no permissions.
                partial.chmod(old.st_mode & 0o777)
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def _created_whole(path: Path, content: bytes) -> bool:
    """Write a new file that has no name until it is whole, so that even a killed process leaves nothing.

    Only Linux can, and not on every file system.
    """
    if not hasattr(os, "O_TMPFILE") or os.path.lexists(path):
        return False
    with suppress(OSError), os.fdopen(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file:
        _write_through(file, content)
        # The path is absolute, so `src_dir_fd` only selects `linkat`, the call that follows it.
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
        return True
    return False


def _write_through(file: BinaryIO, content: bytes) -> None:
    file.write(content)
    file.flush()
    os.fsync(file.fileno())
