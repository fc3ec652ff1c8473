"""The preview's server. It serves one user, on loopback, and keeps their pictures in memory only.

Every address starts with a random token. ``POST pictures?name=`` opens the file in its body. ``POST results``
takes a job as JSON, and answers with lines of JSON: a draft, progress, the result or an error.
"""

import asyncio
import json
import secrets
import socket
import threading
from base64 import b64encode
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import nullcontext
from functools import partial
from importlib.resources import files
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any, TypeVar

import click
from aiohttp import web

import vividq
from vividq.batch.jobs import Done, logging_to
from vividq.io_utils.errors import FileError, printable, reason
from vividq.io_utils.inputs import sample_folder
from vividq.io_utils.palettes.colors import hex_color
from vividq.io_utils.palettes.named import NAMED
from vividq.io_utils.pictures.clips import decode_clip
from vividq.io_utils.pictures.indexed import distinct_colors
from vividq.io_utils.pictures.shaping import Shaping
from vividq.pages.jobs import OPTIONS, Commands, Job, Picture, opened

MAX_UPLOAD_BYTES, MAX_REQUEST_BYTES = 200 * 10**6, 10**5
KEPT_UPLOADS = 8  # Enough for a few tabs.
# A new result can be sought while a stale one is in a step that cannot be cut short. Drafts never wait.
_RESULTS_AT_ONCE = threading.Semaphore(2)
SECONDS_PER_PROGRESS = 0.03
SECONDS_BEFORE_RESULT = 0.2  # After a draft, so that a control which is still moving finds the cores free.

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_FAULTS = (ValueError, MemoryError, vividq.BackendError, click.ClickException)

Event = dict[str, Any]
Value = TypeVar("Value")
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class _StaleError(Exception):
    """The page has given a request up."""


class Server:
    """The page and its requests. `first` is the picture that the command named, if any."""

    def __init__(self, commands: Commands, first: Picture | None, listener: socket.socket) -> None:
        self._commands, self._listener, self._token = commands, listener, secrets.token_urlsafe(24)
        port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}/{self._token}/"
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        folder = sample_folder()
        folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
        self._samples = {p.stem: opened(str(p), p.read_bytes()) for p in sorted(folder.glob("*.jpg"))}
        self._first = {"first": first} if first else {}
        self._uploads: dict[str, Picture] = {}
        self._static = {path.name: path for path in (files(__package__) / "static").iterdir()}

    def serve(self) -> None:
        """Answer requests until Ctrl-C."""
        app, root = web.Application(middlewares=[self._guard]), f"/{self._token}/"
        app.router.add_get(root + "choices", self._choices)
        app.router.add_get(root + "{name:[a-z.]*}", self._file)
        app.router.add_post(root + "pictures", self._open)
        app.router.add_post(root + "results", self._results)
        web.run_app(app, sock=self._listener, print=None, handler_cancellation=True, shutdown_timeout=0.1)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Refuse other users, who lack the token, and other sites, which give another host or origin."""
        host, token = request.headers.get("Host"), request.raw_path[1:].partition("/")[0]
        is_ours = host in self._hosts and request.headers.get("Origin") in (None, f"http://{host}")
        if not (is_ours and secrets.compare_digest(token.encode(errors="replace"), self._token.encode())):
            raise web.HTTPForbidden(text="Open the address that vividq preview printed.")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        if not (file := self._static.get(request.match_info["name"] or "index.html")):
            raise web.HTTPNotFound
        kind = _TYPES[PurePath(file.name).suffix]
        return web.Response(text=file.read_text("utf-8"), content_type=kind, headers=_HEADERS)

    async def _choices(self, _request: web.Request) -> web.Response:
        choices = {
            "pictures": [_described(*each) for each in (self._first | self._samples).items()],
            "options": OPTIONS,
            "palettes": list(NAMED),
            "dithers": vividq.DITHERS,
        }
        return web.json_response(choices, headers=_HEADERS)

    async def _open(self, request: web.Request) -> web.Response:
        content = await _body(request, MAX_UPLOAD_BYTES)
        name = PureWindowsPath(request.query.get("name", "")).name or "picture.png"
        try:
            picture = await _on_a_thread(partial(opened, name, content))
        except _FAULTS as error:
            raise web.HTTPBadRequest(text=_sentence(error)) from None
        self._uploads = dict([*self._uploads.items(), (key := secrets.token_hex(8), picture)][-KEPT_UPLOADS:])
        return web.json_response(_described(key, picture), headers=_HEADERS)

    async def _results(self, request: web.Request) -> web.StreamResponse:
        """Run a job on a thread. When the page gives the request up, the search is stopped."""
        job, has_original = self._job(await _body(request, MAX_REQUEST_BYTES))
        loop, is_stale = asyncio.get_running_loop(), threading.Event()
        events: asyncio.Queue[Event | None] = asyncio.Queue()

        def send(event: Event) -> None:
            if not is_stale.is_set():
                loop.call_soon_threadsafe(events.put_nowait, event)

        response = web.StreamResponse(headers=_HEADERS | {"Content-Type": "application/x-ndjson"})
        work = _on_a_thread(partial(_run, job, has_original, send, is_stale))
        work.add_done_callback(lambda _: events.put_nowait(None))
        try:
            await response.prepare(request)
            while event := await events.get():
                await response.write(json.dumps(event).encode() + b"\n")
            await work
        except ConnectionResetError:
            pass
        finally:
            is_stale.set()
        return response

    def _job(self, body: bytes) -> tuple[Job, bool]:
        try:
            asked = json.loads(body)
            name, key, has_original = str(asked["job"]), str(asked["picture"]), bool(asked.get("hasOriginal"))
            options = {option: str(value) for option, value in asked["options"].items()}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise web.HTTPBadRequest(text="A request needs a picture, a job and options.") from None
        if not (picture := (self._first | self._samples | self._uploads).get(key)):
            raise web.HTTPBadRequest(text="That picture is no longer open, so open it again.")
        try:
            return Job(self._commands, name, picture, options), has_original
        except _FAULTS as error:
            raise web.HTTPBadRequest(text=_sentence(error)) from None


def _on_a_thread(step: Callable[[], Value]) -> "asyncio.Future[Value]":
    """Start a step on a thread that Ctrl-C does not wait for, as it would for a pool's."""
    future: Future[Value] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(step())
        except Exception as error:  # noqa: BLE001 (whoever awaits it gets it)
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


