import colorsys
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw

import vividq
from tests import reference
from vividq.heuristics.labeling.frames import Dither, label_frames
from vividq.heuristics.labeling.labeler import Labeler
from vividq.objective.backends.numpy_backend import NumpyBackend
from vividq.objective.spaces import RGB

PICTURE = reference.picture(0)
LUMA = np.array([0.299, 0.587, 0.114])
E_PAPER = "191e21 e8e8e8 2157ba 125f20 b21318 efde44"
DULL = "1f2226 b9c7c9 c1bb1e 62201e 233f8e 35563a"
WHOLE_ERROR = ["floyd-steinberg", "ordered"]  # Atkinson's method drops a quarter of it.
seeds = st.integers(0, 2**32)


def patches(*colors, side=96):
    return np.hstack([np.full((side, side, len(color)), color, np.uint8) for color in colors])


def means(image):
    return np.array([patch.mean(axis=(0, 1)) for patch in np.hsplit(image, image.shape[1] // len(image))])


def blocks(image):
    return image.reshape(len(image) // 8, 8, -1, 8, 3).mean(axis=(1, 3))


@settings(max_examples=150)
@given(seeds, st.sampled_from([2, 3, 4, 5, 8, 16, 64, 256]), st.integers(2, 5), st.sampled_from(WHOLE_ERROR))
def test_a_flat_color_that_can_be_mixed_averages_to_itself(seed, size, parts, dither):
    random = np.random.default_rng(seed)
    palette = random.integers(256, size=(size, 3))
    color = np.rint(random.dirichlet(np.ones(parts)) @ random.choice(palette, parts))
    assert np.abs(means(vividq.remap(patches(color), palette, dither=dither).image) - color).max() <= 3


@pytest.mark.parametrize("dither", WHOLE_ERROR)
@pytest.mark.parametrize("space", vividq.SPACES)
@pytest.mark.parametrize(
    ("colors", "palette"),
    [
        ([(gray,) * 3 for gray in (40, 70, 100, 160, 190, 220)], "000 141414 ebebeb fff"),
        ([(gray,) * 3 for gray in (32, 64, 128, 207)], "bw"),
        ([(224, 190, 170)], E_PAPER),
    ],
)
def test_patches_side_by_side_average_to_themselves(colors, palette, dither, space):
    result = vividq.remap(patches(*colors), palette, dither=dither, space=space)
    assert np.abs(means(result.image) - colors).max() <= 3


@pytest.mark.parametrize("dither", WHOLE_ERROR)
@pytest.mark.parametrize("palette", ["bw", "gray4", "gameboy", "epaper-bwr"])
def test_a_hue_out_of_reach_keeps_its_brightness(palette, dither):
    colors = np.array([(0, 200, 0), (0, 90, 255), (255, 0, 255), (0, 255, 255)])
    result = vividq.remap(patches(*colors), palette, dither=dither)
    wanted = (colors @ LUMA).clip((result.palette @ LUMA).min(), (result.palette @ LUMA).max())
    assert np.abs(means(result.image) @ LUMA - wanted).max() <= 3


def text(color):
    image = Image.new("RGB", (300, 60), "white")
    ImageDraw.Draw(image).text((5, 5), "Kitchen 21.5 C, next bus 08:17", color, font_size=18)
    return np.array(image)


@pytest.mark.parametrize("dither", vividq.DITHERS)
@pytest.mark.parametrize(
    "palette", ["epaper-bwr", "epaper-bwy", "epaper-bwry", "epaper6", "epaper7", E_PAPER, DULL]
)
def test_greys_are_mixed_from_the_greys_among_inks(palette, dither):
    ramp = np.tile(np.linspace(0, 255, 300).astype(np.uint8)[:, None], (30, 1, 3))
    image = np.vstack([patches((200, 90, 40), side=300)[:20], ramp, text("#000"), text("#727272")])
    assert set(vividq.remap(image, palette, dither=dither).labels[20:].ravel()) == {0, 1}


@pytest.mark.parametrize(
    ("color", "palette"), [("#6b7280", "epaper-bwr"), ("#1e50c8", "epaper-bwr"), ("#6b7280", "epaper6")]
)
def test_bluish_text_gets_no_red(color, palette):
    assert (
        not (vividq.remap(text(color), palette, dither="floyd-steinberg").image == (255, 0, 0))
        .all(axis=2)
        .any()
    )


@pytest.mark.parametrize("dither", WHOLE_ERROR)
@pytest.mark.parametrize(("palette", "value"), [(E_PAPER, 220), (DULL, 160)])
@pytest.mark.parametrize("saturation", [0.6, 1])
def test_a_color_out_of_reach_keeps_its_hue_where_the_palette_has_it(palette, value, dither, saturation):
    hues = np.arange(12) / 12
    colors = [np.rint(colorsys.hsv_to_rgb(hue, saturation, value)) for hue in hues]
    found = np.array(
        [
            colorsys.rgb_to_hsv(*mean)
            for mean in means(vividq.remap(patches(*colors, side=32), palette, dither=dither).image)
        ]
    )
    assert np.abs((found[:, 0] - hues + 0.5) % 1 - 0.5).max() < 25 / 360
    assert found[:, 1].min() > 0.1


@given(seeds, st.integers(2, 16), st.sampled_from(WHOLE_ERROR))
def test_a_color_out_of_reach_is_even_and_leaves_no_smear(seed, size, dither):
    random = np.random.default_rng(seed)
    palette = random.integers(64, 192, size=(size, 3))
    outside, inside = 255 * random.integers(2, size=3), np.rint(palette.mean(axis=0))
    column = patches(outside, outside, outside, inside, side=64).transpose(1, 0, 2)
    found = means(vividq.remap(column, palette, dither=dither).image.transpose(1, 0, 2))
    assert np.ptp(found[:3], axis=0).max() <= 3
    assert np.abs(found[3] - inside).max() <= 3


@pytest.mark.parametrize("dither", vividq.DITHERS)
def test_a_color_beyond_an_entry_gets_that_entry_without_specks(dither):
    image = np.vstack([PICTURE, patches((255, 255, 255), side=64), patches((0, 0, 0), side=64)])
    labels = vividq.remap(image, E_PAPER, dither=dither).labels
    assert (labels[64:128] == 1).all()
    assert (labels[128:] == 0).all()


@pytest.mark.parametrize("dither", vividq.DITHERS)
@pytest.mark.parametrize("space", vividq.SPACES)
def test_dithering_brings_areas_much_nearer(dither, space):
    cube = list(itertools.product((0, 85, 170, 255), repeat=3))  # Every colour is a mix of these.
    plain, mixed = (
        vividq.remap(PICTURE, cube, space=space, dither=method).image for method in (None, dither)
    )
    assert np.mean((blocks(mixed) - blocks(PICTURE)) ** 2) < 0.25 * np.mean(
        (blocks(plain) - blocks(PICTURE)) ** 2
    )


@pytest.mark.parametrize("dither", vividq.DITHERS)
def test_a_palette_made_for_the_picture_gains_little_grain(dither):
    photo = vividq.load(reference.ROOT / "data" / "samples" / "lake.jpg")[::4, ::4]
    plain, mixed = (vividq.quantize(photo, 32, dither=method) for method in (None, dither))
    assert plain.score.mse < mixed.score.mse < 2 * plain.score.mse


@pytest.mark.parametrize(
    ("dither", "divisor", "shares"),
    [
        ("floyd-steinberg", 16, {(0, 1): 7, (1, -1): 3, (1, 0): 5, (1, 1): 1}),
        ("atkinson", 8, dict.fromkeys([(0, 1), (0, 2), (1, -1), (1, 0), (1, 1), (2, 0)], 1)),
    ],
)
@pytest.mark.parametrize("strength", [1, 0.5])
def test_diffusion_is_the_textbooks(dither, divisor, shares, strength):
    gray = np.random.default_rng(1).integers(20, 236, (10, 12), np.uint8)
    wanted, white = np.pad(gray.astype(float), [(0, 2), (0, 2)]), np.zeros(gray.shape, int)
    for y, step in np.ndindex(gray.shape):
        x, ahead = (-step - 1 + gray.shape[1], -1) if y % 2 else (step, 1)
        white[y, x] = wanted[y, x] > 127.5
        for (down, aside), share in shares.items():
            wanted[y + down, x + aside * ahead] += (
                (wanted[y, x] - 255 * white[y, x]) * strength * share / divisor
            )
    assert_array_equal(vividq.remap(gray, "bw", dither=dither, strength=strength).labels, white)


def test_ordered_is_bayers_pattern():
    labels = vividq.remap(patches((64,) * 3, (128,) * 3, side=8), "bw", dither="ordered").labels
    assert_array_equal(labels[:, :8], np.tile([[0, 0], [1, 0]], (4, 4)))
    assert_array_equal(labels[:, 8:], np.tile([[0, 1], [1, 0]], (4, 4)))


@pytest.mark.parametrize("dither", vividq.DITHERS)
def test_strength_goes_from_no_dithering_to_all_of_it(dither):
    none, half, whole = (vividq.remap(PICTURE, "pico8", dither=dither, strength=s) for s in (0, 0.5, 1))
    assert_array_equal(none.labels, vividq.remap(PICTURE, "pico8").labels)
    assert none.score.mse < half.score.mse < whole.score.mse


@pytest.mark.parametrize("dither", WHOLE_ERROR)
def test_linear_mixes_light(dither):
    result = vividq.remap(patches((128, 128, 128), (0, 255, 0)), "bw", dither=dither, linear=True)
    assert means(result.labels) == pytest.approx([0.216, 0.715], abs=0.01)


@pytest.mark.parametrize("dither", WHOLE_ERROR)
def test_alpha_is_mixed_too(dither):
    result = vividq.remap(patches((0, 0, 0, 90)), "000 00000040 00000080 00000000", dither=dither)
    assert means(result.image)[0] == pytest.approx([0, 0, 0, 90], abs=3)


@pytest.mark.parametrize("dither", vividq.DITHERS)
def test_there_is_no_seam_between_chunks(monkeypatch, dither):
    image = np.dstack([PICTURE, PICTURE[::-1, :, 0]])
    whole = vividq.quantize(image, 8, dither=dither).image
    for module in ("labeler", "dithering"):
        monkeypatch.setattr(f"vividq.heuristics.labeling.{module}.CHUNK", 130)
    assert_array_equal(vividq.quantize(image, 8, dither=dither).image, whole)


@pytest.mark.parametrize("dither", vividq.DITHERS)
def test_still_pixels_stay_still_and_a_moving_thing_leaves_no_ghost(dither):
    ramp = np.tile(np.linspace(60, 200, 96).astype(np.uint8)[:, None], (48, 1, 3))
    frames = np.array([ramp] * 64)
    for time, frame in enumerate(frames):
        frame[8:40, time : time + 32] = 255
    labeler = Labeler(NumpyBackend(), np.array([[0] * 3, [255] * 3], np.uint8), RGB)
    *_, last = shown = np.array([p.pixels for p in label_frames(frames, labeler, Dither(dither))]).reshape(
        frames.shape
    )
    assert not ((shown[1:] != shown[:-1]) & (frames[1:] == frames[:-1])).any()
    assert_array_equal(last[:, 32:63], shown[0, :, 32:63])
    afresh = next(label_frames(frames[-1:], labeler, Dither(dither))).pixels.reshape(last.shape)
    assert last[8:40, :32].mean() == pytest.approx(afresh[8:40, :32].mean(), abs=4)
