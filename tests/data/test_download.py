import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from data import download

FILES = {"valid_data/a.jpg": b"first picture", "train_data/b.jpg": b"second picture"}


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def fetch_all(tmp_path, monkeypatch):
    """Serve tmp_path/served on loopback, and run a script that believes it lies in tmp_path/root/data."""
    for name, content in FILES.items():
        (tmp_path / "served" / name).parent.mkdir(parents=True)
        (tmp_path / "served" / name).write_bytes(content)
    checksums = tmp_path / "root" / "data" / "checksums.json"
    checksums.parent.mkdir(parents=True)
    checksums.write_text(json.dumps({name: hashlib.sha256(FILES[name]).hexdigest() for name in FILES}))
    monkeypatch.setattr(download, "CHECKSUMS", checksums)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield partial(download.main, ["--source", f"http://127.0.0.1:{server.server_port}"])
        server.shutdown()


def fetched(tmp_path):
    return {f"{path.parent.name}/{path.name}": path.read_bytes() for path in tmp_path.glob("root/*_data/*")}


def test_pictures_land_in_the_checkouts_root_and_are_fetched_once(fetch_all, tmp_path):
    assert fetch_all() == 0
    assert fetched(tmp_path) == FILES
    (tmp_path / "served").rename(tmp_path / "gone")
    assert fetch_all() == 0


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [(lambda path: path.write_bytes(b"second"), "wrong SHA-256"), (lambda path: path.unlink(), "not found")],
)
def test_a_bad_download_is_named_and_not_kept(fetch_all, tmp_path, capsys, spoil, complaint):
    spoil(tmp_path / "served/train_data/b.jpg")
    assert fetch_all() == 1
    assert list(fetched(tmp_path)) == ["valid_data/a.jpg"]
    (line,) = capsys.readouterr().err.splitlines()
    assert "train_data/b.jpg" in line
    assert complaint in line


def test_somebody_elses_file_is_left_alone(fetch_all, tmp_path, capsys):
    (tmp_path / "root/valid_data").mkdir()
    (tmp_path / "root/valid_data/a.jpg").write_bytes(b"mine")
    assert fetch_all() == 1
    assert fetched(tmp_path) == {"valid_data/a.jpg": b"mine"}
    assert "in the way" in capsys.readouterr().err


def test_the_checksums_are_those_of_the_contests_pictures(shared_data):
    lines = (shared_data / "contest" / "SHA256SUMS").read_text().splitlines()
    assert json.loads(download.CHECKSUMS.read_text()) == dict(line.split()[::-1] for line in lines)
