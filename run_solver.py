"""Solve the contest for a folder of pictures. The same command as ``vividq solve``; see ``--help``."""

import sys

from vividq.__main__ import main

if __name__ == "__main__":
    sys.exit(main("solve"))
