"""Solve the contest for a folder of pictures. The same command as ``vividq solve``; see ``--help``."""

import sys

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"vividq needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    from vividq.__main__ import main

    try:
        sys.exit(main("solve"))
    except ModuleNotFoundError as error:
        sys.exit(f"This Python lacks {error.name}; install vividq first, with pip install . in this folder.")
