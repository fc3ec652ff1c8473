"""Standard error and the exit status."""

import sys
from enum import IntEnum


class Status(IntEnum):
    """Exit statuses. Wrong usage is Click's 2."""

    DONE = 0
    FAILED = 1
    INTERRUPTED = 130


def printable(text: str, encoding: str = "utf-8") -> str:
    """Escape what a file name may hold but a terminal would obey or choke on."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def say(message: str) -> None:
    """Write one line to standard error, above the progress bar if there is one."""
    sys.stderr.write(f"{printable(message)}\n")
