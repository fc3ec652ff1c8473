import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import vividq
from vividq.batch import workers
from vividq.batch.jobs import Task
from vividq.io_utils import inputs

ROOT = Path(__file__).parents[3]
COMMANDS = {
    "solve": ["solve", "--effort", "fast"],
    "quantize": ["quantize", "--effort", "fast", "-k", "5"],
    "shared": ["quantize", "--effort", "fast", "-k", "5", "--shared"],
    "remap": ["remap", "--palette", "photos/b.png"],
}
every_command = pytest.mark.parametrize("arguments", COMMANDS.values(), ids=COMMANDS)
pytestmark = pytest.mark.usefixtures("photos")


@pytest.fixture
def album(save):
    random = np.random.default_rng(3)
    for number in range(60):
        save(f"album/{number}.png", random.integers(256, size=(24, 24, 3)))


def pictures(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != "report.json")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def wait_for_outputs(folder, count):
    deadline = time.monotonic() + 100
    while len(list(Path(folder).glob("*.png"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.002)


def start(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "vividq", *arguments],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


@every_command
def test_the_output_mirrors_the_input_and_is_never_taken_for_it(command, arguments):
    for name in ("a.png", "x/a.jpg", "x/y/z.JPG", ".hidden/a.jpg", "x/._a.jpg"):
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("photos/a.jpg", Path("photos", name))
    Path("photos/x/loop").symlink_to("..")
    for _ in range(2):
        assert command(*arguments, "photos", "-r", "-o", "photos/out", "--skip-existing").status == 0
        assert sorted(pictures("photos/out")) == ["a.jpg.png", "a.png.png", "b.png", "x/a.png", "x/y/z.png"]


@pytest.mark.parametrize("name", ["quantize", "remap"])
def test_an_existing_file_is_replaced_only_by_force(command, name):
    Path("out").mkdir()
    Path("out/a.png").write_bytes(b"precious")
    run = command(*COMMANDS[name], "photos", "-o", "out")
    first = pictures("out")
    assert (run.status, first["a.png"], len(first)) == (1, b"precious", 2)
    assert "--force" in run.err
    assert command(*COMMANDS[name], "photos", "-o", "out", "--force").status == 0
    assert pictures("out")["a.png"] != b"precious"
    assert pictures("out")["b.png"] == first["b.png"]


@every_command
def test_a_resumed_run_does_only_what_is_missing_and_ends_the_same(command, arguments):
    first = json.loads(command(*arguments, "photos", "-o", "out", "--json").out)
    whole, kept = pictures("out"), Path("out/a.png").stat()
    Path("out/b.png").unlink()
    second = json.loads(command(*arguments, "photos", "-o", "out", "--json", "--skip-existing").out)
    assert (pictures("out"), second["skipped"]) == (whole, ["photos/a.jpg"])
    assert Path("out/a.png").stat().st_mtime_ns == kept.st_mtime_ns
    if arguments[0] == "solve":
        assert second["mean_score"] == pytest.approx(first["mean_score"])


def test_solve_does_not_take_another_runs_picture_for_its_own(command):
    command(*COMMANDS["solve"], "photos/a.jpg", "-k", 5)
    run = command(*COMMANDS["solve"], "photos/a.jpg", "--skip-existing")
    assert run.status == 1
    assert "of 37 colours" in run.err


def test_a_sheet_and_a_picture_never_share_a_path(refused, save):
    save("photos/plots/a.png", [[0]])
    refused("solve photos -r --plot", "both be written")


def test_a_file_over_the_limit_is_refused(command, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_FILE_BYTES", 10)
    assert "over the limit" in command("quantize", "photos/a.jpg", "-o", "out").err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
def test_a_process_killed_while_writing_leaves_nothing():
    script = (
        "import os, pathlib, sys; from vividq.io_utils.files import write_atomically;"
        "os.fsync = lambda _: os.kill(os.getpid(), 9); write_atomically(pathlib.Path(sys.argv[1]), b'new')"
    )
    run = subprocess.run([sys.executable, "-c", script, Path("new.png").resolve()], cwd=ROOT, check=False)
    assert run.returncode == -9
    assert list(Path().iterdir()) == [Path("photos")]


def test_ctrl_c_keeps_no_picture_that_it_cut_short(command, monkeypatch):
    real_quantize = vividq.quantize

    def press_on_the_second(*arguments, **settings):
        if Path("out/a.png").exists():
            signal.raise_signal(signal.SIGINT)
        return real_quantize(*arguments, **settings)

    monkeypatch.setattr(vividq, "quantize", press_on_the_second)
    run = command("quantize", "photos", "-o", "out", "--json")
    assert (run.status, list(pictures("out")), json.loads(run.out)["interrupted"]) == (130, ["a.png"], True)


@every_command
def test_processes_give_what_one_does(command, arguments, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    Path("photos/0.png").touch()
    assert command(*arguments, "photos", "-o", "serial").status == 1
    run = command(*arguments, "photos", "-o", "spread", "--jobs", 2, "--json")
    assert (run.status, pictures("spread")) == (1, pictures("serial"))
    assert [entry["input"] for entry in json.loads(run.out)["images"]] == ["photos/a.jpg", "photos/b.png"]


@pytest.mark.usefixtures("album", "command")
@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
def test_ctrl_c_ends_all_processes_quietly():
    with start("solve", "album", "--effort", "normal", "-o", "out", "--jobs", "2") as process:
        wait_for_outputs("out", 3)
        os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert err.startswith("Interrupted. Saved")
    assert len(err.splitlines()) == 1
    assert json.loads(Path("out/report.json").read_text())["interrupted"]


@pytest.mark.usefixtures("album")
def test_a_cluster_that_loses_a_worker_gives_what_one_process_does(command, monkeypatch, tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    here, left_when_killed = Path.cwd(), []
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))  # The workers cannot see the relative paths.
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        monkeypatch.chdir(here)
        victim = min(client.run(os.getpid).values())

        def kill_a_worker():
            wait_for_outputs("spread", 5)
            os.kill(victim, signal.SIGKILL)
            left_when_killed.append(60 - len(pictures("spread")))

        killer = threading.Thread(target=kill_a_worker)
        killer.start()
        run = command(
            *COMMANDS["quantize"], "album", "-o", "spread", "--scheduler", cluster.scheduler_address
        )
        killer.join()
    command(*COMMANDS["quantize"], "album", "-o", "serial")
    assert run.status == 0
    assert left_when_killed[0] > 0
    assert len(pictures("spread")) == 60
    assert pictures("spread") == pictures("serial")


@pytest.mark.usefixtures("album")
def test_a_killed_process_ends_the_run_with_an_account_of_every_picture(command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def kill_a_worker():
        wait_for_outputs("out", 5)
        next(child for child in multiprocessing.active_children() if "Loky" in child.name).terminate()

    killer = threading.Thread(target=kill_a_worker)
    killer.start()
    run = command(*COMMANDS["solve"], "album", "-o", "out", "--jobs", 2, "--json")
    killer.join()
    report = json.loads(run.out)
    assert (run.status, len(report["images"])) == (1, len(pictures("out")))
    assert len(report["images"]) + len(report["failures"]) == 60
    assert "a worker process was killed" in run.err


def test_the_missing_extra_is_named(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    run = command("quantize", "photos", "-o", "out", "--scheduler", "unused")
    assert run.status == 2
    assert "pip install distributed" in run.err


@pytest.mark.usefixtures("album", "command")
def test_workers_end_with_a_command_that_is_killed():
    with start("solve", "album", "--effort", "normal", "-o", "out", "--jobs", "2") as process:
        wait_for_outputs("out", 1)
        process.kill()
        process.communicate(timeout=30)  # Each worker holds the pipes open for as long as it lives.
    assert len(pictures("out")) < 60


def test_only_the_picture_that_kills_workers_fails_and_their_absence_is_said(monkeypatch, caplog):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(workers, "_TASKS_PER_THREAD", 3)

    def do(task):
        time.sleep(0.2)
        return (task.number, "done") if task.number else os._exit(1)

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        pytest.importorskip("dask").config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **local) as cluster,
    ):
        monkeypatch.setattr(workers, "_POLL_SECONDS", 0.01)
        tasks = (Task(number, f"{number}.png", "", b"") for number in range(3))
        outcomes = dict(workers.on_cluster(do, tasks, cluster.scheduler_address))
    assert [outcomes[1], outcomes[2]] == ["done", "done"]
    assert outcomes[0].startswith("Cannot reduce 0.png")
    assert "Waiting for a worker" in caplog.text


def test_a_file_system_without_inodes_is_no_obstacle(command, refused, monkeypatch):
    real = Path.stat
    monkeypatch.setattr(
        Path, "stat", lambda *a, **k: os.stat_result((real(*a, **k)[0], 0, *real(*a, **k)[2:]))
    )
    assert command("quantize", "photos", "-o", "out").status == 0
    refused("quantize photos -o out/../photos", "holds the input")


def test_what_a_worker_has_to_say_is_passed_on(command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    run = command("quantize", "photos", "-k", "auto", "-o", "out", "--jobs", 2)
    assert len([line for line in run.err.splitlines() if line.startswith("photos/") and "K =" in line]) == 2


@pytest.mark.usefixtures("album", "command")
@pytest.mark.skipif(sys.platform != "linux", reason="it finds the workers in /proc")
@pytest.mark.parametrize("delay", [0.03, 0.15])
def test_ctrl_c_while_workers_start_ends_them_quietly(delay):
    def has_worker():
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (
                    os.getpgid(int(folder.name)) == process.pid
                    and b"LokyProcess" in (folder / "cmdline").read_bytes()
                ):
                    return True
        return False

    with start("solve", "album", "-o", "out", "--jobs", "2") as process:
        while process.poll() is None and not has_worker():
            time.sleep(0.002)
        time.sleep(delay)
        os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert (process.returncode, len(err.splitlines())) == (130, 1), err
