"""The checking and saving of a command's lone output."""

from collections.abc import Sequence
from pathlib import Path

import click

from vividq.commands.shared.messages import say, usage_errors
from vividq.io_utils.files import make_folder, write_atomically
from vividq.io_utils.outputs import check_inputs_are_safe, check_is_free


def check_output(out: Path, inputs: Sequence[Path], force: bool, suffix: str | None = None) -> None:
    """Refuse, before any work, an output that is misnamed, is an input, or is already there."""
    if suffix and out.suffix.lower() != suffix:
        raise click.UsageError(f"-o must name a {suffix} file, not {out}.")
    with usage_errors():
        check_inputs_are_safe(inputs, [out])
    check_is_free(out, force)


def save(out: Path, content: bytes) -> None:
    """Write the output, with its folder, and say so."""
    make_folder(out.parent)
    write_atomically(out, content)
    say(f"Saved {out}.")
