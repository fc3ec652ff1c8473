"""``vividq preview``: a page on which to choose options by eye."""

import logging
import socket
import threading
from importlib.util import find_spec
from pathlib import Path

import click

from vividq import commands
from vividq.commands.shared import options
from vividq.commands.shared.messages import Status, usage_errors
from vividq.io_utils.errors import reason
from vividq.io_utils.inputs import Source


@click.command()
@click.argument("picture", required=False, type=options.INPUT)
@click.option("--port", type=click.IntRange(0, 65_535), default=0, help="By default any that is free.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def preview(picture: Path | None, port: int, no_browser: bool) -> Status:
    """Try options in the browser, beside the original.

    The page is served to this computer alone. It changes no file, and shows the command line
    for what is on screen. Ctrl-C ends it.
    """
    if not find_spec("aiohttp"):
        raise click.UsageError('preview needs the preview extra (pip install "aiohttp>=3.9").')
    import webbrowser

    from vividq.pages.jobs import opened
    from vividq.pages.server import Server

    for handler in logging.getLogger("vividq").handlers:  # What the library logs belongs in the page.
        handler.setLevel(logging.ERROR)
    with usage_errors():
        first = opened(str(picture), Source(picture, picture).read()) if picture else None
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise click.UsageError(f"Cannot listen on port {port}: {reason(error)}.") from error
    with listener:
        server = Server(commands.load, first, listener)
        click.echo(server.address)
        click.echo("Ctrl-C ends the preview.", err=True)
        if not no_browser:  # A browser in the terminal would not return.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve()
    return Status.DONE
