import io
import os
import struct
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, PngImagePlugin, TiffImagePlugin

import vividq
from vividq.io_utils.pictures.pixels import as_pixels

RAMP = np.dstack(np.broadcast_arrays(*np.ogrid[:20, :30], 7)).astype(np.uint8) * 8


def tiff(bits, row, photometric=1, sample_format=1):
    """A grey TIFF of two pixels."""
    tags = {256: 2, 257: 1, 258: bits, 259: 1, 262: photometric, 273: 134, 277: 1, 278: 1}
    tags |= {279: len(row), 339: sample_format}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + row


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("image", "levels"),
    [
        (tiff(12, b"\x00\x0f\xff"), [0, 255]),
        (tiff(4, b"\x0f", photometric=0), [255, 0]),
        (tiff(16, b"\0\0\xff\xff", photometric=0), [255, 0]),
        (tiff(32, struct.pack("<2f", 0, 1), photometric=0, sample_format=3), [255, 0]),
        (tiff(16, struct.pack("<2H", 0, 200)), [0, 0]),
        (tiff(8, struct.pack("<2b", -128, 127), sample_format=2), [0, 255]),
        (tiff(8, struct.pack("<2b", 0, 127), sample_format=2), [0, 255]),
        (tiff(16, struct.pack("<2h", -32768, 32767), sample_format=2), [0, 255]),
        (tiff(16, struct.pack("<2h", 0, 32767), sample_format=2), [0, 255]),
        (tiff(32, struct.pack("<2i", 0, 199), sample_format=2), [0, 199]),
        (Image.fromarray(np.array([[0, 199]], np.int32)), [0, 199]),
        (b"P5 2 1 1023 " + struct.pack(">2H", 0, 1023), [0, 255]),
        (b"P5 2 1 65535 " + struct.pack(">2H", 0, 200), [0, 0]),
    ],
    ids=lambda _: "",
)
def test_grey_has_its_scale_and_sense(image, levels):
    assert as_pixels(image)[0, :, 0].tolist() == levels


@pytest.mark.parametrize("mode", sorted(set(Image.MODES) - {"F", "I"} - {m for m in Image.MODES if ";" in m}))
def test_every_mode_keeps_black_and_white(mode):
    image = Image.fromarray(np.array([[0, 255]], np.uint8)).convert("RGB")
    image = image.convert(mode.upper()).convert(mode) if mode.endswith("a") else image.convert(mode)
    assert as_pixels(image).astype(int) == pytest.approx(np.array([[[0] * 3, [255] * 3]]), abs=2)


@pytest.mark.parametrize("kinds", [(0, 1), (1, 0), (0, 1, 1)])
def test_a_tiffs_thumbnails_are_no_pages(kinds):
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as pages:
        for kind in kinds:
            Image.fromarray(RAMP[:: 1 + kind, :: 1 + kind]).save(pages, "TIFF", tiffinfo={254: kind})
            pages.newFrame()
    assert_array_equal(as_pixels(file), RAMP)
    assert_array_equal(as_pixels(Image.open(file)), RAMP)


@pytest.mark.parametrize("key", ["workflow", "XML:com.adobe.xmp"])
def test_long_metadata_is_passed_over(key):
    text = PngImagePlugin.PngInfo()
    text.add_itxt(key, "ab" * 600_000, zip=True)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(2**21)
    assert_array_equal(
        as_pixels(saved(Image.fromarray(RAMP), "PNG", pnginfo=text, icc_profile=profile)), RAMP
    )


@pytest.mark.skipif(os.name != "posix", reason="Windows keeps a file that is open.")
def test_an_open_tiff_needs_its_file_no_longer(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "a.tif")
    with Image.open(tmp_path / "a.tif") as image:
        (tmp_path / "a.tif").unlink()
        assert_array_equal(as_pixels(image), RAMP)
        assert_array_equal(image, RAMP)


def test_reading_holds_no_lock_and_leaves_pillows_guard_on(monkeypatch):
    content, real, seen = saved(Image.fromarray(RAMP), "TIFF"), TiffImagePlugin.TiffImageFile.load, []

    def load(image):
        monkeypatch.setattr(TiffImagePlugin.TiffImageFile, "load", real)
        other = threading.Thread(target=lambda: seen.append(vividq.load(content).shape), daemon=True)
        other.start()
        other.join(10)
        seen.append(Image.MAX_IMAGE_PIXELS)
        return real(image)

    monkeypatch.setattr(TiffImagePlugin.TiffImageFile, "load", load)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 12345)
    vividq.load(content)
    assert seen == [RAMP.shape, 12345]
