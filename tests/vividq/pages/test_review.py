import base64
import io
import re
from pathlib import Path
from signal import SIGINT, SIGTERM, raise_signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vividq
from tests import reference
from vividq.batch import comparing
from vividq.commands import main
from vividq.pages import review

NAME = "a&amp; 'b.png"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("site").mkdir()
    Image.fromarray(reference.picture(0, 96)).save(f"site/{NAME}")
    Image.fromarray(reference.picture(1, 96) // 128 * 255).save("site/flat.png", compress_level=0)
    Image.fromarray(reference.picture(2, 32)).save("site/photo.jpg")
    return {path: path.read_bytes() for path in Path("site").iterdir()}


def shrink(*more):
    return main(["shrink", "site", "-q", "60", "--review", "page.html", *more])


def pictures():
    return list(map(base64.b64decode, re.findall(r'base64,([^"]+)', Path("page.html").read_text("utf-8"))))


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_a_dry_run_shows_what_in_place_then_does_and_that_page_is_not_overwritten(site):
    assert shrink("--check") == 1
    assert {path: path.read_bytes() for path in Path("site").iterdir()} == site
    foreseen = pictures()
    assert shrink("--in-place") == 0
    assert pictures() == foreseen
    assert foreseen[:2] == [site[Path("site", NAME)], Path("site", NAME).read_bytes()]
    assert shrink("--in-place") == shrink("--check") == 2
    assert pictures() == foreseen
    assert shrink("--check", "--force") == 0


@pytest.mark.parametrize("page", ["mine.html", "site/flat.png", "mine.html/page.html"])
def test_a_page_that_cannot_be_written_is_refused_before_anything_changes(site, page):
    Path("mine.html").write_text("mine")
    assert main(["shrink", "site", "--in-place", "--review", page]) == 2
    assert {path: path.read_bytes() for path in Path("site").iterdir()} == site
    assert Path("mine.html").read_text() == "mine"


@pytest.mark.parametrize("number", [SIGINT, SIGTERM])
def test_the_page_is_written_after_a_signal(site, monkeypatch, number):
    compare, calls = comparing.compare, []
    monkeypatch.setattr(
        comparing, "compare", lambda *a: raise_signal(number) if calls else calls.append(1) or compare(*a)
    )
    assert shrink("--in-place") == 130
    assert pictures()[0] == site[Path("site", NAME)]


def test_a_conversion_shows_whole_files_and_what_it_lost(site):
    assert main(["shrink", "site/photo.jpg", "-o", "a.png", "--review", "page.html"]) == 0
    assert pictures()[:2] == [site[Path("site/photo.jpg")], Path("a.png").read_bytes()]
    Image.new("RGBA", (8, 8), (9, 9, 9, 200)).save("soft.png")
    assert main(["shrink", "soft.png", "--width", "4", "-o", "a.gif", "--review", "page.html"]) == 0
    assert [Image.open(io.BytesIO(crop)).convert("RGBA").getpixel((0, 0))[3] for crop in pictures()[2:]] == [
        200,
        255,
    ]
    assert "8×8 to 4×4" in Path("page.html").read_text("utf-8")


def test_the_page_in_a_browser(site, page):
    Path("site/<i>cut.png").write_bytes(site[Path("site", NAME)][:200])
    assert shrink("--in-place", "--jobs", "2") == 1
    page.goto(Path("page.html").resolve().as_uri())
    assert page.locator("h3").all_text_contents() == [f"site/{NAME}", "site/flat.png"]
    assert page.locator("td:first-child").all_text_contents() == ["site/photo.jpg", "site/<i>cut.png"]
    assert "only a PNG, GIF or WebP" in page.inner_text("table")
    widths = "all => Promise.all(all.map(each => each.decode().then(() => each.naturalWidth)))"
    assert page.eval_on_selector_all("article:first-of-type img", widths) == [96, 96, 48, 48]
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@given(st.integers(1, 150), st.integers(1, 150), st.sampled_from([3, 4]), st.data())
def test_the_crop_holds_the_damage(height, width, channels, data):
    before = np.full((height, width, channels), 200, np.uint8)
    y, x = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    (after := before.copy())[y, x, :3] = 0
    found = comparing.compare(vividq.load_clip(before), b"", png(after), False, 10**5)
    left, top, right, bottom = np.rint(np.multiply(found.place, [width, height] * 2)).astype(int)
    assert left <= x < right
    assert top <= y < bottom
    crops = [np.asarray(Image.open(io.BytesIO(crop))) for crop in found.crops]
    assert np.array_equal(crops, [each[top:bottom, left:right] for each in (before, after)])


def test_a_stain_on_a_plain_area_outranks_noise_in_a_busy_one():
    rng, before = np.random.default_rng(0), np.full((128, 256, 3), 128, np.uint8)
    before[:, :128] = rng.integers(40, 216, (128, 128, 1))
    after = before.copy()
    after[:, :120] += rng.integers(0, 25, (128, 120, 3), np.uint8)
    after[96:104, 200:208] += 10
    assert comparing.compare(vividq.load_clip(before), b"", png(after), False, 10**5).place[0] > 0.5


@pytest.mark.parametrize("channels", [3, 4])
def test_a_thousand_of_the_noisiest_pictures_stay_under_50_mb(channels):
    before, after = np.random.default_rng(0).integers(256, size=(2, 700, 700, channels), dtype=np.uint8)
    found = comparing.compare(
        vividq.load_clip(before), png(before), png(after), False, review.PICTURE_BYTES // 1000
    )
    views, is_reduced = zip(*found.views, strict=True)
    assert all(is_reduced)
    assert 1000 * (sum(map(len, [*views, *found.crops])) * 4 / 3 + 2000) < 50e6
