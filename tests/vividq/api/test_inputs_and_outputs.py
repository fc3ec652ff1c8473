"""What Python users hold goes in, and what they want comes out."""

import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

import vividq

RGB = np.random.default_rng(0).integers(256, size=(12, 10, 3), dtype=np.uint8)
FRAMES = np.stack([np.roll(RGB // 128 * 255, shift, axis=1) for shift in range(3)])


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return RGB


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file  # Not rewound, as people leave it.


@pytest.mark.parametrize(
    "image",
    [
        RGB / 255,
        (RGB / 255).astype(np.float16),
        RGB.astype(np.uint16) * 257,
        RGB.astype(int),
        Tensor(),
        png(RGB),
        png(RGB).getvalue(),
    ],
    ids=lambda image: type(image).__name__,
)
def test_any_guise_of_a_picture_gives_its_pixels(image):
    assert_array_equal(vividq.quantize(image).image, RGB)
    assert vividq.score(image, RGB).mse == 0
    assert len(vividq.palette(image, 3)) == 3


def test_grey_of_any_shape_is_grey():
    assert_array_equal(vividq.quantize(RGB[:, :3, :1]).image, RGB[:, :3, :1].repeat(3, axis=2))
    assert_array_equal(vividq.quantize(RGB[..., 0] > 99).image[..., 1], 255 * (RGB[..., 0] > 99))


@pytest.mark.parametrize(
    "value",
    [None, 1.5, "wrong", [1, "a"], object(), np.zeros((2, 2, 2, 2, 2))],
    ids=lambda value: repr(value).partition(" at 0x")[0],
)
@pytest.mark.parametrize(
    "function", ["quantize", "solve", "remap", "palette", "bands", "elbow", "vq_encode", "load"]
)
def test_a_bad_image_is_a_value_error(function, value):
    with pytest.raises(ValueError, match=r"must be|Cannot read"):
        getattr(vividq, function)(value, *[["#000"]] * (function == "remap"))


@pytest.mark.parametrize(
    "value", [-1, "wrong", [1, "a"], object(), 1j], ids=lambda value: repr(value).partition(" at 0x")[0]
)
@pytest.mark.parametrize(
    "name",
    [
        "colors",
        "objective",
        "weights",
        "space",
        "effort",
        "fixed",
        "mask",
        "dither",
        "strength",
        "time_limit",
        "seed",
        "backend",
        "threads",
        "on_progress",
    ],
)
def test_a_bad_option_is_a_value_error(name, value):
    with pytest.raises(ValueError, match=r"must be|Cannot read|is not a colour"):
        vividq.quantize(RGB, **{name: value})


@pytest.mark.parametrize(("colors", "alphas"), [(7, [255]), (7, [0, 255]), (7, [0, 99, 255]), (300, [255])])
def test_a_pillow_image_has_the_pixels_and_the_labels(colors, alphas):
    picture = np.random.default_rng(1).integers(256, size=(20, 20, 4), dtype=np.uint8)
    picture[..., 3] = np.resize(alphas, (20, 20))
    result = vividq.quantize(picture, colors)
    image = result.to_pil()
    assert image.mode == ("P" if colors < 257 else "RGB")
    assert_array_equal(vividq.quantize(image, colors).image, result.image)
    assert_array_equal(image, result.labels if colors < 257 else result.image)


def test_a_result_goes_to_bytes_paths_and_open_files(tmp_path):
    result = vividq.quantize(RGB, 5)
    result.save(buffer := io.BytesIO())
    result.save(tmp_path / "named.dat", "GIF")
    with (tmp_path / "open.webp").open("wb") as file:
        result.save(file)
    assert buffer.getvalue() == result.to_bytes()
    assert (tmp_path / "named.dat").read_bytes() == result.to_bytes("gif")
    assert (tmp_path / "open.webp").read_bytes() == result.to_bytes("webp")
    for wrong in (
        lambda: result.to_bytes("jpeg"),
        lambda: result.save(3),
        lambda: result.save(io.StringIO()),
    ):
        with pytest.raises(ValueError, match="must be"):
            wrong()


def test_an_encoding_has_its_codebook_and_labels():
    encoded = vividq.vq_encode(RGB, 4, block=(2, 3))
    assert_array_equal(encoded.codebook[encoded.labels].swapaxes(1, 2).reshape(RGB.shape), encoded.image)
    assert_array_equal(vividq.vq_decode(io.BytesIO(encoded.data)), encoded.image)


def test_an_animation_goes_round_through_a_file_or_pillow(tmp_path):
    vividq.quantize(vividq.animation(FRAMES, 10, loop=2)).save(path := Path(tmp_path, "a.gif"))
    with Image.open(path) as opened:
        for again in map(vividq.quantize, (path, opened)):
            assert_array_equal(again.image, FRAMES)
            assert (list(again.timing.durations), again.timing.plays) == ([100] * 3, 2)


@pytest.mark.parametrize("kind", ["gif", "png", "webp"])
def test_a_pillow_animation_is_taken_whole_only_while_it_is_untouched(kind):
    content = vividq.quantize(vividq.animation(FRAMES, 10)).to_bytes(kind)
    assert_array_equal(vividq.quantize(Image.open(io.BytesIO(content))).image, FRAMES)
    assert_array_equal(
        vividq.animation(ImageSequence.Iterator(Image.open(io.BytesIO(content))), 5).frames, FRAMES
    )
    for touch in (lambda image: image.thumbnail((4, 4)), lambda image: image.seek(1)):
        touch(image := Image.open(io.BytesIO(content)))
        with pytest.raises(ValueError, match=r"image\.copy\(\)"):
            vividq.quantize(image)


@pytest.mark.parametrize("frames", [[], [RGB / 255], [RGB, RGB], [RGB[..., 0]]], ids=len)
def test_a_clip_checks_its_frames(frames):
    with pytest.raises(ValueError, match="a Clip needs"):
        vividq.Clip(frames)
