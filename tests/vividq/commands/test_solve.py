import json
import re
import signal
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vividq
from vividq.batch import jobs, solving
from vividq.objective.kernels.library import ON_COMPILE

pytestmark = pytest.mark.usefixtures("photos")


@pytest.fixture
def solve(command):
    return partial(command, "solve", "--effort", "fast")


def report():
    return json.loads(Path("results/report.json").read_text())


def written():
    return sorted(path.name for path in Path("results").iterdir())


def test_the_report_describes_the_written_pictures_as_the_grader_sees_them(solve):
    run = solve("--images", "photos", "--json")
    assert run.status == 0
    assert written() == ["a.png", "b.png", "report.json"]
    assert json.loads(run.out) == report()
    assert report()["format_version"] == 1
    assert report()["mean_score"] == pytest.approx(np.mean([entry["score"] for entry in report()["images"]]))
    assert [entry["input"] for entry in report()["images"]] == ["photos/a.jpg", "photos/b.png"]
    for entry in report()["images"]:
        with Image.open(entry["input"]) as original, Image.open(entry["output"]) as result:
            assert result.mode == "P"
            before, after = (
                np.array(original.convert("RGB").resize((512, 512))),
                np.array(result.convert("RGB"), int),
            )
            used = sorted(list(color) for _, color in result.convert("RGB").getcolors())
        costs = np.linalg.norm(np.minimum(after, 255 - after), axis=2)
        terms = [np.mean((before - after) ** 2), costs.max(), costs.mean()]
        assert [entry["mse"], entry["max_color_cost"], entry["mean_color_cost"]] == pytest.approx(terms)
        assert entry["score"] == pytest.approx(np.dot([2, 21, 42], terms))
        assert len(used) == 37
        assert used == sorted(entry["palette"])
        assert entry["stop_reason"] == "finished"


def test_the_table_has_each_score_and_their_mean_with_points(solve):
    out = solve("photos").out
    assert "Points" in out
    for entry in report()["images"]:
        terms = " +".join(
            f"{entry[key]:.2f}" for key in ("score", "mse", "max_color_cost", "mean_color_cost")
        )
        assert re.search(f"{Path(entry['input']).name} +{terms}", out)
    assert re.search(f"Mean +{report()['mean_score']:.2f}", out)


def test_settings_reach_the_solver_and_the_report(solve):
    run = solve(
        "photos/a.jpg", "-k", 5, "--weights", "1,0,0.5", "--seed", 3, "--backend", "numpy", "--threads", 1
    )
    (entry,) = report()["images"]
    assert (len(entry["palette"]), entry["backend"], report()["settings"]["seed"]) == (5, "numpy", 3)
    assert entry["score"] == pytest.approx(entry["mse"] + 0.5 * entry["mean_color_cost"])
    assert "Points" not in run.out


def test_a_rerun_into_a_subfolder_gives_the_same_bytes(solve, photos):
    runs = []
    for _ in range(2):
        assert solve("photos", "--out", "photos/results").status == 0
        runs.append({path.name: path.read_bytes() for path in photos.glob("results/*.png")})
    assert sorted(runs[0]) == ["a.png", "b.png"]
    assert runs[0] == runs[1]


def test_images_may_be_repeated_and_share_a_stem(solve, photos):
    (photos / "b.png").rename(photos / "a.png")
    assert solve("--images", "photos/a.jpg", "--images", "photos/a.png").status == 0
    assert written() == ["a.jpg.png", "a.png.png", "report.json"]


def test_transparency_is_flattened_over_white(solve):
    Image.new("RGBA", (8, 8), (255, 0, 0, 0)).save("photos/clear.png")
    solve("photos/clear.png")
    colors = vividq.load("results/clear.png")
    assert np.median(colors, axis=(0, 1)).tolist() == [255, 255, 255]


def test_a_broken_file_is_named_and_the_rest_are_done(solve):
    Path("photos/0.png").write_text("no picture")
    run = solve("photos")
    assert run.status == 1
    assert "Cannot read photos/0.png" in run.err
    assert written() == ["a.png", "b.png", "report.json"]
    assert [failure["input"] for failure in report()["failures"]] == ["photos/0.png"]


def test_a_run_with_nothing_solved_has_no_mean(solve):
    Path("photos/0.png").touch()
    run = solve("photos/0.png")
    assert (run.status, run.out, report()["mean_score"]) == (1, "", None)


