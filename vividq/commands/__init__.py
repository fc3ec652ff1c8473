"""The command line, a module a command. Rich and matplotlib load on first use, so that help is quick."""

from collections.abc import Sequence

import click

import vividq
from vividq.commands.bands import bands
from vividq.commands.curate import curate
from vividq.commands.elbow import elbow
from vividq.commands.notebook import notebook
from vividq.commands.palette import palette
from vividq.commands.quantize import quantize
from vividq.commands.remap import remap
from vividq.commands.score import score
from vividq.commands.shared.messages import Status, prepare_streams, say, speaking
from vividq.commands.shrink import shrink
from vividq.commands.solve import solve
from vividq.commands.vq import vq
from vividq.io_utils.errors import FileError
from vividq.io_utils.write.files import output_error

COMMANDS = [solve, score, notebook, shrink, quantize, palette, remap, elbow, bands, vq, curate]


@click.group(commands=COMMANDS, invoke_without_command=True)
@click.version_option(vividq.__version__, prog_name="vividq")
@click.pass_context
def cli(context: click.Context) -> None:
    """Pick the best few colours for a picture. For small files, use shrink."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(command: click.Command, arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. An error is one sentence on standard error."""
    prepare_streams()
    try:
        with speaking():
            status = command.main(arguments, standalone_mode=False, help_option_names=["-h", "--help"])
        return int(status or 0)
    except click.ClickException as error:
        say(f"Error: {error.format_message()}")
        return error.exit_code
    except click.Abort as error:
        if isinstance(error.__cause__, EOFError):  # Click takes that for Ctrl-D, but nothing here asks.
            raise error.__cause__ from None
        say("Interrupted.")
        return Status.INTERRUPTED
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
