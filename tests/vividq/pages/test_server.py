"""The preview's server, through its requests."""

import base64
import http.client
import io
import json
import shlex
import socket
import sys
import threading
from pathlib import Path
from urllib.parse import quote, urlsplit

import numpy as np
import pytest
from PIL import Image

from tests import reference
from tests.vividq.pages.conftest import serving
from vividq import commands
from vividq.pages import jobs


@pytest.fixture(scope="module")
def ask():
    with serving() as address:
        url = urlsplit(address)

        def ask(path, body=None, **headers):
            connection = http.client.HTTPConnection(url.netloc)
            whole = path if path.startswith("/") else url.path + path
            connection.request("GET" if body is None else "POST", whole, body, headers)
            with connection.getresponse() as response:
                answer = response.status, response.read().decode()
            connection.close()
            return answer

        ask.url = url
        yield ask


def encoded(kind):
    frames = [Image.fromarray(reference.picture(seed, 48)) for seed in range(3 if kind == "GIF" else 1)]
    frames[0].save(
        file := io.BytesIO(), kind, **{"save_all": True, "append_images": frames[1:]} if frames[1:] else {}
    )
    return file.getvalue()


def run(ask, name, content, job, **options):
    status, text = ask(f"pictures?name={quote(name)}", content)
    assert status == 200, text
    asked = {
        "picture": json.loads(text)["key"],
        "job": job,
        "options": {k.replace("_", "-"): v for k, v in options.items()},
    }
    status, text = ask("results", json.dumps(asked))
    return [json.loads(line) for line in text.splitlines()] if status == 200 else [{"error": text}]


@pytest.mark.skipif(sys.platform == "win32", reason="The command is quoted for PowerShell.")
@pytest.mark.parametrize(
    ("name", "kind", "job", "options"),
    [
        ("it's $(a) b.png", "PNG", "shrink", {}),
        ("-a.jpg", "JPEG", "shrink", {"max_bytes": "2k", "width": 40, "format": "webp"}),
        ("a.gif", "GIF", "shrink", {"quality": 60}),
        ("a.gif", "GIF", "shrink", {"colors": 4}),
        ("a.gif", "GIF", "quantize", {"colors": 8, "dither": "blue-noise", "strength": 0.5, "scale": 2}),
        ("a.tif", "TIFF", "quantize", {"colors": 5, "bits": "5,6,5", "space": "oklab", "contrast": 1.2}),
        ("a.png", "PNG", "remap", {"palette": "epaper6", "fit": "on", "dither": "atkinson"}),
        ("a.png", "PNG", "remap", {"palette": "#000, #f80", "brightness": 1.3, "format": "gif"}),
        ("a.png", "PNG", "tiles", {"target": "gbc", "palettes": 2, "colors": 3, "max_tiles": 20}),
        ("a.png", "PNG", "solve", {"effort": "fast", "colors": 9, "temperature": 0, "seed": 2}),
    ],
)
def test_the_result_is_what_its_command_writes(ask, tmp_path, monkeypatch, name, kind, job, options):
    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(content := encoded(kind))
    draft, result = [
        event["result"] for event in run(ask, name, content, job, **options) if "result" in event
    ]
    assert (draft["isDraft"], result["isDraft"]) == (True, False)
    assert commands.main(shlex.split(result["command"])[1:]) == 0
    assert next(
        Path().rglob(result["name"].replace("[", "[[]")) if job != "solve" else Path("results").glob("*.png")
    ).read_bytes() == base64.b64decode(result["file"])
    original = Image.open(io.BytesIO(base64.b64decode(result["original"] or draft["original"])))
    assert original.format in ("PNG", "JPEG", "GIF")
    assert getattr(original, "n_frames", 1) == (3 if kind == "GIF" else 1)


