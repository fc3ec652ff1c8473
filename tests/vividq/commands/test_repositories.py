"""``shrink`` as a check, in a hook, and on a site's whole folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.files import GRAINY, PHOTO
from tests.reference import ROOT
from vividq.api.shrinking import original
from vividq.batch import runner, workers

FAST = "-q", 60, "--effort", "fast"
LONG = "site/guides/" + "a-very-long-name-" * 8 + ".png"


@pytest.fixture
def site(save):
    for name in ("site/logo.png", "site/vendor/lib/logo.png", "site/maps/rock_normal.png", LONG):
        save(name, GRAINY, compress_level=0)
    save("site/photo.jpg", PHOTO)
    Path("site/icon.svg").write_text("<svg/>")
    return lambda: {path: path.read_bytes() for path in Path("site").rglob("*.*")}


@pytest.mark.parametrize(
    "options", [FAST, ["--lossless"], ["--max-bytes", 3000], ["-q", 99], [*FAST, "-k", 8, "--strip"]]
)
def test_check_writes_nothing_and_passes_after_in_place(command, site, options):
    before = site()
    run = command("shrink", "site", "-r", "--check", *options)
    assert (run.status, site()) == (1, before)
    assert [line.split()[0] for line in run.out.splitlines()[1:]] == [
        LONG[5:],
        "logo.png",
        "maps/rock_normal.png",
        "vendor/lib/logo.png",
    ]
    assert command("shrink", "site", "-r", "--in-place", *options).status == 0
    run = command("shrink", "site", "-r", "--check", *options)
    assert (run.status, run.out) == (0, "")


def test_files_that_were_shrunk_before_are_counted_and_not_decoded(command, site, monkeypatch):
    command("shrink", "site", "-r", "--in-place", *FAST)
    monkeypatch.setattr(original, "decode_clip", None)
    run = command("shrink", "site", "-r", "--in-place", *FAST)
    assert (run.status, run.out) == (0, "5 files left as they were.\n")
    assert run.err.splitlines() == [
        "site/photo.jpg: left alone: only a PNG, GIF or WebP can be shrunk in place.",
        "Saved 0 of 5 pictures in place.",
    ]
    assert site()


@pytest.mark.parametrize("mode", ["--in-place", "--check"])
def test_other_files_that_a_hook_passes_are_left_alone_but_a_broken_png_fails(command, site, mode):
    before = site()
    assert (command("shrink", "site/icon.svg", "site/photo.jpg", mode).status, site()) == (0, before)
    Path("site/bad.png").write_text("version 1")
    run = command("shrink", "site/bad.png", "site/icon.svg", mode, "--quiet")
    assert (run.status, run.out, len(run.err.splitlines())) == (1, "", 1)


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize(
    ("globs", "left"),
    [
        (["vendor", "guides/*"], ["logo.png", "maps/rock_normal.png"]),
        (["vendor/**", "*_normal.png", "./guides/"], ["logo.png"]),
        (["**/logo.png", "guides"], ["maps/rock_normal.png"]),
        (["/logo.png", "maps", "guides"], ["vendor/lib/logo.png"]),
        (["*"], []),
    ],
)
def test_exclude_matches_the_path_below_the_folder(command, globs, left):
    excluded = [f"--exclude={glob}" for glob in (*globs, "*.jpg")]
    for job in (["shrink", "--check", *FAST], ["quantize", "-k", 2, "-o", "out"]):
        report = json.loads(command(*job, "site", "-r", "--json", *excluded).out)
        assert [entry["input"] for entry in report["images"]] == [f"site/{name}" for name in left]


@pytest.mark.usefixtures("site")
def test_exclude_applies_to_named_files_too(command):
    assert command("shrink", "site/vendor/lib/logo.png", "--check", "--exclude", "vendor").status == 0


@pytest.mark.parametrize("job", ["shrink", "quantize", "remap -p bw", "solve --effort fast"])
@pytest.mark.usefixtures("photos")
def test_quiet_prints_nothing(command, job):
    run = command(*job.split(), "photos/b.png", "-o", "out", "--quiet")
    assert (run.status, run.out, run.err, Path("out/b.png").exists()) == (0, "", "", True)


@pytest.mark.usefixtures("site")
def test_a_long_batch_moves_to_processes_by_itself(command, monkeypatch):
    used = []
    monkeypatch.setattr(runner, "TRIAL_SECONDS", 0)
    monkeypatch.setattr(runner, "MIN_SECONDS_LEFT", 0)
    monkeypatch.setattr(runner, "MIN_TASK_SECONDS", 0)
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    monkeypatch.setattr(
        workers, "in_processes", lambda do, tasks, count: used.append(count) or map(do, tasks)
    )
    for memory, out in ((10**11, "a"), (9 * 10**8, "b"), (10**8, "c")):
        monkeypatch.setattr(workers, "_memory_bytes", lambda memory=memory: memory)
        assert "Saved 5 of 5" in command("quantize", "site", "-r", "-k", 2, "-o", out).err
    assert used == [3, 2]


@pytest.mark.skipif(not shutil.which("git") or not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_hook_under_pre_commit(site, tmp_path):
    pytest.importorskip("pre_commit")
    ours = "GIT_", "PYTHONPATH", "VIVIDQ_"
    variables = {name: value for name, value in os.environ.items() if not name.startswith(ours)}

    def run(*arguments):
        home = {"PRE_COMMIT_HOME": str(tmp_path / ".cache")}
        return subprocess.run(arguments, env=variables | home, capture_output=True, text=True, check=False)

    revision = run("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
    hook = {"id": "vividq-shrink", "args": ["-q", "60", "--exclude", "*_normal.png"]}
    config = {"repos": [{"repo": ROOT.resolve().as_uri(), "rev": revision, "hooks": [hook]}]}
    Path(".pre-commit-config.yaml").write_text(json.dumps(config))
    run("git", "init")
    run("git", "add", "site", ".pre-commit-config.yaml")
    before, first = site(), run(sys.executable, "-m", "pre_commit", "run")
    assert "files were modified by this hook" in first.stdout, first.stdout
    changed = {path.name for path, content in site().items() if len(content) < len(before[path])}
    assert changed == {"logo.png", Path(LONG).name}
    run("git", "add", "site")
    assert run(sys.executable, "-m", "pre_commit", "run").returncode == 0
