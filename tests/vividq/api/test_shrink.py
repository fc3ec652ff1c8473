import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageCms, ImageDraw, ImageFilter, ImageSequence

import vividq
from tests.objective.perception.reference import ssimulacra2
from tests.reference import ROOT
from vividq.heuristics.shrinking import frames as frames_module
from vividq.io_utils.formats.png.chunks import Chunk
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.frames import Timing
from vividq.objective.perception.meter import Meter, packed_rgba

LAKE = vividq.load(ROOT / "data" / "samples" / "lake.jpg")
GRAINY = (LAKE + np.random.default_rng(0).normal(0, 2, (*LAKE.shape[:2], 1))).clip(0, 255).astype(np.uint8)
PHOTO = GRAINY[120:250, 200:360].copy()
LARGER = GRAINY[100:330, 200:430].copy()  # It has all the scales of SSIMULACRA 2.
BRAND = (0, 82, 204)
FORMATS = ["png", "gif", "webp"]


def file_of(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def decoded(data, mode="RGB"):
    return np.array(Image.open(io.BytesIO(data)).convert(mode))


def frames_of(data):
    return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data)))]


def icon():
    """A photograph in a disc, over a soft shadow."""
    disc = Image.new("L", (128, 128))
    ImageDraw.Draw(disc).ellipse((24, 20, 100, 96), fill=255)
    picture = Image.new("RGBA", disc.size)
    picture.putalpha(
        disc.rotate(0, translate=(5, 8)).filter(ImageFilter.GaussianBlur(6)).point(lambda a: a // 2)
    )
    picture.paste(Image.fromarray(PHOTO[:128, :128]), mask=disc)
    return np.array(picture)


@pytest.mark.parametrize(
    ("quality", "effort", "most_over"), [(80, "fast", 6), (80, "normal", 2), (85, "best", 1)]
)
def test_quality_is_a_floor_that_the_plain_reference_confirms(quality, effort, most_over):
    picture = GRAINY[:400, :400]  # A smaller one may end well over its floor.
    shrunk = vividq.shrink(picture, quality=quality, effort=effort)
    score = ssimulacra2(picture, decoded(shrunk.data))
    assert shrunk.quality == pytest.approx(score, abs=0.05)
    assert quality <= shrunk.quality < quality + most_over
    assert shrunk.colors == len(Image.open(io.BytesIO(shrunk.data)).getcolors())


def test_less_quality_takes_fewer_bytes():
    sizes = [len(vividq.shrink(LARGER, quality=quality).data) for quality in (20, 60, 85)]
    assert sizes[0] < 0.9 * sizes[1] < 0.9**2 * sizes[2]


def test_pixel_art_keeps_its_pixels():
    art = vividq.quantize(PHOTO, 16).image
    shrunk = vividq.shrink(art, quality=10)
    assert (shrunk.colors, decoded(shrunk.data).tobytes()) == (16, art.tobytes())


def test_it_is_far_smaller_than_dithering_that_scores_as_well():
    dithered = vividq.quantize(LARGER, 128, dither="floyd-steinberg").to_bytes()
    score = ssimulacra2(LARGER, decoded(dithered))
    assert len(vividq.shrink(LARGER, quality=score).data) < 0.75 * len(dithered)


def test_bytes_depend_on_neither_threads_nor_what_is_kept_in_memory(monkeypatch):
    monkeypatch.setattr("vividq.heuristics.shrinking.frames.REGION_PIXELS", 10_000)
    picture = LAKE[:300, :100]
    files = {vividq.shrink(picture, threads=threads).data for threads in (1, 2, 3)}
    monkeypatch.setattr(frames_module, "KEPT_PIXELS", 20_000)
    assert files == {vividq.shrink(picture).data}


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("most", [1500, 6000])
def test_max_bytes_is_nearly_filled(kind, most):
    assert 0.9 * most <= len(vividq.shrink(PHOTO, max_bytes=most, format=kind).data) <= most


def test_a_tiny_file_looks_as_good_as_with_a_small_palette():
    few, any_number = (
        np.mean(
            [vividq.shrink(PHOTO, max_bytes=1500, format="gif", colors=n, seed=s).quality for s in range(5)]
        )
        for n in (16, 256)
    )
    assert any_number >= few > 20


def test_max_bytes_keeps_pixels_that_fit_and_refuses_what_cannot():
    assert np.array_equal(decoded(vividq.shrink(PHOTO, max_bytes=10**6).data), PHOTO)
    with pytest.raises(ValueError, match="nothing fits in 50 bytes"):
        vividq.shrink(PHOTO, max_bytes=50)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_second_run_changes_nothing_unless_it_asks_for_less(kind):
    first = vividq.shrink(PHOTO, format=kind).data
    again = vividq.shrink(first, format=kind)
    assert again.data == first
    assert "before" in again.note
    assert len(vividq.shrink(first, format=kind, quality=40).data) < len(first)


def test_another_format_of_a_result_has_its_pixels_and_its_mark():
    first = vividq.shrink(PHOTO).data
    second = vividq.shrink(first, format="webp").data
    assert np.array_equal(decoded(vividq.shrink(second).data), decoded(first))


@pytest.mark.parametrize("kind", ["png", "webp"])
def test_pixels_stay_where_the_colours_cannot_reach_the_floor(kind):
    shrunk = vividq.shrink(PHOTO, quality=99, format=kind)
    assert np.array_equal(decoded(shrunk.data), PHOTO)
    assert (shrunk.quality, shrunk.colors) == (100, None)
    assert "256 colours reach only about quality" in shrunk.note


def test_a_gif_that_cannot_keep_the_pixels_says_what_it_reached():
    shrunk = vividq.shrink(PHOTO, quality=99, format="gif", colors=16)
    assert shrunk.colors <= 16
    assert "16 colours reach only" in shrunk.note


def test_an_input_that_would_grow_keeps_its_bytes():
    lossy = file_of(PHOTO, "WEBP", quality=30)
    assert vividq.shrink(lossy, format="WebP").data == lossy


@given(
    pixels=arrays(
        np.uint8,
        st.tuples(st.integers(1, 12), st.integers(1, 30), st.sampled_from([3, 4])),
        elements=st.sampled_from([0, 1, 77, 128, 254, 255]),
    ),
    colors=st.sampled_from([2, 5, 256]),
    quality=st.sampled_from([0, 80, 100]),
)
def test_any_small_picture_keeps_the_promises(pixels, colors, quality):
    content = file_of(pixels)
    shrunk = vividq.shrink(content, colors=colors, quality=quality)
    before, after = decoded(content, "RGBA")[..., 3], decoded(shrunk.data, "RGBA")[..., 3]
    assert len(shrunk.data) <= len(content)
    assert shrunk.quality >= quality
    assert np.array_equal(before[before % 255 == 0], after[before % 255 == 0])


def test_large_flat_colours_stay_exact():
    page = np.full((200, 200, 3), 255, np.uint8)
    page[:30], page[60:190, 20:180] = BRAND, PHOTO
    after = decoded(vividq.shrink(page, quality=50).data)
    for color in (BRAND, (255, 255, 255)):
        assert (after[(page == color).all(axis=2)] == color).all()


def test_alpha_0_and_255_stay_exact_and_a_shadow_stays_smooth():
    before, shrunk = icon(), vividq.shrink(icon())
    old, new = before[..., 3].astype(int), decoded(shrunk.data, "RGBA")[..., 3].astype(int)
    assert shrunk.colors is not None
    assert np.array_equal(old[old % 255 == 0], new[old % 255 == 0])
    # Beside the disc its edge hides error. Further out, a band would be a run of errors of several levels.
    assert np.abs(old - new)[(old > 0) & (old < 80)].mean() < 2


def test_resolution_and_a_wide_profile_are_kept():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, green = profile.index(b"rXYZ"), profile.index(b"gXYZ")
    profile[red : red + 4], profile[green : green + 4] = b"gXYZ", b"rXYZ"
    data = vividq.shrink(file_of(PHOTO, dpi=(144, 144), icc_profile=bytes(profile))).data
    info = Image.open(io.BytesIO(data)).info
    assert (info["icc_profile"], round(info["dpi"][0])) == (profile, 144)
    assert np.abs(decoded(data) - PHOTO.astype(int)).mean() < 5


def test_a_mask_spends_the_bytes_on_what_matters():
    mask = np.zeros(LARGER.shape[:2], bool)
    mask[:, :60] = True
    plain, masked = vividq.shrink(LARGER, max_bytes=1800), vividq.shrink(LARGER, max_bytes=1800, mask=mask)
    before, after = (decoded(each.data) for each in (plain, masked))
    meter = Meter(packed_rgba(LARGER), mask)
    assert meter.score(packed_rgba(after)) > meter.score(packed_rgba(before)) + 10
    assert np.abs(after - LARGER.astype(int))[~mask].mean() < 25


@pytest.mark.parametrize("kind", FORMATS)
def test_an_animation_holds_still_pixels_and_leaves_no_ghost(kind):
    frames = [PHOTO.copy() for _ in range(6)]
    for n, frame in enumerate(frames):
        frame[40:60, 20 * n : 20 * n + 20] = (frame[40:60, 20 * n : 20 * n + 20] * 0.8).astype(np.uint8)
    shrunk = vividq.shrink(Clip(frames, Timing([100] * 6, 0)), format=kind)
    shown = frames_of(shrunk.data)
    assert len(shown) == 6
    assert 80 <= shrunk.quality < 100
    assert all(np.array_equal(frame[60:], shown[0][60:]) for frame in shown)
    assert abs((shown[-1] - PHOTO.astype(int))[40:60, :100].mean()) < 1
    assert len(shrunk.data) < 2 * len(vividq.shrink(PHOTO, format=kind).data)


def test_noise_on_a_still_scene_is_mostly_not_redrawn():
    noise = np.random.default_rng(0).normal(0, 1, (4, *PHOTO.shape))
    frames = list((PHOTO + noise).clip(0, 255).astype(np.uint8))
    shown = frames_of(vividq.shrink(Clip(frames, Timing([100] * 4, 0)), format="gif", quality=70).data)
    assert (shown[-1] == shown[-2]).all(axis=2).mean() > 0.8


def test_a_search_cut_short_never_breaks_the_floor():
    def stop(_):
        raise StopIteration

    for options, reason in (({"time_limit": 1e-6}, "time_limit"), ({"on_progress": stop}, "interrupted")):
        shrunk = vividq.shrink(PHOTO, **options)
        assert shrunk.stop_reason == reason
        assert shrunk.quality >= 80


@pytest.mark.parametrize(
    "bad",
    [
        {"quality": 101},
        {"quality": "80"},
        {"max_bytes": 0},
        {"colors": 1},
        {"colors": 257},
        {"format": "bmp"},
        {"mask": np.ones((2, 2))},
    ],
)
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        vividq.shrink(PHOTO, **bad)


def test_what_a_mask_leaves_out_does_not_put_the_floor_out_of_reach():
    picture, mask = PHOTO.copy(), np.zeros(PHOTO.shape[:2], bool)
    mask[20:60, 20:60] = True
    picture[~mask] = 255 - picture[~mask]
    shrunk = vividq.shrink(picture, mask=mask)
    assert (shrunk.note, 80 <= shrunk.quality < 100) == ("", True)


def test_a_very_small_size_is_met_with_fewer_colours():
    shrunk = vividq.shrink(PHOTO, format="gif", max_bytes=400)
    assert (len(shrunk.data) <= 400, shrunk.colors <= 16) == (True, True)


def test_a_named_colour_space_and_a_pixels_aspect_are_kept():
    Image.fromarray(PHOTO).save(file := io.BytesIO(), "PNG")
    chunks = (
        Chunk.of(b"cICP", bytes([12, 13, 0, 1])).whole,
        Chunk.of(b"pHYs", bytes([0, 0, 0, 1, 0, 0, 0, 4, 0])).whole,
    )
    shrunk = vividq.shrink(b"".join([file.getvalue()[:33], *chunks, file.getvalue()[33:]]), quality=50)
    assert (shrunk.note, [chunk in shrunk.data for chunk in chunks]) == ("", [True, True])


def test_an_icons_shadow_keeps_its_levels():
    rows, columns = np.ogrid[-24:24, -24:24]
    icon = np.zeros((48, 48, 4), np.uint8)
    icon[..., 3] = 150 * np.exp(-(rows**2 + columns**2) / 250)
    icon[14:34, 14:34] = np.dstack([PHOTO[:20, :20], np.full((20, 20), 255)])
    alphas = np.array(Image.open(io.BytesIO(vividq.shrink(icon).data)).convert("RGBA"))[..., 3]
    assert np.abs(alphas.astype(int) - icon[..., 3]).max() <= 3
