import io
import json
import os
import runpy
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import vividq
from vividq.api.shared import pool
from vividq.commands import main
from vividq.io_utils.pictures.clips import decode_clip

pytestmark = pytest.mark.usefixtures("photos")

NOISE = np.random.default_rng(1).integers(256, size=(20, 30, 3), dtype=np.uint8)
ALPHA = np.resize(np.uint8([0, 60, 127, 128, 255]), (20, 30))
CUTOUT = np.dstack([NOISE, ALPHA])


@pytest.fixture
def quantize(command):
    return partial(command, "quantize", "--effort", "fast")


def colors_of(*pictures):
    return {tuple(color) for picture in pictures for color in picture.reshape(-1, picture.shape[-1]).tolist()}


def clip_of(name):
    return decode_clip(name, Path(name).read_bytes())


@pytest.mark.parametrize(
    ("name", "colors", "mode"),
    [("a.png", 37, "P"), ("a.png", 300, "RGB"), ("a.gif", 10, "P"), ("new/a.webp", 3, "RGB")],
)
def test_the_output_has_k_colors_and_the_report_describes_it(quantize, save, name, colors, mode):
    run = quantize(save("写真 [1].bmp", NOISE), "-k", colors, "-o", name, "--json")
    (entry,) = json.loads(run.out)["images"]
    result = vividq.load(name)
    assert (run.status, Image.open(name).mode, len(colors_of(result))) == (0, mode, colors)
    assert colors_of(result) == set(map(tuple, entry["palette"]))
    assert entry["mse"] == entry["score"] == pytest.approx(np.mean((result - NOISE.astype(int)) ** 2))
    assert (entry["output"], entry["output_bytes"]) == (name, Path(name).stat().st_size)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--objective vivid --seed 3", {"objective": "vivid", "seed": 3}),
        ("--objective vivid --weights 1,0,9", {"weights": (1, 0, 9)}),
        ("--space oklab --backend numpy --threads 1", {"space": "oklab", "backend": "numpy"}),
        ("--dither ordered", {"dither": "ordered"}),
        ("--fixed #F00,00ff00 --fixed ff0000", {"fixed": ["#ff0000", "#00ff00"]}),
    ],
)
def test_options_reach_the_library(quantize, save, options, arguments):
    assert quantize(save("in.png", NOISE), "-k", 6, "-o", "out.png", *options.split()).status == 0
    assert_array_equal(vividq.load("out.png"), vividq.quantize(NOISE, 6, effort="fast", **arguments).image)


def test_a_time_limit_that_cuts_the_search_short_is_reported(quantize, save):
    run = quantize(save("in.png", NOISE), "-k", 9, "-o", "out", "--effort", "best", "--time-limit", 1e-6)
    assert "in.png: the time limit" in run.err


@pytest.mark.parametrize("name", ["out.png", "out.webp"])
def test_alpha_0_and_255_stay_exact(quantize, save, name):
    quantize(save("in.png", CUTOUT), "-k", 8, "-o", name)
    alpha = vividq.load(name)[..., 3]
    assert_array_equal(alpha[ALPHA % 255 == 0], ALPHA[ALPHA % 255 == 0])
    assert (alpha % 255).any()


def test_alpha_is_hardened_before_the_palette_of_a_gif_is_chosen(quantize, save):
    quantize(save("in.png", CUTOUT), "-k", 8, "-o", "out.gif")
    assert_array_equal(vividq.load("out.gif")[..., 3], (ALPHA >= 128) * 255)
    assert len(colors_of(vividq.load("out.gif"))) == 8


@pytest.mark.parametrize("shared", [[], ["--shared"]])
def test_too_few_colors_for_the_transparency_is_an_error(quantize, save, shared):
    run = quantize(save("in.png", CUTOUT), "-k", 1, "-o", "out.png", *shared)
    assert (run.status, len(run.err.splitlines()), Path("out.png").exists()) == (1, 1, False)


