"""``elbow``, ``-k auto``, ``bands`` and ``vq``."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vividq
from tests import reference
from tests.vividq.api.test_elbow import clouds


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(clouds(5)).save("five $[b].png")
    Image.fromarray(reference.picture(0, 30)).save("smooth.png")


def test_elbow_prints_each_error_and_draws_the_sheet(command):
    run = command("elbow", "five $[b].png", "--range", "3-8", "-o", "plot.png")
    *rows, verdict = run.out.splitlines()[1:]
    expected = vividq.elbow("five $[b].png", range(3, 9))
    assert [int(row.split()[1].replace(",", "")) for row in rows] == expected.errors
    assert verdict == "The elbow is at K = 5."
    assert vividq.load("plot.png").shape[1] > 1000


def test_elbow_says_when_there_is_none(command):
    assert "no clear elbow" in command("elbow", "smooth.png").out
    assert json.loads(command("elbow", "smooth.png", "--json").out)["elbow"] is None


def test_k_auto_takes_the_elbow(command):
    assert command("quantize", "five $[b].png", "-k", "auto", "-o", "q.png").status == 0
    assert reference.count_colors(vividq.load("q.png")) == 5
    assert len(command("palette", "five $[b].png", "-k", "auto").out.splitlines()) == 5
    assert command("bands", "five $[b].png", "-k", "auto", "-o", "b.png").status == 0
    assert np.array_equal(vividq.load("b.png"), vividq.bands("five $[b].png", 5))


def test_k_auto_leaves_room_for_fixed_colors_and_works_for_gif(command):
    fixed = ",".join(f"#0{n}0000" for n in range(7))
    assert command("quantize", "five $[b].png", "-k", "auto", "--fixed", fixed, "-o", "q.gif").status == 0
    assert reference.count_colors(vividq.load("q.gif")) >= 5


def test_bands_writes_the_rearranged_pixels(command):
    assert (
        command("bands", "smooth.png", "-k", 4, "--layout", "pie", "--space", "lab", "-o", "b.png").status
        == 0
    )
    assert np.array_equal(vividq.load("b.png"), vividq.bands("smooth.png", 4, layout="pie", space="lab"))


def test_vq_reports_the_files_true_size_and_error(command):
    facts = json.loads(
        command("vq", "encode", "smooth.png", "-k", 9, "--block", "4x3", "-o", "a.vq", "--json").out
    )
    assert command("vq", "decode", "a.vq", "-o", "a.png").status == 0
    mse = reference.score(vividq.load("smooth.png"), vividq.load("a.png"), reference.MSE)
    assert facts["bits_per_pixel"] == 8 * Path("a.vq").stat().st_size / 900
    assert facts["psnr"] == pytest.approx(10 * np.log10(255**2 / mse))


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("vq decode smooth.png -o a.png", 1, "not a .vq file"),
        ("vq encode smooth.png --block 5x1 -o a.vq", 2, "1x1 to 4x4"),
        ("vq encode smooth.png -o a.png", 2, ".vq file"),
        ("bands smooth.png -o smooth.png --force", 2, "same file"),
        ("bands smooth.png -o a.png -k many", 2, "auto"),
        ("bands missing.png -o a.png", 2, "missing.png"),
        ("elbow smooth.png --range 9-2", 2, "2-20"),
        ("elbow text.png", 1, "text.png"),
        ("elbow smooth.png -o text.png", 1, "--force"),
    ],
)
def test_a_mistake_gets_one_sentence_and_changes_nothing(command, arguments, status, words):
    Path("text.png").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = command(*arguments.split())
    assert (run.status, run.err.count("\n")) == (status, 1)
    assert words in run.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
