import io
import runpy
import struct
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageCms, features

from vividq.io_utils.errors import FileError
from vividq.io_utils.pictures import limits
from vividq.io_utils.pictures.pixels import as_pixels, flatten, load, resize

RGB = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
GRAY = RGB[..., 0].copy()
GRAY_AS_RGB = np.dstack([GRAY] * 3)
ALPHA = np.resize(np.array([0, 1, 128, 255], np.uint8), GRAY.shape)
CUTOUT = np.dstack([RGB, ALPHA])
CUTOUT_AS_SHOWN = np.where(ALPHA[..., None] == 0, 0, CUTOUT)
HAS_AVIF = "avif" in features.get_supported_modules()
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# Swapping two names in the tag table makes a profile whose first channel is blue.
BGR_PROFILE = SRGB_PROFILE.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


@pytest.fixture
def save(tmp_path):
    def save(picture, name="picture.png", **options):
        image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
        image.save(tmp_path / name, **options)
        return tmp_path / name

    return save


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "PPM"])
def test_plain_files_give_the_graders_pixels_whatever_their_name(save, kind):
    path = save(RGB, "写真 [1].jpg", format=kind)
    with Image.open(path) as image:
        assert_array_equal(load(path), image.convert("RGB"), strict=False)
        assert_array_equal(resize(load(path), (512, 512)), image.convert("RGB").resize((512, 512)))


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("8.png", GRAY),
        ("16.png", GRAY.astype(np.uint16) * 257),
        ("16.tif", (GRAY.astype(np.uint16) * 257).astype(">u2")),
        ("32.tif", GRAY.astype(np.int32) * 257),
        ("float.tif", GRAY / np.float32(255)),
    ],
)
def test_gray_of_any_depth_is_scaled_to_8_bits(save, name, stored):
    assert_array_equal(load(save(stored, name)), GRAY_AS_RGB, strict=True)


@pytest.mark.parametrize("value", [np.float32(200), np.float32("nan"), np.int32(-1), np.int32(70_000)])
def test_values_on_an_unknown_scale_are_refused(save, value):
    with pytest.raises(FileError, match="not between 0 and"):
        load(save(np.full((2, 2), value), "deep.tif"))


@pytest.mark.parametrize("name", ["turned.png", "turned.tif"])
@pytest.mark.parametrize(
    ("orientation", "shown"),
    list(
        enumerate(
            [
                GRAY,
                GRAY[:, ::-1],
                GRAY[::-1, ::-1],
                GRAY[::-1],
                GRAY.T,
                GRAY.T[:, ::-1],
                GRAY.T[::-1, ::-1],
                GRAY.T[::-1],
            ],
            start=1,
        )
    ),
)
def test_pictures_are_turned_upright_from_a_file_or_from_pillow(save, name, orientation, shown):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = save(GRAY, name, exif=exif)
    assert_array_equal(load(path)[..., 0], shown)
    with Image.open(path) as image:
        assert_array_equal(as_pixels(image)[..., 0], shown)


def test_damaged_exif_is_ignored(save):
    assert_array_equal(load(save(RGB, exif=b"Exif\0\0nonsense here")), RGB)


def test_a_profile_is_applied_and_alpha_kept(save):
    assert_allclose(load(save(RGB, icc_profile=BGR_PROFILE)), RGB[..., ::-1].astype(int), atol=1)
    assert_allclose(
        load(save(CUTOUT, icc_profile=BGR_PROFILE)), CUTOUT_AS_SHOWN[..., [2, 1, 0, 3]].astype(int), atol=1
    )


@pytest.mark.parametrize(
    ("stored", "profile", "shown"),
    [(RGB, SRGB_PROFILE, RGB), (RGB, b"damaged", RGB), (GRAY, BGR_PROFILE, GRAY_AS_RGB)],
    ids=["sRGB", "damaged", "unfitting"],
)
def test_some_profiles_change_nothing(save, stored, profile, shown):
    assert_array_equal(load(save(stored, icc_profile=profile)), shown)


def test_alpha_is_kept_only_where_it_matters(save):
    for convert in (save, Image.fromarray, np.asarray):
        assert_array_equal(as_pixels(convert(CUTOUT)), CUTOUT_AS_SHOWN)
        assert_array_equal(as_pixels(convert(np.dstack([RGB, np.full_like(GRAY, 255)]))), RGB)


@pytest.mark.parametrize(
    ("stored", "key"),
    [
        (np.uint8([[[1, 2, 3], [9, 9, 9]]]), (1, 2, 3)),
        (np.uint8([[7, 9]]), 7),
        (np.uint16([[2304, 2305]]), 2304),
    ],
)
def test_a_transparent_color_becomes_alpha(save, stored, key):
    assert load(save(stored, transparency=key)).tolist() == [[[0, 0, 0, 0], [9, 9, 9, 255]]]


def test_flatten_composites_over_white():
    opacity = ALPHA[..., None] / 255
    assert_array_equal(flatten(CUTOUT), np.rint(RGB * opacity + 255 * (1 - opacity)))
    assert flatten(RGB) is RGB