def test_only_the_page_itself_is_answered(ask):
    assert ask("")[0] == ask("", Origin=f"http://{ask.url.netloc}")[0] == 200
    refused = [
        ask("/"),
        ask("/wrong/"),
        ask("/%C3%A9/"),
        ask("/results", "{}"),
        ask("", Host="example.org"),
        ask("results", "{}", Origin="http://example.org"),
        ask("results", "{}", Origin="null"),
    ]
    assert {status for status, _ in refused} == {403}
    assert ask.url.hostname == "127.0.0.1"
    assert len(ask.url.path) > 30


def test_no_request_can_name_a_file(ask, tmp_path):
    (palette := tmp_path / "secret.hex").write_text("123456\nabcdef\n")
    assert [ask(path)[0] for path in ("..%2Fserver.py", "../server.py", "server.py")] == [404] * 3
    for job, options in [
        ("remap", {"palette": str(palette)}),
        ("remap", {"palette": "bw", "inks": str(palette)}),
        ("quantize", {"mask": str(palette)}),
        ("quantize", {"out": str(tmp_path / "out.png")}),
        ("quantize", {"format": "../out.png"}),
        ("preview", {}),
    ]:
        assert [set(event) for event in run(ask, "a.png", encoded("PNG"), job, **options)] == [{"error"}]
    assert list(tmp_path.iterdir()) == [palette]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("pictures?name=notes.txt", b"Dear diary", 400, "notes.txt"),
        ("pictures?name=cut.png", encoded("PNG")[:300], 400, "cut.png"),
        ("results", "[1", 400, "needs a picture"),
        ("results", '{"picture": "gone", "job": "shrink", "options": {}}', 400, "open it again"),
        ("results", '{"picture": "lake", "job": "quantize", "options": {"colors": "x"}}', 400, "--colors"),
        (
            "results",
            '{"picture": "lake", "job": "quantize", "options": {"colors": "--help"}}',
            400,
            "--colors",
        ),
        (
            "results",
            '{"picture": "lake", "job": "shrink", "options": {"max-bytes": "9", "width": 20}}',
            200,
            "fits",
        ),
    ],
    ids=range(7),
)
def test_bad_input_gets_its_message(ask, path, body, status, words):
    answer = ask(path, body)
    assert answer[0] == status
    assert words in answer[1]


def test_a_huge_upload_is_refused_before_it_is_sent(ask):
    assert ask("pictures?name=a.png", b"", **{"Content-Length": str(10**9)}) == (
        413,
        "The preview takes up to 200 MB.",
    )


def test_stale_work_is_stopped():
    server = pytest.importorskip("vividq.pages.server")
    picture = jobs.opened("a.png", encoded("PNG"))
    job, is_stale, events = jobs.Job(commands.load, "solve", picture, {}), threading.Event(), []

    def send(event):
        events.extend(event)
        if "progress" in event:
            is_stale.set()

    server._run(job, True, send, is_stale)
    assert events == ["result", "progress"]


def test_a_command_for_powershell_keeps_names_as_text(monkeypatch):
    job = jobs.Job(
        commands.load, "remap", jobs.opened("a'$b&\u2019.png", encoded("PNG")), {"palette": "#000,#fff"}
    )
    monkeypatch.setattr(sys, "platform", "win32")
    assert job.command_line.startswith("vividq remap 'a''$b&\u2019\u2019.png' --palette '#000,#fff' -o ")


def test_what_keeps_it_from_starting_is_one_sentence(tmp_path, monkeypatch, capsys):
    pytest.importorskip("aiohttp")
    np.save(tmp_path / "a.npy", [1])
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert commands.main(["preview", "--port", str(taken.getsockname()[1])]) == 2
    assert commands.main(["preview", str(tmp_path / "a.npy")]) == 2
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    assert commands.main(["preview"]) == 2
    lines = capsys.readouterr().err.splitlines()
    assert [word in line for word, line in zip(("port", "a.npy", "extra"), lines, strict=True)] == [True] * 3
