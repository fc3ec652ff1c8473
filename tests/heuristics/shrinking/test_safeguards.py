"""Each safeguard, on a picture that needs it: the damage is under a bound with it, and over that without."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import vividq
from tests.files import frames_in
from tests.heuristics.shrinking.damage import speck, stain
from tests.reference import ROOT
from vividq.heuristics.shrinking import rate_control
from vividq.heuristics.shrinking.goal import QualityFloor
from vividq.heuristics.shrinking.scenes import PixelCounts
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.frames import Timing
from vividq.objective.perception import tuning
from vividq.objective.perception.bits import Deflate

LAKE = vividq.load(ROOT / "data" / "samples" / "lake.jpg")
MARBLES = vividq.load(ROOT / "data" / "samples" / "marbles.jpg")[100:300, 100:400].copy()
NO_SLACK = {"deflate": 1}
NO_LIMITS = {"ERROR_LIMITS": np.ones(4, np.float32)}


@pytest.fixture
def guards(monkeypatch):
    def guards(measure, bound, **switched_off):
        assert measure() < bound
        with monkeypatch.context() as patch:
            for name, value in switched_off.items():
                patch.setattr(tuning, name, value)
            assert measure() > bound

    return guards


def shrunk(pixels, **options):
    return frames_in(vividq.shrink(pixels, **options).data, "RGBA"[: pixels.shape[2]])[0]


def played(pictures, **options):
    clip = Clip(pictures, Timing([100] * len(pictures), 0))
    return frames_in(vividq.shrink(clip, format="gif", **options).data, "RGB")


def page(shift=0):
    """Lines of coloured text, with room around them."""
    picture = Image.new("RGB", (1200, 800), (30, 32, 36))
    for n, fill in enumerate(["#eee", "#e8c050", "#70b0f0", "#90d080", "#f07080"] * 2):
        place, font = (40 + n + shift, 40 + 41 * n), ImageFont.load_default(26)
        ImageDraw.Draw(picture).text(place, "Sphinx of black quartz, judge my vow. "[n:] * 2, fill, font)
    return np.array(picture.resize((600, 400), Image.LANCZOS))


def shadow(noise=0):
    """A window over a soft shadow."""
    alpha = Image.new("L", (400, 300))
    ImageDraw.Draw(alpha).rectangle((60, 60, 340, 250), fill=150)
    alpha = np.array(alpha.filter(ImageFilter.GaussianBlur(18)))
    picture = np.zeros((300, 400, 4), np.uint8)
    picture[..., 3] = alpha + (alpha > 3) * np.random.default_rng(0).integers(-noise, noise + 1, alpha.shape)
    picture[50:230, 60:340] = np.dstack([page()[:180, :280], np.full((180, 280), 255)])
    return picture


def sky():
    """A smooth gradient over a busy photograph."""
    rows, columns = np.mgrid[:120, :300]
    picture = np.vstack([MARBLES[:120], MARBLES])
    picture[:120] = np.dstack([70 + rows / 2 + columns / 20, 120 + rows / 2, 220 + columns / 30])
    return picture


def test_text_has_no_specks(guards):
    guards(lambda: speck(page(), shrunk(page())), 12, **NO_LIMITS)


def test_text_has_no_stains(guards):
    guards(lambda: stain(page(), shrunk(page())), 10, ERROR_LIMITS=np.float32([0.075, 1, 1, 0.075]))


def test_faint_grey_pixels_among_faint_red_ones_take_no_tint(guards, monkeypatch):
    monkeypatch.setattr(tuning, "MIN_SLACK", NO_SLACK)  # In so flat a picture, it would guard them too.
    rng, picture = np.random.default_rng(0), np.zeros((400, 400, 4), np.uint8)
    picture[:60, :, 0], picture[:60, :, 3] = 220, rng.integers(1, 40, (60, 400))
    picture[:60, :, 1] = rng.integers(0, 40, (60, 400))
    picture[5:60:10, 5::20] = (235, 235, 235, 12)

    def tint():
        greys = shrunk(picture)[5:60:10, 5::20].astype(int)
        return (np.ptp(greys[..., :3], axis=2) * greys[..., 3] / 255).max()

    guards(tint, 13, TRANSLUCENT_TINT=1)


def test_the_error_limit_follows_the_quality():
    low, high = (speck(page(), shrunk(page(), quality=quality)) for quality in (50, 92))
    assert high < 8 < 12 < low < 20


def test_text_has_no_specks_in_an_animation(guards):
    pictures = [page(shift) for shift in (0, 1, 5)]
    guards(lambda: max(map(speck, pictures, played(pictures))), 12, **NO_LIMITS)


def test_small_lights_in_one_frame_keep_their_colours(guards):
    pictures, lights = [MARBLES[:, n : n + 250].copy() for n in range(4)], (150, slice(10, 240, 80))
    pictures[2][lights] = (0, 255, 0), (255, 0, 255), (0, 0, 255)

    def error():
        return np.abs(played(pictures, colors=128)[2] - pictures[2].astype(int))[lights].max()

    guards(error, 40, OUTLIER=np.inf)


def test_a_gradient_beside_a_photograph_stays_smooth(guards):
    def roughness():
        return np.abs(np.diff(shrunk(sky(), quality=75) - sky().astype(int), axis=0))[:110].mean()

    guards(roughness, 1, GRAIN_POWERS=(0, 0))


def test_a_shadow_has_no_rings(guards):
    def error():
        return np.abs(shrunk(shadow())[..., 3] - shadow()[..., 3].astype(int)).max()

    guards(error, 10, SHADOW_WEIGHT=0)


def test_noise_in_a_shadow_costs_little(guards):
    plain = len(vividq.shrink(shadow()).data)
    guards(lambda: len(vividq.shrink(shadow(noise=2)).data) / plain, 1.23, ROUNDING_VARIANCE=np.inf)


def test_faint_lines_are_not_lost(guards):
    picture = page()
    picture[220:, 0] = picture[220:, 300] = picture[300] = (40, 42, 46)

    def error():
        return np.abs(shrunk(picture) - picture.astype(int))[230:290].max()

    guards(error, 6, MIN_SLACK=NO_SLACK)


def test_faint_buttons_keep_their_round_corners(guards):
    buttons = Image.fromarray(page()[270:])
    for n in range(6):
        ImageDraw.Draw(buttons).rounded_rectangle((20 + 90 * n, 20, 60 + 93 * n, 50 + n), 7 + n, (44, 46, 50))
    picture = np.vstack([page()[:270], buttons.filter(ImageFilter.GaussianBlur(0.6))])

    def error():
        return np.abs(shrunk(picture) - picture.astype(int))[280:].max()

    guards(error, 8, MIN_SLACK=NO_SLACK)


def test_a_photograph_has_the_whole_limits_for_dithering_even_on_a_page():
    def least_slack(flat_share, log_lambda):
        control = rate_control.RateControl(
            QualityFloor(80), Deflate(), PixelCounts(1e6, *[1e6 * (1 - flat_share)] * 2)
        )
        control.log_lambda = log_lambda
        return control.least_slack

    assert least_slack(0, 6) == least_slack(0.9, 2) == 1
    assert least_slack(0.9, 6) < 0.4 < least_slack(0.9, 3) < 1


def test_a_low_floor_does_not_ruin_a_photograph(guards):
    def loss():
        return 100 - vividq.shrink(MARBLES, quality=10).quality

    guards(loss, 60, DAMPING={"deflate": 0}, MAX_RISE={"deflate": 100})


def test_a_tight_budget_leaves_no_smears(guards):
    grass = np.random.default_rng(0).integers(0, 256, (150, 200, 3), np.uint8) // np.uint8([3, 2, 5])
    grass = np.array(Image.fromarray(grass).resize((400, 300), Image.BICUBIC))

    def smear(picture, **goal):
        """Of the changes from pixel to pixel, how many times more are down than across."""
        picture = shrunk(picture, format="gif", **goal)[..., 1].astype(int)
        return np.abs(np.diff(picture, axis=0)).mean() / np.abs(np.diff(picture, axis=1)).mean()

    guards(lambda: smear(grass, max_bytes=26_000), 1.55, POOR_QUALITY=-np.inf)
    guards(lambda: smear(grass, quality=0), 1.19, SMEAR_GAP=1)
    assert smear(MARBLES, max_bytes=9000) < 1.55


def test_what_has_moved_on_leaves_no_ghost(guards):
    pictures = [page(), page()]
    pictures[0] = np.where(
        (page() == page()[0, 0]).all(axis=2, keepdims=True), page(), page().clip(0, 240) + 15
    )

    def ghost():
        first, second = played(pictures)
        return np.mean((first == second).all(axis=2)[(pictures[0] != pictures[1]).any(axis=2)])

    guards(ghost, 0.25, MOVED_LEVELS=255)


def test_alpha_254_beside_255_needs_no_second_palette(guards):
    picture = np.dstack([MARBLES, np.full(MARBLES.shape[:2], 254, np.uint8)])
    picture[:20, :, 3] = 255
    guards(
        lambda: len(vividq.shrink(picture, quality=75).data) / len(vividq.shrink(MARBLES, quality=75).data),
        1.3,
        NEARLY_OPAQUE=255,
    )
