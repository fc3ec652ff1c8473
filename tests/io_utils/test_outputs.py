from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vividq.io_utils.errors import FileError
from vividq.io_utils.outputs import check_folders_are_apart, check_inputs_are_safe, output_names


@pytest.mark.parametrize(
    ("inputs", "names"),
    [
        ("a.jpg v1.2.webp", "a.png v1.2.png"),
        ("a.jpg a.png b.gif", "a.jpg.png a.png.png b.png"),
        ("a.jpg A.png", "a.jpg.png A.png.png"),
        ("\xe9.jpg e\u0301.png", "\xe9.jpg.png e\u0301.png.png"),
        ("x/a.jpg y/a.jpg X/a.png", "x/a.jpg.png y/a.png X/a.png.png"),
        ("a.jpg a.jpg", "a.jpg.png a.jpg-2.png"),
        ("a.jpg a.jpg a.jpg-2.png", "a.jpg.png a.jpg-3.png a.jpg-2.png"),
    ],
)
def test_outputs_are_named_after_their_inputs(inputs, names):
    found = output_names([Path(name) for name in inputs.split()], ".png")
    assert [Path(name).as_posix() for name in found] == names.split()


@given(st.lists(st.from_regex(r"[aA](\.jpg|\.png|-2){0,3}", fullmatch=True).map(Path), max_size=12))
def test_no_two_inputs_share_an_output(inputs):
    assert len({name.lower() for name in output_names(inputs, ".png")}) == len(inputs)


@pytest.fixture
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    Path("out").mkdir()
    Path("photos/a.jpg").touch()
    return Path("photos/a.jpg")


@pytest.mark.parametrize("folder", ["photos", "alias", "new/../photos"])
def test_the_inputs_folder_is_refused_under_any_name(photo, folder):
    Path("alias").symlink_to("photos")
    with pytest.raises(FileError, match="holds the input"):
        check_folders_are_apart([photo], [Path(folder, "a.png")])


def test_the_folder_that_an_input_links_into_is_refused(photo):
    Path("link.jpg").symlink_to(photo)
    with pytest.raises(FileError, match="holds the input"):
        check_folders_are_apart([Path("link.jpg")], [Path("photos/link.png")])


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_output_that_is_a_link_to_an_input_is_refused(photo, link):
    getattr(Path("out/a.png"), link)(photo.resolve())
    with pytest.raises(FileError, match="same file"):
        check_inputs_are_safe([photo], [Path("out/a.png")])


def test_earlier_results_and_subfolders_are_allowed(photo):
    Path("out/a.png").touch()
    Path("photos/lost.png").symlink_to("gone/too.png")
    for check in (check_inputs_are_safe, check_folders_are_apart):
        check([photo, Path("photos/lost.png")], [Path("out/a.png"), Path("photos/results/a.png")])
