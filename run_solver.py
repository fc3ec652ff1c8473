"""Solve the contest for a folder of pictures. The same command as ``vividq solve``; see ``--help``."""

import sys

from vividq.commands import run
from vividq.commands.solve import solve

if __name__ == "__main__":
    sys.exit(run(solve))