@pytest.mark.parametrize("shared", [[], ["--shared"]])
def test_a_picture_passes_from_standard_input_to_standard_output(save, monkeypatch, capsysbinary, shared):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(save("in.png", NOISE)).read_bytes())))
    options = ["quantize", "-k", "4", "--effort", "fast", *shared]
    assert main([*options, "-", "-o", "-", "--format", "gif"]) == 0
    piped = capsysbinary.readouterr().out
    main([*options, "in.png", "-o", "out.gif"])
    assert piped == Path("out.gif").read_bytes()


def test_a_picture_is_not_written_to_a_terminal(refused, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    refused("quantize photos/a.jpg -o -", "redirect")


def test_a_closed_pipe_is_an_error_of_one_line(quantize, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", os.fdopen(writer, "w"))
        run = quantize("photos/a.jpg", "-o", "-")
    assert (run.status, run.err) == (1, "Error: Cannot write to standard output: Broken pipe.\n")


def test_a_result_may_lie_beside_its_input(quantize, monkeypatch):
    monkeypatch.chdir("photos")
    assert quantize("a.jpg", "-o", "small.png").status == quantize("a.jpg", "-o", ".").status == 0
    assert Path("small.png").read_bytes() == Path("a.png").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("photos/b.png -o photos/b.png --force", "same file"),
        ("photos/b.png -o photos --force", "same file"),
        ("photos -o photos --format gif", "holds the input"),
        ("photos -o out.png", "name a folder"),
        ("photos -o -", "name a folder"),
        ("photos/a.jpg -o out.jpg", "must end in .png, .gif, .webp or .bmp"),
        ("photos/a.jpg -o out.png --format gif", "contradicts"),
        ("photos/a.jpg -o - --json", "--json"),
        ("photos/a.jpg -o out.gif -k 257", "256 colours"),
        ("photos/a.jpg -o out.bmp -k 257", "A BMP holds 256 colours"),
        ("photos/a.jpg -o out.bmp --fixed #00000000", "which is transparent"),
        ("photos/a.jpg -o out.gif --fixed #ff000080", "partly transparent"),
        ("photos -o photos/a.jpg/x", "Cannot create the folder"),
        ("photos -o out --fixed red", "not a colour"),
        ("photos -o out --fixed 255,128,100", "decimal"),
        ("photos -o out --fixed f00,0f0 -k 1", "at least the 2 fixed"),
        ("photos -o out --space lab --objective vivid", "--space"),
        ("photos -o out --force --skip-existing", "contradict"),
        ("photos -o out --jobs 0", "--jobs"),
        ("photos -o out --jobs 2 --scheduler somewhere", "--jobs"),
        ("missing -o out", "no file or folder"),
        ("photos", "--out"),
        ("photos --out=", "-o is empty"),
    ],
)
def test_wrong_usage_is_refused(refused, arguments, complaint):
    refused(f"quantize {arguments}", complaint)


