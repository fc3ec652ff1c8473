import json
import os
from pathlib import Path

import pytest
from PIL import Image

import vividq
from vividq.io_utils.inputs import sample_folder

LAKE = vividq.load(sample_folder() / "lake.jpg")[100:228, 100:228]


@pytest.fixture
def site(save):
    save("site/a.png", LAKE)
    save("site/b.gif", LAKE)
    save("site/c.jpg", LAKE, quality=20)
    return lambda folder="site": {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}


def test_each_file_keeps_its_format_and_none_grows(command, site):
    run = command("shrink", "site", "-o", "out")
    before, after = site(), site("out")
    assert (run.status, list(after)) == (0, ["a.png", "b.gif"])
    assert len(after["a.png"]) < len(before["a.png"]) / 2
    assert len(after["b.gif"]) <= len(before["b.gif"])
    assert "site/c.jpg: left alone: the JPEG is smaller" in run.err
    assert f"to {sum(map(len, (before | after).values())) / 1000:.1f} kB" in run.out


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes.")
def test_in_place_keeps_permissions_links_and_jpegs_and_is_done_once(command, site):
    Path("site/a.png").chmod(0o640)
    Path("site/0.png").symlink_to("a.png")
    before = site()
    assert command("shrink", "site", "--in-place").status == 0
    after, written = site(), Path("site/a.png").stat()
    assert (after["c.jpg"], written.st_mode & 0o777, Path("site/0.png").is_symlink()) == (
        before["c.jpg"],
        0o640,
        True,
    )
    assert len(after["a.png"]) < len(before["a.png"])
    assert command("shrink", "site", "--in-place").status == 0
    assert (site(), Path("site/a.png").stat().st_ino) == (after, written.st_ino)


def test_in_place_goes_by_content_and_not_by_name(command, save):
    command("shrink", save("really_gif.png", LAKE, format="GIF"), "--in-place", "-q", 50)
    assert Image.open("really_gif.png").format == "GIF"


@pytest.mark.usefixtures("site")
def test_a_size_is_met_or_refused(command):
    (entry,) = json.loads(
        command("shrink", "site/a.png", "-o", "a.png", "--max-bytes", "3.5kB", "--json").out
    )["images"]
    assert 0.9 * 3500 <= entry["output_bytes"] == Path("a.png").stat().st_size <= 3500
    run = command("shrink", "site/a.png", "-o", "b.png", "--max-bytes", 20)
    assert (run.status, "nothing fits" in run.err, Path("b.png").exists()) == (1, True, False)


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("site", "either -o"),
        ("site -o out --in-place", "either -o"),
        ("site/a.png -o site/a.png -f", "same file"),
        ("- --in-place", "needs files"),
        ("site --in-place --format gif", "use -o"),
        ("site --in-place --mask site/a.png", "same file"),
        ("site -o out --max-bytes 1,5M", "not a size"),
        ("site -o out --max-bytes 5k -q 9", "leave out --quality"),
        ("site -o out -q 101", "--quality"),
        ("site -o out -q nan", "--quality"),
    ],
)
def test_wrong_usage(refused, arguments, complaint):
    refused(f"shrink {arguments}", complaint)
