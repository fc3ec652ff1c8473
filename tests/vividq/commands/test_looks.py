import struct

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import vividq

GREY = np.full((8, 8, 3), 64)


def metadata(gamma, **texts):
    info = PngImagePlugin.PngInfo()
    info.add(b"gAMA", struct.pack(">I", round(gamma * 1e5)))
    for key, text in texts.items():
        info.add_text(key, text)
    return info


@pytest.mark.parametrize("name", ["in.png", "in.jpg", "in.tif", "in.bmp"])
@pytest.mark.parametrize("job", ["quantize", "remap -p photos/b.png", "bands"])
def test_the_resolution_is_kept(command, save, name, job):
    command(*job.split(), save(name, GREY, dpi=(144, 96)), "-o", "out.png")
    assert Image.open("out.png").info["dpi"] == pytest.approx((144, 96), abs=0.05)


def test_the_resolution_turns_with_the_picture_and_none_is_made_up(command, save):
    (exif := Image.Exif())[0x112] = 6
    command("quantize", save("in.png", GREY, dpi=(144, 96), exif=exif), save("none.tif", GREY), "-o", "out")
    assert Image.open("out/in.png").info["dpi"] == pytest.approx((96, 144), abs=0.05)
    assert "dpi" not in Image.open("out/none.png").info


def test_a_png_keeps_its_gamma_and_nothing_private(command, save):
    command("quantize", save("in.png", GREY, pnginfo=metadata(1, Author="private")), "-o", "out.png")
    with Image.open("out.png") as image:
        assert (image.convert("L").getpixel((0, 0)), image.info) == (64, {"gamma": 1})


@pytest.mark.parametrize(("gamma", "shown"), [(1, 137), (1 / 2.2, 64)])
@pytest.mark.parametrize("job", ["quantize -o a.gif", "quantize -o a.webp", "remap -p greys.png -o a.png"])
def test_gamma_is_applied_where_it_cannot_be_kept(command, save, job, gamma, shown):
    save("greys.png", [[64, 137]])
    command(*job.split(), save("in.png", GREY, pnginfo=metadata(gamma)))
    with Image.open(job.split()[-1]) as image:
        assert (image.convert("L").getpixel((0, 0)), "gamma" in image.info) == (shown, False)


def test_a_vq_file_has_its_gamma_applied(command, save):
    command("vq", "encode", save("in.png", GREY, pnginfo=metadata(1)), "-o", "a.vq")
    assert vividq.vq_decode("a.vq")[0, 0] == 137


def test_a_pillow_image_carries_the_looks_in_and_out(save):
    image = Image.open(save("in.png", GREY, pnginfo=metadata(1), dpi=(127, 127))).copy()
    assert vividq.quantize(image).to_pil().info == {"gamma": 1, "dpi": (127, 127)}


def test_a_jpeg_that_states_no_resolution_gets_none(command, save):
    (exif := Image.Exif())[0x10F] = "A camera"
    command("quantize", save("in.jpg", GREY, exif=exif), "-o", "out.png")
    assert Image.open("out.png").info == {}
