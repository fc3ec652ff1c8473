from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import vividq


@pytest.fixture
def frames(save):
    return sorted(save(f"frames/f{number}.png", np.full((6, 8, 3), 20 * number)) for number in range(1, 12))


@pytest.mark.parametrize("job", ["quantize", "shrink", "remap -p greys.png"])
def test_frames_are_joined_in_natural_order(command, save, frames, job):
    save("greys.png", [range(20, 240, 20)])
    assert command(*job.split(), *frames, "--fps", 10, "--loop", 2, "--width", 4, "-o", "a.gif").status == 0
    clip = vividq.load_clip("a.gif")
    assert [frame[0, 0, 0] for frame in clip.frames] == list(range(20, 240, 20))
    assert (clip.frames[0].shape, list(clip.timing.durations), clip.timing.plays) == (
        (3, 4, 3),
        [100] * 11,
        2,
    )


def test_frames_of_two_sizes_are_named(command, save, frames):
    run = command("quantize", *frames, save("frames/f12.png", [[0]]), "--fps", 10, "-o", "a.gif")
    assert (run.status, Path("a.gif").exists()) == (1, False)
    assert "frames/f1.png is 8×6 and frames/f12.png is 1×1" in run.err


@pytest.mark.usefixtures("frames")
@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--fps 10 -o out", "must name a file"),
        ("--fps 0 -o a.gif", "--fps"),
        ("--fps nan -o a.gif", "--fps"),
        ("--width 0 -o out", "--width"),
        ("frames/f9.png --fps 10 -o frames/f9.png -f", "frames/f"),
    ],
)
def test_wrong_usage(refused, arguments, complaint):
    refused(f"quantize frames {arguments}", complaint)


@pytest.mark.parametrize(
    ("options", "size"), [("--width 3", (3, 2)), ("--height 8", (12, 8)), ("--width 5 --height 9", (5, 9))]
)
@pytest.mark.usefixtures("photos")
def test_resizing_comes_before_the_colours(command, options, size):
    command("quantize", "photos/a.jpg", "-k", 4, *options.split(), "-o", "a.png")
    with Image.open("a.png") as image:
        assert (image.size, len(image.getcolors())) == (size, 4)


def test_pixel_art_keeps_its_edges_and_a_huge_size_is_refused(command, save):
    command("quantize", save("art.png", art := 255 * np.eye(4)), "--width", 12, "-o", "a.png")
    assert_array_equal(vividq.load("a.png")[..., 0], np.kron(art, np.ones((3, 3))))
    assert "over the limit" in command("quantize", "art.png", "--width", 99999, "-o", "b.png").err


@pytest.mark.parametrize("options", ["", "--shared", "--width 4", "--width 4 --shared"])
def test_a_mask_goes_with_its_picture(command, save, refused, options):
    save("in.png", np.kron([[10, 50, 200, 250]], np.ones((2, 3))))
    save("mask.png", np.kron([[255, 0]], np.ones((2, 6))))
    assert (
        command("quantize", "in.png", "--mask", "mask.png", "-k", 2, *options.split(), "-o", "a.png").status
        == 0
    )
    assert vividq.load("a.png").max() < 99
    assert "#323232" in command("palette", "in.png", "--mask", "mask.png", "-k", 2).out
    refused("quantize in.png --mask mask.png -o mask.png -f", "same file")


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize("text", ["2-8:3", "2:8:3", "2..9/3"])
def test_the_elbows_range_takes_a_step(command, text):
    rows = command("elbow", "photos/a.jpg", "--range", text).out.splitlines()[1:-1]
    assert [int(row.split()[0]) for row in rows] == [2, 5, 8]


def test_a_mask_must_fit_before_it_is_resized(command, save):
    run = command(
        "quantize", "photos/a.jpg", "--mask", save("mask.png", [[255]]), "--width", 3, "-o", "a.png"
    )
    assert (run.status, "the picture's size" in run.err) == (1, True)


def test_a_transparent_picture_fails_alone_as_a_bmp(command, save):
    run = command(
        "quantize",
        "photos",
        save("clear.png", np.zeros((2, 2, 4))),
        "--shared",
        "--format",
        "bmp",
        "-o",
        "out",
    )
    assert (run.status, sorted(path.name for path in Path("out").iterdir())) == (1, ["a.bmp", "b.bmp"])
