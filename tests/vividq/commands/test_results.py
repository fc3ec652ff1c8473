"""What ``solve`` may replace, and what a resumed run keeps."""

import json
import shutil
import signal
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vividq

pytestmark = pytest.mark.usefixtures("photos")


@pytest.fixture
def solve(command):
    return partial(command, "solve", "--effort", "fast")


def report():
    return json.loads(Path("results/report.json").read_text())


def retouch(path):
    with Image.open(path) as image:
        image.putpixel((0, 0), image.getpixel((300, 300)) if image.mode == "P" else (1, 2, 3))
        image.save(path)


def annotate(path):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | {"note": "mine"}, indent=2) + "\n")


def append(path):
    Path(path).write_bytes(Path(path).read_bytes() + b"\n")


def press_ctrl_c(monkeypatch):
    real = vividq.solve

    @wraps(real)
    def interrupted(image, on_progress, **settings):
        monkeypatch.setattr(vividq, "solve", real)
        signal.raise_signal(signal.SIGINT)
        return real(image, on_progress=on_progress, **settings)

    monkeypatch.setattr(vividq, "solve", interrupted)


@pytest.mark.parametrize("name", ["a.png", "plots/a.png", "report.json"])
def test_someone_elses_file_is_replaced_only_by_force(solve, refused, name):
    Path("photos/best/plots").mkdir(parents=True)
    shutil.copy("photos/b.png", f"photos/best/{name}")
    refused("solve photos -r -o photos/best --plot", name)
    refused("solve photos -r -o photos/best --plot --skip-existing", name)
    assert solve("photos/a.jpg", "-o", "photos/best", "--force").status == 0


@pytest.mark.parametrize(
    ("change", "name"),
    [(retouch, "a.png"), (append, "a.png"), (retouch, "plots/a.png"), (annotate, "report.json")],
)
def test_a_result_that_was_changed_is_someone_elses(solve, refused, change, name):
    solve("photos/a.jpg", *["--plot"] * ("plots" in name))
    change(f"results/{name}")
    refused("solve photos/a.jpg --plot", name)


def test_a_folder_takes_run_after_run_under_any_name(solve):
    for picture in ("a.jpg", "b.png", "a.jpg"):
        assert solve(f"photos/{picture}").status == 0
    assert [entry["output"] for entry in report()["earlier"]] == ["results/b.png"]
    Path("results").rename("moved")
    Path("moved/report.json").unlink()
    assert solve("photos", "-o", "moved", "--seed", 1).status == 0


def test_a_run_in_which_all_fails_keeps_the_earlier_entries(solve):
    solve("photos")
    before = report()
    Path("broken.png").touch()
    assert solve("broken.png", "--seed", 5).status == 1
    assert (report()["images"], report()["settings"]) == (before["images"], before["settings"])
    assert report()["failures"][0]["input"] == "broken.png"


def test_a_missing_sheet_is_drawn_for_the_kept_picture(solve):
    solve("photos/a.jpg", "--effort", "normal")
    best = Path("results/a.png").read_bytes()
    assert solve("photos/a.jpg", "--plot", "--skip-existing").status == 0
    assert Path("results/a.png").read_bytes() == best
    assert Path("results/plots/a.png").exists()


def test_what_ctrl_c_cut_short_is_redone_also_without_its_report(solve, monkeypatch):
    press_ctrl_c(monkeypatch)
    assert solve("photos/a.jpg").status == 130
    cut_short = report()["mean_score"]
    Path("results/report.json").unlink()
    solve("photos/a.jpg", "--skip-existing")
    assert report()["images"][0]["stop_reason"] == "finished"
    assert report()["mean_score"] < cut_short


def test_a_second_try_that_is_worse_is_dropped(solve, monkeypatch):
    solve("photos/a.jpg", "--time-limit", 1e-6)
    first, real = Path("results/a.png").read_bytes(), vividq.solve
    tries = []

    @wraps(real)
    def poor(image, **settings):
        tries.append(settings["time_limit"])
        return replace(real(image, **settings), score=vividq.Score(1e9, 0, 0, 0))

    monkeypatch.setattr(vividq, "solve", poor)
    solve("photos/a.jpg", "--time-limit", 1e-6, "--skip-existing")
    solve("photos/a.jpg", "--skip-existing")
    assert (tries, Path("results/a.png").read_bytes()) == ([None], first)


def test_proofs_are_made_for_kept_pictures_and_outlive_other_runs(solve):
    solve("photos/a.jpg", "-k", 2)
    solve("photos/a.jpg", "-k", 2, "--skip-existing", "--certify", "--gap", 0.5)
    bound = report()["images"][0]["lower_bound"]
    solve("photos/b.png", "-k", 2)
    solve("photos", "-k", 2, "--skip-existing")
    assert [entry.get("lower_bound") for entry in report()["images"]] == [bound, None]
    solve("photos/a.jpg", "-k", 2, "--skip-existing", "--weights", "1,0,0")
    assert "lower_bound" not in report()["images"][0]


def test_another_pictures_result_is_neither_accepted_nor_replaced(solve, save):
    solve("photos/a.jpg")
    before = Path("results/a.png").read_bytes()
    run = solve(save("other/a.png", np.full((4, 4, 3), 99)), "--skip-existing")
    assert (run.status, Path("results/a.png").read_bytes()) == (1, before)
    assert "another picture" in run.err


def test_a_sheet_of_another_result_is_drawn_again(solve):
    solve("photos/a.jpg", "--plot")
    first = Path("results/plots/a.png").read_bytes()
    solve("photos/a.jpg", "--plot", "--skip-existing")
    assert Path("results/plots/a.png").read_bytes() == first
    solve("photos/a.jpg", "--weights", "1,0,0")
    solve("photos/a.jpg", "--plot", "--skip-existing")
    assert Path("results/plots/a.png").read_bytes() != first


def test_earlier_entries_of_one_name_stay_apart(solve, save):
    for name in ("in/a.png", "in/results/a.png", "in/gone/a.png"):
        save(name, [[len(name)]])
    solve("in", "-r", "-k", 2)
    Path("results/gone/a.png").unlink()
    solve("photos/b.png")
    assert [entry["input"] for entry in report()["earlier"]] == ["in/a.png", "in/results/a.png"]