def test_shared_gives_one_palette_and_passes_over_a_broken_file(quantize, save):
    save("set/dark.png", NOISE // 4), save("set/light.png", NOISE // 4 + 190), save("set/cut.png", CUTOUT)
    Path("set/broken.png").touch()
    run = quantize("set", "-k", 12, "--shared", "-o", "out", "--json")
    palettes = [entry["palette"] for entry in json.loads(run.out)["images"]]
    assert (run.status, run.err.count("broken.png"), len(palettes[0])) == (1, 1, 12)
    assert palettes == [palettes[0]] * 3
    assert vividq.load("out/dark.png").shape == NOISE.shape
    assert vividq.load("out/dark.png").mean() < 80 < 170 < vividq.load("out/light.png").mean()


@pytest.mark.parametrize("background", [NOISE // 128, NOISE], ids=["few colours", "many"])
def test_a_sampled_pool_is_small_and_misses_nothing_rare(monkeypatch, background):
    monkeypatch.setattr(pool, "MAX_PIXELS", 1000)
    monkeypatch.setattr(pool, "MAX_COLORS", 20)
    rare = np.uint8([[0, 0, 0, 0], [9, 9, 9, 77], [250, 1, 2, 255]])
    found = pool.Pool([*[background] * 100, rare])
    assert 400 < found.size <= 1000
    assert colors_of(found.picture()) >= colors_of(rare if background.max() == 1 else rare[:2])


def test_a_sampled_pool_weighs_early_and_late_pictures_alike(monkeypatch):
    monkeypatch.setattr(pool, "MAX_PIXELS", 5000)
    picture = pool.Pool([NOISE * 0] * 100 + [NOISE * 0 + 1] * 300).picture()
    assert picture[..., 0].mean() == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("target", ["gif", "png", "webp"])
@pytest.mark.parametrize("source", ["gif", "png", "webp"])
def test_an_animation_gets_one_palette_and_keeps_frames_that_become_alike(quantize, source, target):
    levels = [(0, 1), (2, 3), (250, 251), (120, 121)]
    frames = [Image.fromarray(np.uint8([[[a] * 3, [b] * 3]])) for a, b in levels]
    options = {"duration": [50, 60, 70, 80], "loop": 2 if source == "gif" else 3, "lossless": True}
    frames[0].save(f"in.{source}", save_all=True, append_images=frames[1:], **options)
    assert quantize(f"in.{source}", "-k", 3, "-o", f"out.{target}").status == 0
    clip = clip_of(f"out.{target}")
    assert (clip.timing.durations, clip.timing.plays) == ([50, 60, 70, 80], 3)
    assert_allclose([frame.mean() for frame in clip.frames], [1.5, 1.5, 250.5, 120.5], atol=0.5)


@pytest.mark.parametrize("target", ["gif", "png", "webp"])
def test_transparency_may_come_and_go_in_an_animation(quantize, target):
    alphas = [np.full_like(ALPHA, 255), (ALPHA > 100) * np.uint8(255), ALPHA * 0, np.full_like(ALPHA, 255)]
    frames = [Image.fromarray(np.dstack([NOISE, alpha])) for alpha in alphas]
    frames[0].save("in.png", save_all=True, append_images=frames[1:], duration=40)
    quantize("in.png", "-k", 5, "-o", f"out.{target}")
    for alpha, frame in zip(alphas, clip_of(f"out.{target}").frames, strict=True):
        assert_array_equal(np.dstack([frame, np.full_like(alpha, 255)])[..., 3], alpha)


def test_the_files_that_people_bring_are_all_done_or_refused_by_name(quantize, shared_data):
    script = shared_data.parent / "tools" / "make_inputs.py"
    if not script.exists():
        pytest.skip("there is no tools/make_inputs.py beside VIVIDQ_DATA")
    runpy.run_path(str(script))["main"](Path("in"))
    run = quantize(
        "in/ordinary", "in/degenerate", "in/cluttered", "in/broken", "-k", 4096, "-o", "out", "--json"
    )
    report = json.loads(run.out)
    assert {Path(entry["input"]) for entry in report["failures"]} == set(Path("in/broken").iterdir())
    assert (
        len(report["images"]) == len([*Path("in/ordinary").iterdir(), *Path("in/degenerate").iterdir()]) + 1
    )
    for entry in report["images"]:
        assert_array_equal(clip_of(entry["output"]).frames, clip_of(entry["input"]).frames, entry["input"])
        assert not {"icc_profile", "exif"} & Image.open(entry["output"]).info.keys()


@pytest.mark.parametrize("more", ["--bits 4", "--bits 4,2,4 --shared", "--bits 424 --temperature 0 --tabu 3"])
def test_bits_reach_the_palette(command, more):
    assert command("quantize", "photos", "-k", 5, "-o", "out", *more.split()).status == 0
    assert not (vividq.load("out/b.png") % 17).any()
