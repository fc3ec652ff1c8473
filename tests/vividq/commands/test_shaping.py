from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw, ImageFont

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


SPRITE = np.uint8(
    [[0, 0, 0, 0], [20, 16, 40, 255], [230, 70, 60, 255], [250, 210, 90, 255], [60, 150, 220, 255]]
)[np.random.default_rng(1).integers(0, 5, (16, 16))]


def colors_of(pixels):
    return {color for _, color in Image.fromarray(pixels).convert("RGBA").getcolors(2**24)}


@pytest.mark.parametrize(
    "art", [SPRITE, SPRITE.repeat(8, 0).repeat(8, 1), np.tile(SPRITE.repeat(3, 1), (20, 9, 1))]
)
@pytest.mark.parametrize(
    "size",
    [
        {"width": 11},
        {"width": 40},
        {"height": 64},
        {"width": 500},
        {"width": 50, "height": 30, "resize": "cover"},
    ],
)
def test_pixel_art_keeps_its_colours_at_any_size(art, size):
    assert colors_of(vividq.load_clip(art, **size).frames[0]) <= colors_of(SPRITE)


def test_enlarged_pixel_art_goes_back_to_its_pixels():
    assert_array_equal(vividq.load_clip(SPRITE.repeat(8, 0).repeat(8, 1), width=16).frames[0], SPRITE)


@pytest.mark.parametrize("greys", [2, 16])
def test_text_in_few_colours_is_still_resized_smoothly(greys):
    page = Image.new("L", (400, 100), "white")
    ImageDraw.Draw(page).text((5, 5), "Thin strokes must not break\n" * 3, 0, ImageFont.load_default(24))
    text = np.array(page) // (256 // greys) * (255 // (greys - 1))
    assert len(colors_of(vividq.load_clip(text, width=150).frames[0])) > 64


@pytest.mark.parametrize("job", ["quantize", "shrink", "remap -p greys.png"])
@pytest.mark.parametrize("is_joined", [True, False])
@pytest.mark.usefixtures("frames")
def test_speed_hold_and_bounce(command, save, job, is_joined):
    save("greys.png", [range(20, 240, 20)])
    command("quantize", "frames", "--fps", 10, "-o", "in.gif")
    inputs = ["frames", "--fps", 10] if is_joined else ["in.gif"]
    options = ["--start", 0.2, "--end", 0.6, "--speed", 2, "--hold", 1.5, "--bounce"]
    assert command(*job.split(), *inputs, *options, "-o", "a.gif").status == 0
    clip = vividq.load_clip("a.gif")
    assert [frame[0, 0, 0] for frame in clip.frames] == [60, 80, 100, 120, 100, 80]
    assert clip.timing.durations == [50, 50, 50, 1550, 50, 50]


def test_the_rate_is_that_after_the_change_of_speed():
    clip = vividq.load_clip(vividq.animation(np.zeros((40, 2, 2, 3), np.uint8), 10), speed=4, fps=10)
    assert clip.timing.durations == pytest.approx([100] * 10)


@pytest.mark.parametrize(
    "option", [{"speed": 0}, {"speed": np.nan}, {"hold": -1}, {"bounce": "no"}, {"matte": "#ffffff80"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        vividq.load_clip(SPRITE, **option)


def test_a_fade_needs_a_matte_in_a_gif_and_the_command_says_so(command, save):
    for n in range(1, 6):
        save(f"fade/{n}.png", [[[200, 0, 0, 51 * n]] * 3 + [[0, 0, 0, 0]]])
    assert "--matte" in command("quantize", "fade", "--fps", 10, "-o", "cut.gif").err
    cut = command("shrink", "fade", "--fps", 10, "-o", "small.gif")
    assert (cut.err.count("alpha"), "exact" in cut.out) == (1, False)
    assert "alpha" not in command("quantize", "fade", "--fps", 10, "--matte", "00f", "-o", "a.gif").err
    frames = np.array(vividq.load_clip("a.gif").frames)
    assert frames[:, 0, 0].tolist() == [[40 * n, 0, 255 - 51 * n, 255] for n in range(1, 6)]
    assert not frames[:, 0, 3].any()
    assert command("quantize", "fade/1.png", "--matte", "00f", "-o", "a.bmp").status == 0
    assert vividq.load("a.bmp")[0, 2:].tolist() == [[40, 0, 204], [0, 0, 255]]


@pytest.mark.parametrize(("resize", "shape"), [("pad", (62, 84)), ("cover", (60, 80))])
def test_frames_of_slightly_different_sizes_are_centred_without_resampling(command, save, resize, shape):
    plot = np.random.default_rng(0).integers(0, 100, (50, 70), np.uint8)
    for n, (rows, columns) in enumerate([(5, 5), (6, 7), (5, 6)]):
        save(f"plots/{n}.png", np.pad(plot, [(rows, rows), (columns, columns)], constant_values=120))
    assert command("quantize", "plots", "--fps", 5, "--resize", resize, "-o", "a.gif").status == 0
    wanted = np.pad(plot, np.subtract(shape, plot.shape)[:, None].repeat(2, 1) // 2, constant_values=120)
    assert_array_equal(np.array(vividq.load_clip("a.gif").frames)[..., 0], [wanted] * 3)


def test_a_much_larger_frame_is_scaled_to_cover():
    large = np.kron(np.uint8([[0, 255]]), np.ones((40, 40), np.uint8))
    clip = vividq.animation([large[::4, ::4], large], 5, resize="cover")
    assert_array_equal(*clip.frames)
