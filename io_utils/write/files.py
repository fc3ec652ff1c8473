"""Files out. A file appears whole or not at all."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from vividq.io_utils.errors import FileError, reason


def write_atomically(path: Path, content: bytes) -> None:
    """Put `content` at `path` in one step. A link at `path` is replaced, and its target left alone."""
    # Not `tempfile`, whose files only their owner may read.
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        if not _created_whole(path, content):
            with partial.open("xb") as file:
                _write_through(file, content)
            partial.replace(path)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {reason(error)}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_to_standard_output(content: bytes) -> None:
    """Write `content`, and raise `FileError` if the disk is full or the reader has gone."""
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # Or Python tries again as it exits.
        raise FileError(f"Cannot write to standard output: {reason(error)}.") from error


def make_folder(path: Path) -> None:
    """Create the folder `path` and its parents, unless it is there."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"Cannot create the folder {path}: {reason(error)}.") from error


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
