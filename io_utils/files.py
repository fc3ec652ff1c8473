"""Files out. A file appears whole or not at all."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from vividq.io_utils.errors import FileError, reading, reason
from vividq.io_utils.report import digest

_MAX_LINKS = 40  # In one chain, as on Linux.


def write_atomically(path: Path, content: bytes) -> None:
    """Put `content` at `path` in one step, with the owner, permissions and attributes of any file there.

    A link to a file is replaced, and its target left alone. A pipe, a device or an open descriptor is
    written to.
    """
    try:
        if (descriptor := descriptor_of(path)) is not None:
            with open(descriptor, "wb", closefd=False) as file:
                file.write(content)
        elif path.is_fifo() or path.is_char_device():
            path.write_bytes(content)
        elif not _created_whole(path, content):
            with _partial_file(path, content) as partial:
                if path.is_file():
                    _copy_attributes(path, partial)
                partial.replace(path)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {reason(error)}.") from error


def descriptor_of(path: Path) -> int | None:
    """Return the open file of this process that a path such as /dev/stdout leads to, through any links."""
    with suppress(OSError):
        for _ in range(_MAX_LINKS):
            if path.name.isdecimal() and re.fullmatch(
                rf"/dev/fd|/proc/{os.getpid()}(/task/\d+)?/fd", os.path.realpath(path.parent)
            ):
                return int(path.name)
            path = path.parent / path.readlink()
    return None


class InputFile(NamedTuple):
    """A file as it was when it was read. Every input that is replaced is replaced through this."""

    path: Path  # Behind any links.
    checksum: str
    times: tuple[int, int] | None  # Of access and modification, in nanoseconds, if results are to get them.

    @classmethod
    def of(cls, path: Path, content: bytes, keep_time: bool = False) -> "InputFile":
        """Remember that a file had this content."""
        with reading(str(path)):
            times = ((status := path.stat()).st_atime_ns, status.st_mtime_ns) if keep_time else None
        return cls(Path(os.path.realpath(path)), digest(content), times)

    def is_at(self, path: Path) -> bool:
        """Tell whether a path leads to this file."""
        return Path(os.path.realpath(path)) == self.path

    def read(self) -> bytes:
        """Return the content, or raise `FileError` if it is no longer what was read."""
        with reading(str(self.path)):
            content = self.path.read_bytes()
        if digest(content) != self.checksum:
            raise FileError(f"{self.path} has changed since it was read, so it is left as it is.")
        return content

    def replace(self, content: bytes) -> None:
        """Give the file new content, unless it has been edited, and change nothing else about it.

        A new file takes its place in one step if it can be made the same in every other way. Otherwise, as
        with a hard link or another user's file, the file itself is overwritten, while a copy lies beside it.
        """
        path = self.path
        try:
            if not is_writable(path) and path.exists():
                raise FileError(f"Cannot write {path}: it is read-only.")
            if path.read_bytes() == content:
                return
            if not os.access(path.parent, os.W_OK):
                raise FileError(f"Cannot replace {path} safely: its folder is read-only.")
            with _partial_file(path, content) as partial:
                is_alike, old = _copy_attributes(path, partial) and path.stat().st_nlink == 1, self.read()
                if is_alike:
                    partial.replace(path)
                else:
                    _overwrite_or_restore(path, content, old)
        except OSError as error:
            raise FileError(f"Cannot write {path}: {reason(error)}.") from error
        self.give_time_to(path)

    def give_time_to(self, result: Path) -> None:
        """Give a result this file's times, if they are to be kept."""
        try:
            if self.times and result.is_file():
                os.utime(result, ns=self.times)
        except OSError as error:
            raise FileError(f"Cannot keep the time of {result}: {reason(error)}.") from error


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
    is_closed_pipe = sys.platform == "win32" and error.errno == errno.EINVAL
    return FileError(
        f"Cannot write to standard output: {'Broken pipe' if is_closed_pipe else reason(error)}."
    )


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


def _overwrite_or_restore(path: Path, content: bytes, old: bytes) -> None:
    with path.open("r+b") as file:
        try:
            _overwrite(file, content)
        except BaseException:
            _overwrite(file, old)
            raise


def _overwrite(file: BinaryIO, content: bytes) -> None:
    file.seek(0)
    file.write(content)
    file.truncate()
    file.flush()
    os.fsync(file.fileno())
