"""The command line. Each command has a module, which is imported only when it runs."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import click

import vividq
from vividq.arguments import UsageError
from vividq.commands.shared.messages import Status, prepare_streams, say, showing_logs
from vividq.io_utils.errors import FileError
from vividq.io_utils.files import output_error

COMMANDS = (
    "bands",
    "curate",
    "elbow",
    "notebook",
    "palette",
    "preview",
    "quantize",
    "remap",
    "score",
    "shrink",
    "solve",
    "tiles",
    "vq",
)


def load(name: str) -> click.Command:
    """Import a command."""
    command: click.Command = getattr(import_module(f"{__name__}.{name}"), name)
    return command


class _LazyGroup(click.Group):
    def list_commands(self, _context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, _context: click.Context, name: str) -> click.Command | None:
        return load(name) if name in COMMANDS else None


@click.group(cls=_LazyGroup, invoke_without_command=True)
@click.version_option(vividq.__version__, prog_name="vividq")
@click.pass_context
def cli(context: click.Context) -> None:
    """Pick the best few colours for a picture. For small files, use shrink."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def _typed(arguments: Sequence[str] | None) -> list[str]:
    """Return the arguments. Left to read them on Windows, Click would turn ``--exclude *.png`` into files."""
    typed = sys.argv[1:] if arguments is None else arguments
    is_left_to_us = sys.platform == "win32"  # No shell expands a tilde there.
    return [os.path.expanduser(w) if is_left_to_us and w[:2] in ("~/", "~\\") else w for w in typed]  # noqa: PTH111


def run(command: click.Command, arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. An error is one sentence on standard error."""
    prepare_streams()
    try:
        with showing_logs():
            status = command.main(
                _typed(arguments), standalone_mode=False, help_option_names=["-h", "--help"]
            )
        return int(status or 0)
    except click.ClickException as error:
        say(f"Error: {error.format_message()}")
        return error.exit_code
    except click.Abort as error:
        if isinstance(error.__cause__, EOFError):  # Click takes that for Ctrl-D, but nothing here asks.
            raise error.__cause__ from None
        say("Interrupted.")
        return Status.INTERRUPTED
    except UsageError as error:
        say(f"Error: {error}")
        return Status.WRONG_USAGE
    except (FileError, vividq.BackendError) as error:
        say(f"Error: {error}")
    except MemoryError:
        say("Error: There is not enough memory.")
    except OSError as error:  # Those of files have become FileErrors.
        say(f"Error: {output_error(error)}")
    return Status.FAILED


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the ``vividq`` command and return its exit status."""
    return run(cli, arguments)
