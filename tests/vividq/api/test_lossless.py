"""Exact results, decoded by other libraries."""

import io

import numpy as np
import png
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import vividq
from tests.files import (
    GRAINY,
    PHOTO,
    chunks_in,
    frames_in,
    samples_by_pypng,
    saved,
    swapped_profile,
    written_by_pypng,
)
from vividq.commands import main

LAYOUTS = [
    *(("gray", depth) for depth in (1, 2, 4, 8, 16)),
    *(("indexed", depth) for depth in (1, 2, 4, 8)),
    *((kind, depth) for kind in ("gray alpha", "rgb", "rgb alpha") for depth in (8, 16)),
]
Y, X = np.mgrid[:128, :128]
GRADIENT = np.dstack([60 + X, 80 + Y // 2, 200 + 0 * X]).astype(np.uint8)


def random_png(kind, depth, rng):
    """With few levels or many, equal channels or opaque alpha, so that each reduction is met."""
    channels = (3 if "rgb" in kind else 1) + ("alpha" in kind)
    levels = np.append(rng.integers(2**depth, size=rng.choice([1, 3, 300])), 0)
    samples = rng.choice(levels, (*rng.integers(1, 24, 2), channels))
    if "rgb" in kind and rng.random() < 0.3:
        samples[..., 1:3] = samples[..., :1]
    if "alpha" in kind and rng.random() < 0.3:
        samples[..., -1] = 2**depth - 1
    options = {"bitdepth": depth, "interlace": rng.random() < 0.3, "compression": 0}
    if kind == "indexed":
        return written_by_pypng(
            samples, palette=rng.integers(256, size=(2**depth, rng.choice([3, 4]))).tolist(), **options
        )
    if "alpha" not in kind and rng.random() < 0.3:
        options["transparent"] = tuple(samples[0, 0].tolist())
    return written_by_pypng(samples, greyscale="gray" in kind, alpha="alpha" in kind, **options)


@pytest.mark.parametrize(("kind", "depth"), LAYOUTS)
@settings(max_examples=25)
@given(seed=st.integers(0, 2**32), replacing=st.booleans(), strip=st.booleans())
def test_every_sample_stays_at_its_depth_and_with_its_index(kind, depth, seed, replacing, strip):
    before = random_png(kind, depth, np.random.default_rng(seed))
    after = vividq.shrink(before, lossless=True, replacing=replacing, strip=strip).data
    assert len(after) <= len(before)
    assert samples_by_pypng(after) == samples_by_pypng(before)
    if kind == "indexed":
        assert png.Reader(bytes=after).read_flat()[2] == png.Reader(bytes=before).read_flat()[2]
        assert chunks_in(after)[b"PLTE"] == chunks_in(before)[b"PLTE"]


@pytest.mark.filterwarnings("ignore")
def test_pngsuite_keeps_its_samples_and_its_chunks(shared_data):
    for path in sorted(shared_data.glob("pngsuite/*.png")):
        before, after = path.read_bytes(), vividq.shrink(path, lossless=True, replacing=True).data
        assert samples_by_pypng(after) == samples_by_pypng(before), path.name
        assert chunks_in(before).keys() - {b"sBIT"} <= chunks_in(after).keys(), path.name


@pytest.mark.parametrize(
    "pixels",
    [GRAINY, GRADIENT, np.dstack([GRAINY, PHOTO[..., 0]]), GRAINY[..., [0, 0, 0]], PHOTO // 64 * 85],
    ids=["photograph", "gradient", "alpha", "grey", "few colours"],
)
def test_it_is_within_3_percent_of_oxipng(pixels):
    oxipng = pytest.importorskip("oxipng")
    content = saved(np.ascontiguousarray(pixels), compress_level=0)
    assert len(vividq.shrink(content, lossless=True).data) <= 1.03 * len(
        oxipng.optimize_from_memory(content, level=2)
    )


@pytest.mark.parametrize("kind", ["PNG", "BMP"])
def test_a_lossy_file_never_wins_while_it_is_larger(kind):
    shrunk = vividq.shrink(saved(GRADIENT, kind, compress_level=0))
    assert (shrunk.quality, len(shrunk.data) < 450) == (100, True)


@pytest.mark.parametrize("kind", ["png", "webp"])
@pytest.mark.parametrize("count", [1, 3])
def test_the_colour_under_alpha_0_stays_in_any_format_that_holds_it(kind, count):
    frames = [np.dstack([np.roll(PHOTO, n, 1), (X[:64, :80] > 30) * np.uint8(255)]) for n in range(count)]
    shrunk = vividq.shrink(saved(frames, duration=50), quality=100, format=kind)
    assert np.array_equal(frames_in(shrunk.data), frames)


def test_what_a_format_cannot_hold_is_an_error():
    with pytest.raises(ValueError, match="cannot be lossless: a GIF holds 256"):
        vividq.shrink(GRAINY, lossless=True, format="gif")
    with pytest.raises(ValueError, match="more than 8 bits"):
        vividq.shrink(saved(PHOTO[..., 0] * np.uint16(200)), quality=100, format="webp")
    with pytest.raises(ValueError, match="must be converted"):
        vividq.shrink(saved(PHOTO // 64, icc_profile=swapped_profile()), lossless=True, format="gif")


@pytest.mark.parametrize("kind", ["png", "gif"])
@pytest.mark.parametrize("job", ["shrink", "quantize"])
def test_an_indexed_picture_whose_pixels_stay_keeps_its_table_and_indices(kind, job):
    table = np.random.default_rng(0).integers(256, size=(256, 3), dtype=np.uint8)
    table[9] = table[3]
    (image := Image.fromarray(PHOTO[..., 1] // 22)).putpalette(table.tobytes())
    content = saved(image, kind, optimize=False)
    result = vividq.shrink(content, format=kind) if job == "shrink" else vividq.quantize(content, 16)
    after = Image.open(io.BytesIO(result.to_bytes(kind)))
    assert (after.tobytes(), after.getpalette()) == (image.tobytes(), image.getpalette())


@given(seed=st.integers(0, 2**32))
def test_the_number_of_colours_is_true(seed):
    pixels = np.random.default_rng(seed).integers(0, 6, (12, 12, 3), dtype=np.uint8) * 3
    shrunk = vividq.shrink(pixels, quality=30, effort="fast")
    assert shrunk.colors == len(np.unique(frames_in(shrunk.data)[0].reshape(-1, 4), axis=0))


def test_both_kinds_of_result_are_saved_in_the_same_ways(tmp_path):
    for result in (vividq.quantize(PHOTO, 20), vividq.shrink(GRAINY, quality=50, format="gif")):
        pixels = np.array(result.to_pil().convert("RGB"))
        result.save(buffer := io.BytesIO())
        assert buffer.getvalue() == result.to_bytes()
        for suffix in ("png", "gif", "webp", "bmp"):
            result.save(tmp_path / f"a.{suffix}")
            assert Image.open(tmp_path / f"a.{suffix}").format == suffix.upper()
            assert np.array_equal(vividq.load(tmp_path / f"a.{suffix}"), pixels)


def test_a_crop_is_lossless_too(tmp_path):
    pixels = np.dstack([PHOTO, (X[:64, :80] > 30) * np.uint8(255)])
    (tmp_path / "a.png").write_bytes(saved(pixels, icc_profile=swapped_profile()))
    assert (
        main(["shrink", f"{tmp_path}/a.png", "--lossless", "--crop", "70x50+2+4", "-o", f"{tmp_path}/b.png"])
        == 0
    )
    after = Image.open(tmp_path / "b.png")
    assert (np.array_equal(after.convert("RGBA"), pixels[4:54, 2:72]), after.info["icc_profile"]) == (
        True,
        swapped_profile(),
    )
