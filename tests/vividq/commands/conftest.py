import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import vividq
from vividq.commands import main


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """Work in an empty folder but for photos/a.jpg and photos/b.png."""
    monkeypatch.chdir(tmp_path)
    folder = Path("photos")
    folder.mkdir()
    rng = np.random.default_rng(0)
    for name in ("a.jpg", "b.png"):
        Image.fromarray(rng.integers(256, size=(4, 6, 3), dtype=np.uint8)).save(folder / name)
    return folder


@pytest.fixture
def command(capsys):
    """Run ``vividq`` with these arguments, and return its status and what it printed."""
    vividq.warm_up()

    def command(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err.replace(os.sep, "/"))

    return command


@pytest.fixture
def save(photos):
    """Write pixels to a file in the folder that holds photos/, and return its name."""

    def save(name, pixels, **options):
        (path := photos.parent / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.asarray(pixels, np.uint8)).save(path, **options)
        return name

    return save


@pytest.fixture
def refused(command):
    """Check that a command is refused as wrong usage, in one line, and changes no file."""

    def refused(arguments, complaint):
        before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
        run = command(*arguments.split())
        (line,) = run.err.splitlines()
        assert (run.status, run.out) == (2, "")
        assert complaint in line
        assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before

    return refused
