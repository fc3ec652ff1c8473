import json
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("photos")

FLAG = [[[255, 0, 0]] * 2 + [[0, 159, 60]] * 5 + [[255, 255, 255]]]
LINES = ["#009f3c  62.50%  dominant", "#ff0000  25.00%", "#ffffff  12.50%"]


def test_colors_are_listed_with_their_shares_largest_first(command, save):
    assert command("palette", save("flag.png", FLAG)).out.splitlines() == LINES
    first = json.loads(command("palette", "flag.png", "--json").out)["colors"][0]
    assert first == {"hex": "#009f3c", "rgb": [0, 159, 60], "share": 0.625}


def test_the_dominant_color_is_marked_in_the_table_and_named_in_the_json(command, save):
    save("wall.png", [[[255] * 3] * 4 + [[120, 10, 20]] * 2 + [[170, 20, 30]] * 3 + [[220, 30, 40]] * 2])
    lines = command("palette", "wall.png").out.splitlines()
    assert lines[:2] == ["#ffffff  36.36%", "#aa141e  27.27%  dominant"]
    shown = json.loads(command("palette", "wall.png", "--json").out)
    assert shown["dominant"] == {"hex": "#aa141e", "rgb": [170, 20, 30]}


def test_a_terminal_gets_swatches(command, save, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "COLORTERM": "truecolor", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[48;2;0;159;60m " in command("palette", save("flag.png", FLAG)).out


def test_several_pictures_count_together_but_for_what_is_broken_or_transparent(command, save):
    save("set/1.png", np.array(FLAG)[:, :4])
    save("set/2.png", [[*([*color, 200] for color in FLAG[0][4:]), [1, 2, 3, 0], [4, 5, 6, 100]]])
    Path("set/3.png").touch()
    run = command("palette", "set")
    assert (run.status, run.out.splitlines()) == (1, LINES)
    assert "set/3.png" in run.err


def test_a_picture_with_nothing_to_see_is_an_error(command, save):
    run = command("palette", save("clear.png", np.zeros((2, 2, 4))))
    assert (run.status, run.out) == (1, "")
    assert "transparent" in run.err


@pytest.mark.parametrize("name", ["p.gpl", "p.hex", "p.json", "p.css", "p.png"])
def test_remap_reads_back_whatever_is_written(command, name):
    shown = json.loads(command("palette", "photos", "-k", 7, "--fixed", "#123", "-o", name, "--json").out)
    (entry,) = json.loads(command("remap", "photos/a.jpg", "-p", name, "-o", "out", "--json").out)["images"]
    assert entry["palette"] == [color["rgb"] for color in shown["colors"]]
    assert len(entry["palette"]) == 7
    assert [17, 34, 51] in entry["palette"]


def test_a_file_is_replaced_only_by_force(command):
    Path("mine.css").write_text("precious")
    assert command("palette", "photos", "-o", "mine.css").status == 1
    assert Path("mine.css").read_text() == "precious"
    assert command("palette", "photos", "-o", "mine.css", "--force").status == 0
    assert Path("mine.css").read_text().startswith(":root {\n  --color-1: #")


@pytest.mark.parametrize(
    ("arguments", "complaint"), [("-o p.pdf", "must end in"), ("-o photos/b.png --force", "same file")]
)
def test_wrong_usage_is_refused(refused, arguments, complaint):
    refused(f"palette photos {arguments}", complaint)
