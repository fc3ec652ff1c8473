"""The preview, in Chromium."""

import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from tests import reference
from tests.vividq.pages.conftest import serving
from vividq.commands import main

expect = pytest.importorskip("playwright.sync_api").expect
NAME = "<img src=x onerror=alert(1)> it's.png"
GIVE = """async ([how, name, levels]) => {
    const data = new DataTransfer(), options = {bubbles: true, clipboardData: data, dataTransfer: data};
    data.items.add(new File([new Uint8Array(levels)], name));
    document.body.dispatchEvent(new (how === "paste" ? ClipboardEvent : DragEvent)(how, options));
}"""


@pytest.fixture(scope="module")
def picture(tmp_path_factory):
    Image.fromarray(reference.picture(0, 96)).save(path := tmp_path_factory.mktemp("preview") / "first.png")
    return path


@pytest.fixture(scope="module")
def address(picture):
    with serving(picture) as address:
        yield address


@pytest.fixture
def tab(page, address):
    page.goto(address)
    settled(page, "shrink")
    return page


def settled(tab, words):
    expect(tab.locator("#command")).to_contain_text(words)
    expect(tab.locator("#download")).to_be_enabled()


def test_the_download_is_what_the_copied_command_writes(tab, picture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(NAME).write_bytes(picture.read_bytes())
    tab.set_input_files("#file", NAME)
    tab.get_by_label("Job").select_option("quantize")
    tab.get_by_label("Colours", exact=True).fill("5")
    tab.get_by_label("Dither").select_option("blue-noise")
    tab.get_by_label("Contrast").fill("1.5")
    expect(tab.locator("#name")).to_contain_text(NAME)
    settled(tab, "--colors 5 --dither blue-noise --contrast 1.5")
    expect(tab.locator("#swatches li")).to_have_count(5)
    tab.click("#copy")
    expect(tab.locator("#copy")).to_have_text("Copied")
    assert main(shlex.split(tab.evaluate("navigator.clipboard.readText()"))[1:]) == 0
    with tab.expect_download() as download:
        tab.click("#download")
    assert Path(download.value.path()).read_bytes() == next(Path().glob("*-quantize.png")).read_bytes()


@pytest.mark.parametrize("how", ["drop", "paste"])
def test_a_picture_can_be_dropped_or_pasted_and_a_bad_one_changes_nothing(tab, picture, how):
    tab.evaluate(GIVE, [how, "second.png", list(picture.read_bytes())])
    settled(tab, "second.png")
    tab.evaluate(GIVE, [how, "<b>bad</b>.png", [1, 2, 3]])
    expect(tab.get_by_role("alert")).to_contain_text("b>.png")
    settled(tab, "second.png")


@pytest.mark.parametrize(
    ("label", "value", "words"), [("Width", "0", "--width"), ("Byte limit", "9", "fits")]
)
def test_a_bad_value_gets_its_message_and_the_last_result_stays(tab, label, value, words):
    shown = [tab.inner_text(part) for part in ("#command", "#bytes")]
    tab.get_by_label(label).fill(value)
    expect(tab.get_by_role("alert")).to_contain_text(words)
    expect(tab.locator("#download")).to_be_enabled()
    assert [tab.inner_text(part) for part in ("#command", "#bytes")] == shown
    tab.get_by_label(label).fill("")
    expect(tab.get_by_role("alert")).to_be_hidden()


def test_both_pictures_zoom_and_pan_together_by_keyboard(tab):
    fitted = tab.locator("#after").bounding_box()
    for key in ("+", "ArrowLeft"):
        tab.press("#stage", key)
    tab.press("#divider", "ArrowRight")
    before, after = (tab.locator(side).bounding_box() for side in ("#before", "#after"))
    assert before == after
    assert after["width"] > fitted["width"]
    assert after["x"] + after["width"] / 2 == pytest.approx(fitted["x"] + fitted["width"] / 2 + 40, abs=2)
    expect(tab.locator("#after")).to_have_css("image-rendering", "pixelated")
    expect(tab.locator("#divider")).to_have_attribute("aria-valuenow", "52")


def test_the_solvers_score_is_drawn_as_it_searches(tab):
    tab.get_by_label("Job").select_option("solve")
    expect(tab.locator("#trace polyline")).to_have_attribute("points", re.compile(r"\S+ \S+ \S+"))
    tab.get_by_label("Job").select_option("remap")
    settled(tab, "--palette pico8")
    expect(tab.locator("#trace")).to_be_hidden()


def test_it_fits_a_phone_and_every_control_has_a_label(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    unlabelled = "all => all.filter(e => !(e.labels.length || e.ariaLabel || e.type == 'button')).length"
    assert tab.eval_on_selector_all("input, select, button", unlabelled) == 0