async def _body(request: web.Request, limit: int) -> bytes:
    if (request.content_length or 0) > limit:
        raise web.HTTPRequestEntityTooLarge(limit, 0, text=f"The preview takes up to {limit / 1e6:g} MB.")
    return await request.clone(client_max_size=limit + 1).read()


def _run(job: Job, has_original: bool, send: Callable[[Event], None], is_stale: threading.Event) -> None:
    """Send a draft and then the result, each after the original that goes with it if the page lacks that."""
    notes: list[str] = []
    last, is_still = 0.0, job.picture.is_still

    def watch(progress: vividq.Progress) -> None:
        nonlocal last
        if is_stale.is_set():
            raise _StaleError  # StopIteration would still have the result so far labelled and packed.
        if not is_draft and progress.seconds > last + SECONDS_PER_PROGRESS:
            last = progress.seconds
            send({"progress": progress._asdict() | {"score": min(max(progress.score, -1e9), 1e9)}})

    for is_draft in (True, False):
        if is_stale.wait(0 if is_draft else SECONDS_BEFORE_RESULT):
            return
        notes.clear()
        try:
            turn = nullcontext() if is_draft else _RESULTS_AT_ONCE
            with turn, logging_to(lambda record: notes.append(record.getMessage())):
                if is_stale.is_set():
                    return
                done = job.run(watch, is_draft)
            needs_original = not (has_original and (is_still or not is_draft))
            original = b64encode(job.original(is_draft)).decode() if needs_original else None
            has_original |= is_still
            stage = {"isDraft": is_draft, "reduction": job.reduction if is_draft else 1, "original": original}
            send({"result": _shown(job, done, notes) | stage})
        except _StaleError:
            return
        except _FAULTS as error:
            if not is_draft:  # A draft's first frame or low effort may fail where the job does not.
                send({"error": _sentence(error)})


def _shown(job: Job, done: Done, notes: list[str]) -> Event:
    entry, file = done.entry, done.files[0] or job.picture.content
    if (colors := entry.get("palette")) is None and entry.get("colors"):
        first = decode_clip("the result", file, Shaping(end=0.01)).frames[:1]
        colors = [] if (found := distinct_colors(first)) is None else found.tolist()
    if job.name == "shrink":
        score = "SSIMULACRA 2", entry["quality"]
    else:
        score = (
            ("Contest score", entry["score"]) if job.name == "solve" else ("Mean squared error", entry["mse"])
        )
    return {
        "command": job.command_line,
        "name": job.output,
        "file": b64encode(file).decode(),
        "colors": entry.get("colors") or len(colors or ()) or None,
        "swatches": list(map(hex_color, colors or ())),
        "score": score,
        "notes": [*notes, *filter(None, [entry.get("note")])],
    }


def _described(key: str, picture: Picture) -> Event:
    is_photograph = picture.content[:2] == b"\xff\xd8"
    name = printable(PureWindowsPath(picture.name).name)
    return {
        "key": key,
        "name": name,
        "bytes": len(picture.content),
        "job": "quantize" if is_photograph else "shrink",
    }


def _sentence(error: Exception) -> str:
    if isinstance(error, click.ClickException | FileError):
        return printable(error.format_message() if isinstance(error, click.ClickException) else str(error))
    return printable(f"Cannot do that: {reason(error)}.")