def test_an_output_that_cannot_be_written_fails_alone(solve):
    Path("results/a.png").mkdir(parents=True)
    run = solve("photos", "--force")
    assert run.status == 1
    assert "Cannot write results/a.png" in run.err
    assert [entry["output"] for entry in report()["images"]] == ["results/b.png"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--images missing", "no file or folder missing"),
        ("--images valid_data", "python data/download.py"),
        ("--images .", "holds no pictures"),
        ("photos --out photos", "holds the input"),
        ("photos --out photos/a.jpg", "Cannot create the folder"),
        ("photos --time-limit 0", "--time-limit"),
        ("photos --time-limit -1", "--time-limit"),
        ("photos --time-limit nan", "--time-limit"),
        ("photos --time-limit inf", "--time-limit"),
        ("photos --weights 2,21", "--weights"),
        ("photos --weights 2,nan,42", "--weights"),
        ("photos --weights 2,-1,42", "--weights"),
        ("photos --weights 0,0,0", "--weights"),
        ("photos --weights a,b,c", "--weights"),
        ("photos --colors 4097", "--colors"),
        ("photos --seed -1", "--seed"),
        ("photos --threads 0", "--threads"),
        ("photos --effort heroic", "--effort"),
        ("photos --nonsense", "--nonsense"),
    ],
)
def test_wrong_usage_is_one_line_and_writes_nothing(solve, arguments, complaint):
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    run = solve(*arguments.split())
    (line,) = run.err.splitlines()
    assert (run.status, run.out) == (2, "")
    assert complaint in line
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


def test_compilation_is_announced_and_a_missing_back_end_explained(solve, monkeypatch):
    def open_backend(*_, **__):
        ON_COMPILE.get().pop()()
        raise vividq.BackendError("Install it.")

    monkeypatch.setattr("vividq.settings.open_backend", open_backend)
    run = solve("photos")
    assert run.status == 2
    assert re.fullmatch("Compiling .*\nError: Install it.\n", run.err)


def test_loading_counts_towards_the_time_limit(solve, monkeypatch):
    clock, limits, real_solve = [0], [], vividq.solve

    def slow_decode(name, _content):
        clock[0] += 20 if name.endswith("a.jpg") else 40
        return vividq.load(name)

    def spy(image, **settings):
        limits.append(settings["time_limit"])
        return real_solve(image, **settings)

    monkeypatch.setattr(jobs, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(solving, "decode", slow_decode)
    monkeypatch.setattr(vividq, "solve", spy)
    run = solve("photos", "--time-limit", 30, "--effort", "normal")
    assert limits == pytest.approx([10, 0], abs=0.01)
    assert report()["images"][1]["stop_reason"] == "time_limit"
    assert "b.png: the time limit" in run.err


def test_ctrl_c_saves_the_best_so_far_and_the_report(solve, monkeypatch):
    real_solve, handler = vividq.solve, signal.getsignal(signal.SIGINT)

    def interrupted_solve(image, on_progress, **settings):
        def press(progress):
            signal.raise_signal(signal.SIGINT)
            on_progress(progress)

        return real_solve(image, on_progress=press, **settings)

    monkeypatch.setattr(vividq, "solve", interrupted_solve)
    assert solve("photos", "--effort", "best").status == 130
    assert written() == ["a.png", "report.json"]
    assert report()["interrupted"]
    assert report()["images"][0]["stop_reason"] == "interrupted"
    assert len(Image.open("results/a.png").getcolors()) == 37
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids such names")
def test_a_file_name_stays_text_in_the_bar_the_table_and_the_plot(solve, photos, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "200")
    stem = "[red]色 $\\bad$ :cat:\x1b]0;title\x07"
    (photos / "a.jpg").rename(photos / f"{stem}.jpg")
    run = solve(photos / f"{stem}.jpg", "--plot")
    assert run.status == 0
    for stream in (run.out, run.err):
        assert r"[red]色 $\bad$ :cat:\x1b]0;title\x07.jpg" in stream
        assert "\x07" not in stream
    assert vividq.load(f"results/plots/{stem}.png").shape[1] > 1024


def test_an_early_end_is_explained_and_the_score_put_in_its_place(solve):
    run = solve("photos/a.jpg", "--time-limit", 30)
    assert re.search("8000 .* 9181", run.out)
    assert re.search("Stopped before the time limit, as --effort fast .* --certify", run.err)
    assert "Stopped before" not in solve("photos/a.jpg", "--time-limit", 1e-6).err
