"""What users stored opens whole. tests/formats/ holds files of each format's versions."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vividq
from vividq.commands import main


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "formats", tmp_path / "formats"))


@pytest.mark.parametrize("name", ["color.vq", "gray.vq"])
def test_a_vq_file_gives_its_pixels(name):
    assert np.array_equal(vividq.vq_decode(name), Image.open(f"{name}.png"))


def test_a_json_palette_gives_its_colors_in_order():
    assert main(["remap", "lake.jpg", "-p", "palette.json", "-o", "out.png"]) == 0
    colors = json.loads(Path("palette.json").read_text())["colors"]
    assert Image.open("out.png").getpalette() == [value for color in colors for value in color["rgb"]]


def test_an_unmarked_results_folder_opens_and_is_replaced_only_by_force(capsys):
    (before,) = json.loads(Path("results/report.json").read_text())["images"]
    assert main(["score", "lake.jpg", "results/lake.png", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["score"] == pytest.approx(before["score"])
    assert main(["solve", "tiles.png", "--effort", "fast"]) == 2
    assert main(["solve", "tiles.png", "--effort", "fast", "--force"]) == 0
    assert json.loads(Path("results/report.json").read_text())["earlier"] == [before]


def test_a_marked_results_folder_is_resumed_and_replaced():
    (before,) = json.loads(Path("marked/report.json").read_text())["images"]
    picture = Path("marked/tiles.png").read_bytes()
    assert main(["solve", "tiles.png", "-o", "marked", "--skip-existing"]) == 0
    (after,) = json.loads(Path("marked/report.json").read_text())["images"]
    assert after["score"] == pytest.approx(before["score"])
    assert Path("marked/tiles.png").read_bytes() == picture
    assert main(["solve", "tiles.png", "-o", "marked", "--effort", "fast"]) == 0


def test_the_third_releases_results_folder_is_resumed():
    picture = Path("third/results/lake.png").read_bytes()
    assert main(["solve", "lake.jpg", "-o", "third/results", "--skip-existing"]) == 0
    assert Path("third/results/lake.png").read_bytes() == picture


@pytest.mark.parametrize("folder", [".", "third"])
@pytest.mark.parametrize("kind", ["png", "gif", "webp"])
def test_a_file_with_an_earlier_mark_is_not_degraded_again(folder, kind):
    before = (path := Path(folder, f"shrunk.{kind}")).read_bytes()
    for options in ([], ["--strip"]):
        assert main(["shrink", str(path), "--in-place", "-q", "70", *options]) == 0
        assert path.read_bytes() == before
    assert "before" in vividq.shrink(path).note
