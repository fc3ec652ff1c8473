"""``vividq-pngquant``, beside pngquant itself on the same command lines wherever that is installed."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.files import GRAINY, PHOTO, chunk, saved, with_chunks
from tests.reference import ROOT
from vividq import commands

INPUTS = {
    "a.png": with_chunks(saved(GRAINY), chunk(b"tEXt", b"Comment\0mine")),
    "U.PNG": saved(PHOTO),
    "bare": saved(PHOTO),
    "tiny.png": saved(np.zeros((1, 1), np.uint8), optimize=True),
    "j.jpg": saved(PHOTO, "JPEG"),
}
# A command line, with its exit status and the files that it writes, where - is standard output.
CASES = {
    "a.png U.PNG bare": (0, "U-fs8.png a-fs8.png bare-fs8.png"),
    "16 a.png": (0, "a-fs8.png"),
    "-- 16 a.png": (0, "a-fs8.png"),
    "a.png --nofs": (0, "a-or8.png"),
    "--floyd=0 a.png": (0, "a-or8.png"),
    "--floyd=0.5 a.png": (0, "a-fs8.png"),
    "--posterize 2 a.png": (0, "a-fs8.png"),
    "--posterize=5 a.png": (4, ""),
    "--floyd a.png": (0, "a-fs8.png"),
    "-s 11 a.png": (0, "a-or8.png"),
    "--speed=1 --qual=50 a.png": (0, "a-fs8.png"),
    "-nofs -force a.png": (0, "a-or8.png"),
    "-Q 60- a.png": (0, "a-fs8.png"),
    "-Q -60 -fv a.png": (0, "a-fs8.png"),
    "--ext .min.png a.png": (0, "a.min.png"),
    "--ext .png --force a.png": (0, "a.png"),
    "--output o.png --strip --skip-if-larger -- a.png": (0, "o.png"),
    "-": (0, "-"),
    "64": (0, "-"),
    "-o o.png -": (0, "o.png"),
    "-o - a.png": (0, "-"),
    "-v": (1, ""),
    "missing.png a.png": (2, "a-fs8.png"),
    "--floyd=2 a.png": (4, ""),
    "-s 0 a.png": (4, ""),
    "257 a.png": (4, ""),
    "-Q 80-60 a.png": (4, ""),
    "-Q 101 a.png": (4, ""),
    "--ext x -o y a.png": (4, ""),
    "-o y a.png bare": (4, ""),
    "--bogus a.png": (4, ""),
    "--ext .png a.png": (15, ""),
    "-o no/o.png a.png": (16, ""),
    "missing.png j.jpg a.png": (25, "a-fs8.png"),
    "--skip-if-larger tiny.png": (98, ""),
    "-Q 95-100 4 a.png": (99, ""),
    "-Q 95-100 4 -": (99, "-"),
}


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in INPUTS.items():
        Path(name).write_bytes(content)


@pytest.fixture
def ours(monkeypatch, capsysbinary):
    def ours(line):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(INPUTS["a.png"])))
        return commands.run(commands.load("pngquant"), line.split()), *capsysbinary.readouterr()

    return ours


def theirs(line):
    if not shutil.which("pngquant"):
        pytest.skip("pngquant is not installed")
    run = subprocess.run(["pngquant", *line.split()], input=INPUTS["a.png"], capture_output=True, check=False)
    return run.returncode, run.stdout, run.stderr


@pytest.mark.parametrize("line", CASES)
@pytest.mark.parametrize("program", ["vividq", "pngquant"])
def test_statuses_and_files(ours, program, line):
    status, out, _ = (ours if program == "vividq" else theirs)(line)
    written = {path.name: path.read_bytes() for path in Path().iterdir()} | ({"-": out} if out else {})
    written = {name: content for name, content in written.items() if content != INPUTS.get(name)}
    assert (status, " ".join(sorted(written))) == CASES[line]
    for content in written.values():
        image = Image.open(io.BytesIO(content))
        if status == 99:
            assert np.array_equal(image.convert("RGB"), GRAINY)
        else:
            assert (image.mode, len(image.getcolors()) <= (16 if "16" in line else 256)) == ("P", True)
            assert (b"mine" in content) == ("--strip" not in line) or "bare" in line


@pytest.mark.parametrize("option", ["--map", "--iebug", "--transbug"])
def test_what_cannot_be_honoured_is_refused_by_name(ours, option):
    status, _, err = ours(f"{option} a.png")
    assert (status, err.decode()) == (4, f"Error: {option.partition('=')[0]} is not supported.\n")


@pytest.mark.parametrize("name", ["a", "few", "soft"])
@pytest.mark.parametrize("program", ["vividq", "pngquant"])
def test_posterize_leaves_only_the_levels_of_fewer_bits(ours, program, name):
    Path("few.png").write_bytes(saved(PHOTO // 64 * 64 + 3))
    Path("soft.png").write_bytes(saved(np.dstack([GRAINY, PHOTO[..., 1]])))
    assert (ours if program == "vividq" else theirs)(f"--posterize 4 {name}.png")[0] == 0
    before, after = (np.array(Image.open(f"{name}{end}.png").convert("RGBA"), int) for end in ("", "-fs8"))
    assert not (after % 17).any()
    assert np.abs(after - before).mean() < 12


def test_the_version_starts_as_clients_expect(ours):
    assert ours("--version")[1].startswith(b"2.17.0 ")


def test_nofs_leaves_a_gradient_in_plain_steps(ours):
    Path("ramp.png").write_bytes(saved(np.tile(np.linspace(60, 160, 200).astype(np.uint8), (64, 1))))
    ours("--nofs 4 ramp.png")
    assert np.count_nonzero(np.diff(Image.open("ramp-or8.png").convert("L")), axis=1).max() == 3


def test_overwriting_the_input_follows_the_rule_on_replacing(ours):
    Path("deep.png").write_bytes(saved(levels := PHOTO[..., 0] * np.uint16(200)))
    assert ours("deep.png")[0] == ours("-f --ext .png deep.png")[0] == 0
    assert (Image.open("deep-fs8.png").mode, np.array_equal(Image.open("deep.png"), levels)) == ("P", True)


@pytest.mark.skipif(not shutil.which("ocrmypdf"), reason="OCRmyPDF is not installed")
def test_ocrmypdf_takes_it_for_pngquant(tmp_path):
    script = f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(ROOT)!r})\n"
    Path("pngquant").write_text(
        f"{script}from vividq.__main__ import pngquant\n"
        f"open({str(tmp_path / 'calls')!r}, 'a').write(repr(sys.argv))\nsys.exit(pngquant())\n"
    )
    Path("pngquant").chmod(0o755)
    Path("scan.png").write_bytes(saved(np.tile(GRAINY, (3, 1, 1)).repeat(2, 0).repeat(3, 1), dpi=(150, 150)))
    path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
    for level in "13":
        options = ["--tesseract-timeout", "0", "--output-type", "pdf", "--optimize", level]
        subprocess.run(["ocrmypdf", *options, "scan.png", f"{level}.pdf"], env=os.environ | path, check=True)
    assert "--quality" in Path("calls").read_text()
    assert Path("3.pdf").stat().st_size < 0.7 * Path("1.pdf").stat().st_size
