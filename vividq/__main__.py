"""The start of the ``vividq`` command, and of ``python -m vividq``."""

import gc
import os
import signal
import sys


def main(command: str | None = None) -> int:
    """Run ``vividq``, or one of its commands as a program of its own, and return the exit status."""
    # Ctrl-C while NumPy loads would end in a traceback. Nothing has been written yet, so just leave.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    if "curate" not in sys.argv[1:2]:  # No other command has matrices large enough to repay starting threads.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # Modules are never garbage. Looking through them is a tenth of a short run.
    from vividq import commands

    program = commands.load(command) if command else commands.cli
    for name in {*sys.argv[1:2]} & {*commands.COMMANDS}:
        commands.load(name)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGINT, usual)
    try:
        return commands.run(program)
    finally:
        gc.freeze()


def pngquant() -> int:
    """Run ``vividq-pngquant``."""
    return main("pngquant")


if __name__ == "__main__":
    sys.exit(main())
