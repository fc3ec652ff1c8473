import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

import vividq
from tests import reference
from tests.tile_art import LIMITS, art_levels, shown, tiles_of

PHOTO = np.array(Image.open(reference.ROOT / "data" / "samples" / "lake.jpg").resize((128, 96)))
SPRITE = np.dstack([PHOTO, 255 * (np.hypot(*(np.indices((96, 128)) - 48)) < 40)]).astype(np.uint8)


def stored(result, flips=True, tile=(8, 8)):
    """Count the distinct grids of entry numbers."""
    turns = [(), (0,), (1,), (0, 1)] if flips else [()]
    entries = result.labels % result.palettes.shape[1]
    return len({min(np.flip(one, axes).tobytes() for axes in turns) for one in tiles_of(entries, *tile)})


def check(result, tile=(8, 8)):
    """Each tile keeps to its palette, and the PNG has the palettes in order."""
    colors, image = result.palettes.shape[1], Image.open(io.BytesIO(result.to_bytes()))
    assert_array_equal(result.labels // colors, result.assignment.repeat(tile[1], 0).repeat(tile[0], 1))
    assert_array_equal(np.array(image), result.labels)
    assert image.getpalette() == result.palettes[..., :3].ravel().tolist()
    assert_array_equal(result.image, result.palette[result.labels])


@pytest.mark.parametrize("target", LIMITS)
@pytest.mark.parametrize("options", [{}, {"dither": "floyd-steinberg", "space": "oklab"}])
def test_a_target_gets_what_it_can_show(target, options):
    (palettes, colors, bits), result = (
        LIMITS[target],
        vividq.tiles(PHOTO, target=target, effort="fast", **options),
    )
    check(result)
    assert result.palettes.shape == (palettes, colors, 3)
    assert np.isin(result.palettes, shown(range(2**bits), bits)).all()
    assert (result.palettes[:, 0] == result.palettes[0, 0]).all() == (target != "gbc")
    assert result.changed is None


@settings(max_examples=60, deadline=None)
@given(
    st.sampled_from(
        [
            PHOTO[:48, :48],
            SPRITE[:48, :48],
            PHOTO[:48, :48] // 64 * 64,
            0 * SPRITE[:48, :48],
            PHOTO[:48, :48, 0],
        ]
    ),
    st.sampled_from([(8, 8), (1, 1), (48, 1), (16, 12), (48, 48)]),
    st.integers(1, 9),
    st.integers(2, 20),
    st.fixed_dictionaries(
        {},
        optional={
            "bits": st.sampled_from([1, 3, (5, 6, 5), 7]),
            "backdrop": st.sampled_from(["auto", "none", "#f0f"]),
            "max_tiles": st.integers(1, 30),
            "flips": st.booleans(),
            "space": st.sampled_from(vividq.SPACES),
            "dither": st.sampled_from(vividq.DITHERS),
            "mask": st.just(np.tri(48)),
            "time_limit": st.just(1e-4),
        },
    ),
)
def test_any_choice_of_options_is_kept(image, tile, palettes, colors, options):
    result = vividq.tiles(image, tile=tile, palettes=palettes, colors=colors, effort="fast", **options)
    check(result, tile)
    assert result.palettes.shape[:2] == (palettes, colors)
    assert (
        result.tile_count
        == stored(result, options.get("flips", True), tile)
        <= options.get("max_tiles", 48**2)
    )
    if options.get("backdrop") == "#f0f":
        assert (result.palettes[:, 0, :3] == (255, 0, 255)).all()
    if image.shape[2:] == (4,) and "max_tiles" not in options:
        assert_array_equal(result.labels % colors == 0, image[..., 3] == 0)
        assert_array_equal(result.image[..., 3], image[..., 3])


def test_more_effort_and_more_freedom_give_less_error():
    def error(**options):
        return vividq.tiles(PHOTO, colors=4, bits=5, **options).score.mse

    assert error() < error(effort="fast") < 0.5 * error(palettes=1)
    assert error(backdrop="none") < error(backdrop="auto") < 0.9 * error(backdrop="#f0f")


def test_a_seed_fixes_the_result_whatever_the_threads():
    one, three = (vividq.tiles(PHOTO, target="gbc", threads=threads, seed=5) for threads in (1, 3))
    assert one.to_bytes() == three.to_bytes()
    assert set(one.statistics.moves) == {"clone", "relocate", "attract", "shake"}
    assert all(counts.tried for counts in one.statistics.moves.values())


def test_at_temperature_0_the_search_only_descends():
    rounds = vividq.tiles(PHOTO, target="gbc", temperature=0).statistics.rounds
    assert np.diff([each.score for each in rounds if each.stage == "lattice"]).max() <= 1e-3


def test_a_mask_lowers_the_error_where_it_is_white():
    (mask := np.zeros(PHOTO.shape[:2], bool))[40:64, 40:80] = True
    plain, masked = (
        vividq.tiles(PHOTO, target="gbc", mask=each).image - PHOTO.astype(float) for each in (None, mask)
    )
    assert (masked[mask] ** 2).mean() < 0.7 * (plain[mask] ** 2).mean()


def test_a_large_picture_is_searched_on_a_sample(monkeypatch):
    whole = vividq.tiles(PHOTO, target="snes")
    monkeypatch.setattr("vividq.heuristics.tiling.search.MAX_SAMPLE", 100)
    check(sampled := vividq.tiles(PHOTO, target="snes"))
    assert sampled.score.mse < 1.2 * whole.score.mse


@pytest.mark.parametrize("dither", ["floyd-steinberg", "ordered", "blue-noise"])
def test_dithering_smooths_a_sky_and_leaves_no_seams(dither):
    y, x = np.indices((64, 128))
    sky = np.dstack([40 + x, 60 + x // 2 + y, 230 - y]).astype(np.uint8)
    plain, mixed = (vividq.tiles(sky, target="megadrive", dither=each).image for each in (None, dither))
    plain, mixed = (gaussian_filter(image - sky.astype(float), (2, 2, 0)) for image in (plain, mixed))
    assert (mixed**2).mean() < 0.35 * (plain**2).mean()
    steps = np.abs(np.diff(mixed, axis=1)).mean(axis=(0, 2))
    assert steps[7::8].mean() < 1.5 * steps.mean()


@pytest.mark.parametrize("target", LIMITS)
@pytest.mark.parametrize(("seed", "overlap", "most"), [(0, 1, 16), (1, 2, 4), (2, 3, 8), (3, 2, 3)])
def test_art_that_fits_comes_back_exact_however_it_was_widened(target, seed, overlap, most):
    levels, bits = art_levels(target, seed, overlap, most), LIMITS[target][2]
    shifted = levels << 8 - bits
    art = [shown(levels, bits), shifted, shifted | shifted >> bits | shifted >> 2 * bits][seed % 3]
    result = vividq.tiles(
        art.astype(np.uint8), target=target, dither="floyd-steinberg", space=vividq.SPACES[seed % 3]
    )
    check(result)
    assert_array_equal(result.image, shown(levels, bits))
    assert result.changed == []


@pytest.mark.parametrize("target", LIMITS)
@pytest.mark.parametrize("image", [PHOTO, SPRITE], ids=["photo", "sprite"])
def test_our_own_result_comes_back_exact(target, image):
    first = vividq.tiles(image, target=target, effort="fast", seed=1).image
    assert_array_equal(vividq.tiles(first, target=target, effort="fast").image, first)


def test_a_backdrop_is_widened_as_the_art_is():
    levels = art_levels("snes", 0)
    found = vividq.tiles(shown(levels, 5), target="snes").palettes[0, 0]
    result = vividq.tiles((levels * 8).astype(np.uint8), target="snes", backdrop=(found >> 3 << 3).tolist())
    assert_array_equal(result.image, shown(levels, 5))


@pytest.mark.parametrize("target", ["snes", "gbc"])
def test_art_that_nearly_fits_changes_only_the_tiles_that_it_names(target):
    art = shown(art_levels(target, 0, most=16), 5)
    art[16:24, 40:48] = shown(np.arange(192).reshape(8, 8, 3) % 23, 5)
    result = vividq.tiles(art, target=target)
    assert result.changed == [(40, 16)]
    assert (
        (result.image != art).any(axis=2).sum() == (result.image != art)[16:24, 40:48].any(axis=2).sum() > 0
    )


def test_a_stray_pixel_does_not_change_how_shifted_art_is_read():
    art = (art_levels("snes", 0, most=16) * 8).astype(np.uint8)
    wanted, art[0, 0] = shown(art >> 3, 5), (255, 255, 255)
    assert_array_equal(vividq.tiles(art, target="snes").image[8:], wanted[8:])


@pytest.mark.parametrize("target", ["snes", "megadrive"])
def test_a_key_color_does_not_change_how_shifted_art_is_read(target):
    levels, bits = art_levels("gbc", 0) >> 5 - LIMITS[target][2], LIMITS[target][2]
    art = (levels << 8 - bits).astype(np.uint8)
    art[:24] = 255, 0, 255
    assert_array_equal(vividq.tiles(art, target=target, backdrop="#f0f").image[24:], shown(levels, bits)[24:])


@pytest.mark.parametrize("dither", ["floyd-steinberg", "ordered"])
def test_a_dithered_sky_is_no_worse_for_having_several_palettes(dither):
    y, x = np.indices((144, 160))
    sky = np.dstack([40 + y, 90 + 0.8 * y + 0.1 * x, 230 - 0.4 * x]).astype(np.uint8)
    one, four = (
        vividq.tiles(sky, target="megadrive", palettes=count, dither=dither).image for count in (1, 4)
    )
    one, four = (gaussian_filter(image - sky.astype(float), (2, 2, 0)) for image in (one, four))
    assert (four**2).mean() < 0.7 * (one**2).mean()


def test_a_grey_photograph_is_not_taken_for_art():
    assert vividq.tiles(PHOTO[..., 1], target="snes", effort="fast").changed is None


def test_equal_and_flipped_tiles_are_stored_once():
    corner = PHOTO[:32, :32]
    mirrored = np.vstack([top := np.hstack([corner, corner[:, ::-1], corner]), top[::-1]])
    assert (
        vividq.tiles(mirrored, target="snes").tile_count
        <= 16
        < 48
        < vividq.tiles(mirrored, flips=False).tile_count
    )


def merged_afterwards(result, limit):
    """Replace one of the two nearest tiles with the other, or a flip of it, until few enough are left."""
    tiles = np.array(tiles_of(result.image), float)
    turned = np.array([np.flip(tiles, axes) for axes in [(), (1,), (2,), (1, 2)]])
    gaps = np.array([((turned - one) ** 2).sum(axis=(2, 3, 4)) for one in tiles])
    nearest, kept = gaps.min(axis=1) + np.diag(np.full(len(tiles), np.inf)), np.ones(len(tiles), bool)
    while kept.sum() > limit:
        kept[dropped := nearest.min(axis=1).argmin()] = False
        nearest[dropped] = nearest[:, dropped] = np.inf
    choices = turned[:, kept].reshape(-1, 8, 8, 3)
    return np.mean([((choices - one) ** 2).mean(axis=(1, 2, 3)).min() for one in tiles_of(PHOTO)])


@pytest.mark.parametrize(("target", "limit"), [("snes", 120), ("snes", 40), ("gbc", 60)])
def test_the_limit_on_tiles_beats_merging_afterwards(target, limit):
    result = vividq.tiles(PHOTO, target=target, max_tiles=limit)
    assert 0.9 * limit <= stored(result) <= limit
    assert result.score.mse < 0.9 * merged_afterwards(vividq.tiles(PHOTO, target=target), limit)


def test_a_targets_own_limit_applies_and_empty_space_stays_empty():
    sheet = np.dstack([reference.picture(0, 208), np.full((208, 208), 255, np.uint8)])
    sheet[:16] = 0
    result = vividq.tiles(sheet, target="gbc", effort="fast", dither="ordered")
    assert stored(result) <= 512
    assert_array_equal(result.image[..., 3], sheet[..., 3])


@pytest.mark.parametrize("kind", ["png", "gif", "webp"])
def test_every_palettes_entry_0_is_transparent_in_a_file(kind):
    result = vividq.tiles(SPRITE, target="snes", effort="fast", scale=2)
    assert_array_equal(vividq.load(result.to_bytes(kind)), result.image)
    assert result.image.shape == (192, 256, 4)


@pytest.mark.parametrize(
    ("image", "options", "words"),
    [
        (PHOTO[:90, :125], {}, "125×90 .* --width 128 --height 88"),
        (vividq.animation([PHOTO, PHOTO[::-1]], 1), {}, "still picture"),
        (PHOTO, {"target": "nes"}, "one of snes"),
        (PHOTO, {"target": "gbc", "colors": 16}, "at most 4 for gbc"),
        (PHOTO, {"target": "megadrive", "palettes": 8}, "at most 4 for megadrive"),
        (PHOTO, {"target": "megadrive", "bits": 5}, "3 for megadrive"),
        (PHOTO, {"target": "gba", "tile": 16}, "8x8 for gba"),
        (PHOTO, {"target": "snes", "max_tiles": 2000}, "at most 1024"),
        (PHOTO, {"target": "snes", "backdrop": "none"}, "a colour or auto"),
        (PHOTO, {"palettes": 17}, "at most 16"),
        (PHOTO, {"backdrop": "pink"}, "backdrop must be"),
        (PHOTO, {"tile": (8, 0)}, "tile must be"),
        (np.zeros((600, 600), np.uint8), {"tile": 1}, "262,144 tiles"),
        (SPRITE, {"colors": 1}, "at least 2"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_what_to_change(image, options, words):
    with pytest.raises(ValueError, match=words):
        vividq.tiles(image, **options)
