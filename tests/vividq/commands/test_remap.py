import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import vividq
from vividq.io_utils.palettes.named import NAMED
from vividq.io_utils.pictures.clips import decode_clip

RANDOM = np.random.default_rng(2)
PALETTE = np.vstack([RANDOM.integers(256, size=(11, 3)), [255, 255, 255]])
PIXELS = np.vstack([RANDOM.integers(256, size=(19, 30, 3)), np.full((1, 30, 3), 255)]).astype(np.uint8)


@pytest.fixture(autouse=True)
def files(save):
    save("in.png", PIXELS)
    save("strip.png", PALETTE[None].repeat(3, axis=1))
    Path("twelve.hex").write_text("".join("{:02x}{:02x}{:02x}\n".format(*color) for color in PALETTE))


@pytest.mark.parametrize("palette", ["twelve.hex", "strip.png"])
@pytest.mark.parametrize("name", ["out.png", "out.gif"])
def test_each_pixel_gets_its_nearest_color_and_the_palette_stays(command, palette, name):
    assert command("remap", "in.png", "--palette", palette, "-o", name).status == 0
    image, listed = Image.open(name), PALETTE.ravel().tolist()
    assert_array_equal(image, ((PIXELS[:, :, None] - PALETTE) ** 2).sum(axis=3).argmin(axis=2))
    assert image.getpalette() == (listed if name == "out.png" else listed + [0] * 12)  # GIF pads to 16.


def test_k_colors_are_taken_from_a_picture_that_has_more(command):
    run = command("remap", "in.png", "-p", "in.png", "-k", 5, "-o", "out.png")
    assert "Took 5 colours" in run.err
    assert_array_equal(vividq.load("out.png"), vividq.quantize(PIXELS, 5).image)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("--space lab", {"space": "lab"}),
        ("--fit", {"fit": True}),
        (
            "--dither atkinson --strength 0.5 --linear",
            {"dither": "atkinson", "strength": 0.5, "linear": True},
        ),
    ],
)
def test_options_reach_the_library(command, arguments, options):
    command("remap", "in.png", "-p", "twelve.hex", "-o", "out.png", *arguments.split())
    assert_array_equal(vividq.load("out.png"), vividq.remap(PIXELS, PALETTE, **options).image)
    assert (vividq.load("out.png") != vividq.remap(PIXELS, PALETTE).image).any()


def test_the_help_lists_every_name(command):
    assert set(NAMED) <= set(command("remap", "--help").out.replace(",", " ").split())


def test_a_file_under_a_palettes_name_is_used_and_mentioned_but_a_folder_is_not(command):
    Path("bw").write_bytes(Path("strip.png").read_bytes())
    Path("gameboy").mkdir()
    assert "from the file bw" in command("remap", "in.png", "-p", "bw", "-o", "out.png").err
    assert Image.open("out.png").getpalette() == PALETTE.ravel().tolist()
    assert command("remap", "in.png", "-p", "gameboy", "-o", "gameboy").status == 0
    assert Image.open("gameboy/in.png").getpalette()[:3] == [15, 56, 15]


def test_a_pictures_colors_leave_room_for_the_clear_entry_only_where_it_is_needed(command, save):
    save("sprite.png", np.dstack([PIXELS, 255 * (PIXELS[..., 0] > 50)]))
    run = command("remap", "sprite.png", "in.png", "-p", "in.png", "-o", "out", "--format", "gif", "--json")
    alphas = {entry["input"]: np.array(entry["palette"])[:, 3:] for entry in json.loads(run.out)["images"]}
    assert sorted(alphas["sprite.png"].ravel()) == [0] + [255] * 255
    assert alphas["in.png"].shape == (256, 0)


def test_one_transparent_frame_adds_an_entry_for_the_whole_animation(command):
    frames = [Image.new("RGBA", (2, 2), (250, 250, 250, alpha)) for alpha in (255, 0, 255)]
    frames[0].save("moving.png", save_all=True, append_images=frames[1:], duration=40)
    command("remap", "moving.png", "-p", "twelve.hex", "-o", "out.png")
    clip = decode_clip("out.png", Path("out.png").read_bytes())
    assert [frame[0, 0].tolist() for frame in clip.frames] == [[255] * 3, [0] * 4, [255] * 3]
    assert len(Image.open("out.png").getpalette()) == 13 * 3


@pytest.mark.parametrize(
    ("lines", "arguments", "complaint"),
    [
        ("fff\nnope", "-p p.hex -o out", "line 2"),
        ("fff\n" * 4097, "-p p.hex -o out", "limit of 4,096"),
        ("fff\n" * 257, "-p p.hex -o out.gif", "256 colours"),
        ("", "-p twelve.hex -k 5 -o out", "-k 5"),
        ("", "-p missing.gpl -o out", "missing.gpl: No such file"),
        ("", "-p p.pal -o out", "should start with RIFF, or with the lines JASC-PAL"),
        ("", "-p p.swatches -o out", "no picture, and a palette file must end in .gpl"),
        ("", "-p p.png -o out", "damaged"),
        ("", "-p gamegirl -o out", "one of bw, gray4"),
        ("", "-p #000,#ff -o out", "'#ff' is not a colour"),
        ("", "-p 255,128,100 -o out", "decimal"),
        ("", "-p #00000080,#fff -o out.gif", "partly transparent"),
        ("", "-p strip.png -o strip.png --force", "same file"),
    ],
    ids=lambda value: value[:20],
)
def test_a_palette_that_cannot_be_used_is_refused(refused, lines, arguments, complaint):
    Path("p.hex").write_text(lines)
    for name in ("p.pal", "p.swatches", "p.png"):
        Path(name).write_text("JASC-PAL")
    refused(f"remap in.png {arguments}", complaint)


@pytest.mark.parametrize("twice", ["-p pico8", "--inks bw --inks gray4", "-o other"])
def test_a_second_palette_or_output_is_refused(refused, twice):
    refused(f"remap photos -p bw -o out {twice}", "takes one value")


def test_inks_and_adjustments_reach_the_picture(command, refused):
    line = "remap photos/b.png -p epaper-bwr -o out.png --dither blue-noise"
    line += " --brightness 1.2 --contrast 2 --scale 3"
    refused(f"{line} --inks bw", "--inks must be as many as")
    assert command(*line.split(), "--inks", "ccc,222,a22").status == 0
    options = {"dither": "blue-noise", "brightness": 1.2, "contrast": 2, "scale": 3}
    assert (
        vividq.load("out.png")
        == vividq.remap("photos/b.png", "epaper-bwr", inks="ccc,222,a22", **options).image
    ).all()
