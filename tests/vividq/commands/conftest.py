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
        return SimpleNamespace(status=status, out=out, err=err)

    return command
