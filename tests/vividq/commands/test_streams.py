import os
import subprocess
import sys
from pathlib import Path

import pytest

import vividq

pytestmark = [
    pytest.mark.usefixtures("photos"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs sh"),
]


def shell(line, **variables):
    variables = (
        os.environ | {"PYTHONPATH": str(Path(__file__).parents[3]), "PYTHON": sys.executable} | variables
    )
    line = f'"$PYTHON" -m vividq {line}'
    return subprocess.run(line, shell=True, env=variables, capture_output=True, check=False)


@pytest.mark.parametrize("redirection", ["--json >/dev/full", ">/dev/full", "--json >&-"])
def test_an_output_that_fails_is_one_sentence(redirection):
    run = shell(f"score photos/a.jpg photos/b.png {redirection}")
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert line.startswith(b"Error: Cannot write to standard output")


def test_help_needs_no_encoding_and_no_other_stream():
    run = shell("solve --help <&- 2>&-", PYTHONIOENCODING="cp1251")
    assert (run.returncode, b"--time-limit" in run.stdout) == (0, True)


@pytest.mark.parametrize("arguments", ["quantize photos/a.jpg -o a.png", "elbow photos/a.jpg"])
def test_running_out_of_memory_is_said(command, monkeypatch, arguments):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("vividq.objective.backends.numba_backend.NumbaBackend.histogram", fail)
    run = command(*arguments.split())
    assert (run.status, "not enough memory" in run.err) == (1, True)


def test_no_error_poses_as_ctrl_c(command, monkeypatch):
    def fail(*_, **__):
        raise EOFError

    monkeypatch.setattr(vividq, "score", fail)
    with pytest.raises(EOFError):
        command("score", "photos/a.jpg", "photos/b.png")


def test_a_cut_short_encoding_says_so(command):
    assert (
        "cut the search short"
        in command(*["vq", "encode", "photos/a.jpg", "-k", "2", "-o", "a.vq", "--time-limit", "1e-6"]).err
    )
