"""The start of the ``vividq`` command, and of ``python -m vividq``."""

import os
import signal
import sys


def main(command: str | None = None) -> int:
    """Run ``vividq``, or one of its commands as a program of its own, and return the exit status."""
    # Ctrl-C while NumPy loads would end in a traceback. Nothing has been written yet, so just leave.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    from vividq import commands

    program = commands.load(command) if command else commands.cli
    signal.signal(signal.SIGINT, usual)
    return commands.run(program)


if __name__ == "__main__":
    sys.exit(main())
