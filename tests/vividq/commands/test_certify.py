import functools
import json
import signal
from functools import partial
from pathlib import Path

import pytest

import vividq

pytestmark = pytest.mark.usefixtures("photos")


@pytest.fixture
def solve(command):
    return partial(command, "solve", "photos", "--effort", "fast", "-k", 6)


def report():
    return json.loads(Path("results/report.json").read_text())


def test_each_picture_gets_a_bound_in_the_report_and_a_sentence(solve):
    run = solve("--certify", "--gap", 0.02)
    assert (run.status, report()["settings"]["gap"], len(report()["images"])) == (0, 0.02, 2)
    for entry in report()["images"]:
        assert 0.98 * entry["score"] <= entry["lower_bound"] < entry["score"]
        sentence = vividq.Certificate(entry["lower_bound"], entry["score"], "gap", 0)
        assert f"{Path(entry['input']).name}: {sentence}\n" in run.out


def test_without_the_flag_there_is_no_bound(solve):
    assert "nothing can" not in solve().out
    assert "lower_bound" not in report()["images"][0]


def test_the_bound_gets_the_commands_result_and_a_time_limit_of_its_own(solve, monkeypatch):
    calls = []

    @functools.wraps(vividq.certify)
    def spy(_image, **settings):
        calls.append(settings)
        return vividq.Certificate(1.0, settings["result"].score.total, "time_limit", 30.0)

    monkeypatch.setattr(vividq, "certify", spy)
    run = solve("--certify", "--time-limit", 30, "--weights", "1,2,3", "--json")
    assert json.loads(run.out) == report()
    for call, entry in zip(calls, report()["images"], strict=True):
        assert [call[name] for name in ("colors", "weights", "gap", "time_limit")] == [
            6,
            (1, 2, 3),
            0.0025,
            30,
        ]
        assert sorted(call["result"].palette.tolist()) == sorted(entry["palette"])
        assert (entry["bound_stop_reason"], entry["bound_seconds"]) == ("time_limit", 30)


@pytest.mark.parametrize("function", ["solve", "certify"])
def test_ctrl_c_keeps_a_valid_bound(solve, monkeypatch, function):
    real = getattr(vividq, function)

    @functools.wraps(real)
    def interrupted(image, on_progress, **settings):
        def press(progress):
            signal.raise_signal(signal.SIGINT)
            on_progress(progress)

        return real(image, on_progress=press, **settings)

    monkeypatch.setattr(vividq, function, interrupted)
    run = solve("--certify")
    (entry,) = report()["images"]
    assert (run.status, entry["bound_stop_reason"]) == (130, "interrupted")
    assert 0 < entry["lower_bound"] < entry["score"]
    assert "the bound was interrupted" in run.out


@pytest.mark.parametrize(
    "arguments", ["--gap 0.1", "--certify --gap 1", "--certify --gap -1", "--certify --gap nan"]
)
def test_a_wrong_gap_is_one_line(solve, arguments):
    run = solve(*arguments.split())
    (line,) = run.err.splitlines()
    assert run.status == 2
    assert "--gap" in line
    assert not Path("results").exists()
