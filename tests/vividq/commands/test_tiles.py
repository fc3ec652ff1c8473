import json
from pathlib import Path

import numpy as np
import pytest

import vividq
from tests import reference
from tests.tile_art import art_levels, shown

pytestmark = pytest.mark.usefixtures("photos")

SIZE = ["--width", 32, "--height", 16, "--effort", "fast"]


def test_the_command_gives_the_functions_picture_and_files(command, save):
    save("photos/b.png", reference.picture(0))
    more = (
        "--target gbc --max-tiles 5 --no-flips --dither ordered --contrast 2 --scale 2 --export build --json"
    )
    run = command("tiles", "photos/b.png", "-o", "out.png", *SIZE, *more.split())
    options = {
        "max_tiles": 5,
        "flips": False,
        "dither": "ordered",
        "contrast": 2,
        "scale": 2,
        "effort": "fast",
    }
    result = vividq.tiles(vividq.load_clip("photos/b.png", width=32, height=16), target="gbc", **options)
    assert Path("out.png").read_bytes() == result.to_bytes()
    assert {path.name: path.read_bytes() for path in Path("build").iterdir()} == result.files()
    (entry,) = json.loads(run.out)["images"]
    assert (entry["tiles"], len(entry["palette"])) == (5, 32)
    assert "clone" in entry["statistics"]["moves"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_exports_a_folder_for_each_picture(command, jobs):
    run = command("tiles", "photos", "-o", "out", "--target", "SNES", "--export", "build", "-j", jobs, *SIZE)
    assert (run.status, run.out.split()[:3]) == (0, ["Picture", "Colours", "Tiles"])
    assert sorted(path.parent.name for path in Path("build").rglob("map.bin")) == ["a", "b"]


def test_an_export_replaces_nothing_without_force(command):
    Path("map.bin").write_text("precious")
    line = ["tiles", "photos/b.png", "-o", "out.png", "--target", "gba", "--export", ".", *SIZE]
    assert command(*line).status == 1
    assert sorted(path.name for path in Path().iterdir()) == ["map.bin", "photos"]
    assert command(*line, "--force").status == 0
    assert len(Path("map.bin").read_bytes()) == 16


def test_a_picture_is_skipped_only_if_its_export_is_there_too(command):
    line = ["tiles", "photos/b.png", "-o", "out.png", "--target", "gba", *SIZE]
    command(*line)
    run = command(*line, "--export", "build", "--skip-existing")
    assert (run.status, "--force" in run.err) == (1, True)
    command(*line, "--export", "build", "--force")
    assert "Skipped 1" in command(*line, "--export", "build", "--skip-existing").err


def test_the_tiles_that_changed_are_named(command, save):
    art = shown(art_levels("gbc", 0), 5)
    assert "changed" not in command("tiles", save("art.png", art), "-o", "1.png", "--target", "gbc").err
    art[8, 16:21] = np.arange(5)[:, None] * 8
    run = command("tiles", save("art.png", art), "-o", "2.png", "--target", "gbc")
    assert (run.status, run.err.splitlines()[0]) == (
        0,
        "art.png does not fit exactly: 1 tile changed, at pixels 16,8.",
    )


def test_a_size_that_is_no_multiple_of_the_tile_gets_the_options_that_fix_it(command):
    run = command("tiles", "photos/b.png", "-o", "out.png")
    assert run.status == 1
    assert (
        command(
            "tiles", "photos/b.png", "-o", "out.png", *run.err.strip(".\n").split("as with ")[1].split()
        ).status
        == 0
    )


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--target gbc -k 16", "--colors must be at most 4 for gbc"),
        ("--target snes --max-tiles 1025", "--max-tiles must be at most 1024"),
        ("--tile big", "such as 8x8"),
        ("--bits 5,6", "--bits must be"),
        ("--backdrop pink", "--backdrop must be"),
        ("--export build", "needs --target"),
    ],
)
def test_wrong_usage_is_refused(refused, arguments, complaint):
    refused(f"tiles photos -o out {arguments}", complaint)
