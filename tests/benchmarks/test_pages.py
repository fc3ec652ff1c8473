"""How soon the preview answers a control, and what a review costs to write and to open."""

import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.vividq.pages.conftest import browser, page, serving  # noqa: F401
from vividq.commands import main

# Milliseconds from a control's event until the new picture has been loaded and a frame has been drawn.
MOVE = """([name, value]) => new Promise((resolve) => {
    const control = document.querySelector(`[name=${name}]`), start = performance.now();
    const drawn = () => requestAnimationFrame(() => resolve(performance.now() - start));
    document.querySelector("#after").addEventListener("load", drawn, {once: true});
    control.value = value;
    control.dispatchEvent(new Event("input", {bubbles: true}));
})"""
CONTROLS = {
    "shrink": ("quality", range(70, 77)),
    "quantize": ("colors", range(60, 67)),
    "remap": ("contrast", np.arange(1.1, 1.45, 0.05).round(2).tolist()),
    "tiles": ("contrast", np.arange(1.1, 1.45, 0.05).round(2).tolist()),
    "solve": ("seed", range(1, 8)),
}


@pytest.mark.parametrize("kind", ["photograph", "screenshot"])
def test_a_control_is_answered_quickly(page, shared_data, tmp_path, check, kind):  # noqa: F811
    source = shared_data / "kodak" if kind == "photograph" else shared_data / "published"
    path = max(source.rglob("*.png"), key=lambda path: np.prod(Image.open(path).size))
    ImageOps.fit(Image.open(path).convert("RGB"), (1224, 816)).save(tmp_path / "in.png")
    with serving(tmp_path / "in.png") as address:
        page.goto(address)
        for job, (name, values) in CONTROLS.items():
            page.select_option("#job", job)
            if job == "remap":
                page.select_option("[name=dither]", "floyd-steinberg")
            page.wait_for_selector("#download:enabled")
            # Each move comes while the last one's full result is still being sought.
            times = [page.evaluate(MOVE, [name, str(value)]) / 1000 for value in values]
            check(f"preview, {job}, a {kind} of 1 MP: seconds to a draft", np.median(times), at_most=0.3)


@pytest.fixture
def site(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(shared_data / "published", Path("site"), copy_function=shutil.copyfile)


def test_a_review_adds_little_time(site, check):
    def seconds(*more):
        started = time.process_time()
        main(["shrink", str(site), "-r", "--check", "--jobs", "1", "--quiet", *more])
        return time.process_time() - started

    with pytest.MonkeyPatch.context() as patch:  # Each picture gets the room that it would among 1,000.
        patch.setattr("vividq.pages.review.PICTURE_BYTES", 35_000 * len(list(site.rglob("*.png"))))
        plain, reviewed = np.min([[seconds(), seconds("--review", "page.html")] for _ in range(2)], axis=0)
    check("shrink --review: time over that without", reviewed / plain, at_most=1.2)


def test_a_review_of_a_thousand_pictures(page, shared_data, tmp_path, monkeypatch, check):  # noqa: F811
    """Twenty photographs' comparisons, which are the largest, are each listed fifty times."""
    from vividq.pages import review

    monkeypatch.chdir(tmp_path)
    lines = review._lines

    def repeated(batch):
        batch.report.images = [
            entry | {"input": f"{n}/{entry['input']}"} for entry in batch.report.images for n in range(50)
        ]
        batch.comparisons = {
            f"{n}/{name}": each for name, each in batch.comparisons.items() for n in range(50)
        }
        return lines(batch)

    monkeypatch.setattr(review, "_lines", repeated)
    monkeypatch.setattr(review, "PICTURE_BYTES", review.PICTURE_BYTES // 50)
    inputs = [shutil.copyfile(path, path.name) for path in sorted((shared_data / "gb82").rglob("*.png"))[:20]]
    main(["shrink", *inputs, "--check", "--effort=fast", "-q60", "--quiet", "--review", "page.html"])
    started = time.perf_counter()
    page.goto(Path("page.html").resolve().as_uri())
    page.evaluate("new Promise(requestAnimationFrame)")
    check("A review of 1,000 pictures: seconds to open", time.perf_counter() - started, at_most=3)
    assert page.locator("article").count() == 1000
    check("A review of 1,000 pictures: MB", Path("page.html").stat().st_size / 1e6, at_most=50)