@pytest.mark.parametrize("name", ["moving.gif", "moving.png", "moving.webp", "pages.tif"])
def test_animations_are_refused(save, name):
    path = save(RGB, name, save_all=True, append_images=[Image.fromarray(~RGB)])
    with pytest.raises(FileError, match="animation"):
        load(path)
    with Image.open(path) as image, pytest.raises(FileError, match="animation"):
        as_pixels(image)


def test_a_photograph_with_a_preview_is_no_animation(save):
    path = save(RGB, "phone.jpg", format="MPO", save_all=True, append_images=[Image.fromarray(~RGB)])
    assert_array_equal(load(path), load(save(RGB, "plain.jpg")))


def test_heic_loads_with_the_extra_and_names_it_otherwise(tmp_path, monkeypatch):
    path = tmp_path / "phone.heic"
    pytest.importorskip("pillow_heif").from_pillow(Image.new("RGB", (64, 48), (200, 90, 30))).save(path)
    assert_allclose(load(path), np.full((48, 64, 3), (200, 90, 30)), atol=3)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(FileError, match="pip install pillow-heif"):
        load(path)


@pytest.mark.parametrize(
    ("height", "complaint"), [(10_000, "truncated"), (10_001, "limit of 250 megapixels")]
)
def test_the_size_limit_is_checked_from_the_header(save, height, complaint):
    path = save(np.zeros((1, 25_000), bool))
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 25_000, height) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:45])
    with pytest.raises(FileError, match=complaint):
        load(path)


@pytest.mark.parametrize(("name", "options"), [("big.png", {}), ("big.tif", {"compression": "tiff_lzw"})])
def test_only_a_lowered_limit_of_pillows_applies(save, monkeypatch, name, options):
    path = save(RGB, name, **options)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with pytest.raises(FileError, match="over the limit of 10 pixels"):
        load(path)
    monkeypatch.setattr(limits, "_PILLOWS_DEFAULT", 10)
    assert_array_equal(load(path), RGB)
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize(("setting", "complaint"), [("599", "limit of 599 pixels"), ("1e6", "whole number")])
def test_the_environment_can_lower_the_limit(save, monkeypatch, setting, complaint):
    monkeypatch.setenv("VIVIDQ_MAX_PIXELS", setting)
    with pytest.raises(FileError, match=complaint):
        load(save(RGB, "a.png"))


@pytest.mark.parametrize(
    "name", ["cut.png", "cut.jpg", "cut.webp", "cut.gif", "cut.bmp", *["cut.avif"] * HAS_AVIF]
)
def test_a_file_cut_anywhere_is_refused_by_name(save, name):
    path = save(RGB, name)
    content = path.read_bytes()

    @given(st.integers(0, len(content) * 9 // 10))
    def check(length):
        path.write_bytes(content[:length])
        with pytest.raises(FileError, match=f"Cannot read .*{name}: "):
            load(path)

    check()


def test_missing_files_folders_and_postscript_are_refused(save, tmp_path):
    for path in (tmp_path / "missing.png", tmp_path):
        with pytest.raises(FileError, match="Cannot read"):
            load(path)
    with pytest.raises(FileError, match="not a picture in a supported format"):
        load(save(RGB, "program.jpg", format="EPS"))


def test_arrays_become_contiguous_and_are_never_modified():
    assert as_pixels(RGB) is RGB
    assert_array_equal(as_pixels(GRAY), GRAY_AS_RGB, strict=True)
    for array in (RGB[::2, ::-1], GRAY.T, np.asfortranarray(CUTOUT)):
        array.flags.writeable = False
        assert as_pixels(array).flags.c_contiguous


@pytest.mark.parametrize(
    ("image", "error", "complaint"),
    [
        (RGB * 1.0, ValueError, "divide them by 255"),
        (RGB * 1j, ValueError, "complex"),
        (RGB.reshape(-1, 3), ValueError, "H×W×3.*H×W×1"),
        (np.moveaxis(RGB, 2, 0), ValueError, r"moveaxis\(array, 0, -1\)"),
        (io.StringIO("text"), ValueError, '"rb"'),
        (RGB[..., :2], ValueError, r"\(20, 30, 2\)"),
        (RGB[None], ValueError, r"\(1, 20, 30, 3\)"),
        (GRAY[0], ValueError, r"\(30,\)"),
        (RGB[:0], ValueError, "at least one pixel"),
        (Image.new("RGB", (0, 4)), ValueError, "no pixels"),
        (RGB.tolist(), ValueError, "not list"),
    ],
)
def test_other_arguments_are_refused(image, error, complaint):
    with pytest.raises(error, match=complaint):
        as_pixels(image)


def test_the_files_that_people_bring_load_as_a_viewer_shows_them(shared_data, tmp_path):
    script = shared_data.parent / "tools" / "make_inputs.py"
    if not script.exists():
        pytest.skip("there is no tools/make_inputs.py beside VIVIDQ_DATA")
    runpy.run_path(str(script))["main"](tmp_path)
    stills = [path for path in (tmp_path / "ordinary").iterdir() if path.stem != "animated"]
    assert len(stills) > 40
    for path in stills:
        expected = np.array(Image.open(tmp_path / "expected" / f"{path.name}.png"), int)
        channels = 3 if expected[..., 3].min() == 255 else 4
        tolerance = 2 if path.name.startswith("icc_") else 0
        assert_allclose(load(path), expected[..., :channels], atol=tolerance, err_msg=path.name)
