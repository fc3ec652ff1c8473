"""What users stored opens whole. tests/formats/ holds files of each format's version 1."""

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


def test_a_results_folder_is_resumed():
    (before,), picture = (
        json.loads(Path("results/report.json").read_text())["images"],
        Path("results/lake.png").read_bytes(),
    )
    assert main(["solve", "lake.jpg", "--skip-existing"]) == 0
    (after,) = json.loads(Path("results/report.json").read_text())["images"]
    assert after["score"] == pytest.approx(before["score"])
    assert Path("results/lake.png").read_bytes() == picture
