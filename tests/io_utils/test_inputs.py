import os
from pathlib import Path

import pytest

from vividq.io_utils.errors import FileError
from vividq.io_utils.inputs import find_pictures


def test_a_folder_gives_its_pictures_in_natural_order_without_the_clutter(tmp_path):
    pictures = ["a.webp", "IMG_2.JPG", "img_10.jpeg"]
    for name in [*pictures, "._a.webp", ".DS_Store", "Thumbs.db", "notes.txt"]:
        (tmp_path / name).touch()
    (tmp_path / "album.png").mkdir()
    (tmp_path / "album.png" / "deeper.png").touch()
    (tmp_path / "lost.png").symlink_to("nowhere")
    assert [source.path.name for source in find_pictures([tmp_path])] == [*pictures, "lost.png"]


def test_named_files_keep_their_order_and_count_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "b.png", "scan"):
        Path(name).touch()
    found = find_pictures([Path("scan"), Path("b.png"), tmp_path, Path()])
    assert [source.path for source in found] == [Path("scan"), Path("b.png"), tmp_path / "a.png"]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("", "holds no pictures"),
        ("missing", "no file or folder"),
        ("x" * 300, "too long" if os.name == "posix" else "xxx"),
    ],
)
def test_a_path_that_gives_nothing_is_an_error(tmp_path, name, complaint):
    with pytest.raises(FileError, match=complaint):
        find_pictures([tmp_path / name])


def test_on_windows_wildcards_are_expanded_and_brackets_are_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("10 [a].png", "2 [a].png", "3 a.png", "4 [a].jpg"):
        Path(name).touch()
    monkeypatch.setattr("sys.platform", "win32")
    assert [source.name for source in find_pictures([Path("* [a].png")])] == ["2 [a].png", "10 [a].png"]
    with pytest.raises(FileError, match=r"no file or folder \*\.gif|Cannot read \*\.gif"):
        find_pictures([Path("*.gif")])
