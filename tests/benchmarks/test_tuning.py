"""Each constant of `shrink`, switched off: some figure must get worse by 1% or more.

Those that the ordinary tests switch off are not repeated here.
"""

import os
import re
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import vividq
from tests.files import frames_in, saved
from tests.heuristics.shrinking import test_safeguards as made
from tests.heuristics.shrinking.damage import speck
from tests.reference import ROOT
from vividq.api.shrinking import candidates
from vividq.api.shrinking.packer import Packer
from vividq.heuristics.shrinking.frames import Frames
from vividq.heuristics.shrinking.goal import gap_of
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.frames import Timing
from vividq.objective.perception import tuning

NAMES = [name for name in vars(tuning) if name.isupper()]


@cache
def load(name, height=360, width=480):
    return np.ascontiguousarray(vividq.load(Path(os.environ["VIVIDQ_DATA"], f"{name}.png"))[:height, :width])


def screens():
    return [load(f"published/screens/{name}", 500, 700) for name in ("fastapi_debugger", "godot_editor")]


def photos():
    return [load(f"gb82/photos/{name}") for name in ("baby", "house")]


def art():
    return [load(f"published/art/{name}") for name in ("burgers", "truck")]


def sprites():
    return [load(f"published/sprites/{name}", 256, 1024) for name in ("crow", "van", "bush")]


@cache
def films(count=8):
    video = Path(os.environ["VIVIDQ_DATA"], "videos", "bunny.mp4")
    frames = vividq.load_clip(video, width=200, fps=12.5).frames[:count]
    return [Clip(frames, Timing([80] * len(frames), 0))]


def size(pictures, *qualities, **options):
    """The bytes at a score. A result that is over or under another is put on a par, at the usual slope."""

    def measure():
        found = [vividq.shrink(each, quality=q, **options) for each in pictures() for q in qualities]
        return np.exp(
            np.mean(
                [np.log(len(s.data) * (gap_of(s.quality) ** 0.7 if s.quality < 100 else 1)) for s in found]
            )
        )

    return measure


def calls(owner, name, pictures, *goals):
    """How often a costly step is taken."""

    def measure():
        with mock.patch.object(owner, name, side_effect=getattr(owner, name), autospec=True) as step:
            for each in pictures():
                for goal in goals:
                    vividq.shrink(each, **goal)
        return 1 + step.call_count

    return measure


def scorings(pictures, *goals):
    return calls(Frames, "score", pictures, *goals)


def error(make, where=np.s_[:], **options):
    """The worst pixel's error, in levels."""
    return lambda: 1 + np.abs(made.shrunk(make(), **options) - make().astype(int))[where].max()


def faint_lines():
    picture = made.page()
    picture[220:, 300] = picture[300] = (40, 42, 46)
    return picture


def dark_rims():
    texture = np.dstack([made.MARBLES, np.pad(np.full((180, 280), 255, np.uint8), 10)])
    return 255 - frames_in(vividq.shrink(saved(texture), replacing=True).data)[0][9, 10:-10, :3].mean()


def flat_error():
    picture = made.sky()
    picture[40:56, 96:112] = picture[48, 104]
    return 1 + np.abs(made.shrunk(picture, colors=32, quality=0) - picture.astype(int))[40:56, 96:112].max()


def masked_error():
    mask = np.zeros(made.MARBLES.shape[:2], bool)
    mask[:, :60] = True
    return np.abs(made.shrunk(made.MARBLES, mask=mask) - made.MARBLES.astype(int)).mean()


def bytes_of(pictures, **options):
    return lambda: sum(len(vividq.shrink(each, **options).data) for each in pictures())


Q80, Q91, GIF = {"quality": 80}, {"quality": 91}, {"format": "gif"}
PHOTOS, ART = size(photos, 75), size(art, 84)
SPRITES, FILM = size(sprites, 86), size(films, 70, **GIF)
# Each of these is worth about 1% over whole sets, which is within the noise of a few pictures.
TOGETHER = {"COARSE_POWER": 0, "REPEAT_POWER": 0, "SOLID": 0, "WEIGHT_POWER": 1, "LITERAL_BITS": 0}
# For each constant, the value that switches it off, and the figure that then grows.
CASES = {
    "FLAT_SHARE": (2, flat_error),
    "BLEED_SHARE": (0, dark_rims),
    "PLANS": (dict.fromkeys(tuning.PLANS, tuning.PLANS["fast"]), PHOTOS),
    "LANES": (tuning.LANES * np.float32([1, 0, 0]), PHOTOS),
    "SMALL_BLUE_WEIGHT": (1, SPRITES),
    "GRAIN_FLOOR": (1e-2, error(made.sky, np.s_[:110], quality=75)),
    "MIN_WEIGHT": (1e-9, masked_error),
    "ALPHA_GAP": (9, error(made.shadow, np.s_[..., 3])),
    "SHADOW_VARIANCE": ((0, np.inf), SPRITES),
    "LIMIT_POWERS": (0, lambda: speck(made.page(), made.shrunk(made.page(), quality=92))),
    "LIFTED_FROM": (np.inf, lambda: 100 - vividq.shrink(made.MARBLES, max_bytes=3000).quality),
    "GRAIN_SLACK": (1e9, error(faint_lines, np.s_[230:290])),
    "RARE_ENTRY_BITS": (0, SPRITES),
    "MATCH_BITS": (0, size(photos, 70, 75, 80)),
    "LENGTH_BITS": (0, ART),
    "CODE_BITS": (1, FILM),
    "LZW_RARITY": (0, FILM),
    "LZW_RUN_BITS": (0, FILM),
    "SAMPLE_PIXELS": (1000, ART),
    "CAREFUL_GAP": (0, size(sprites, 91, 92, 93.5)),
    "REFIT_STEP": (0, size(photos, 75, 80, 84)),
    "TYPICAL_LAMBDA": (1, bytes_of(photos)),
    "GAP_POWER": (1e-9, bytes_of(screens, quality=40)),
    "SPARSENESS_POWER": (0, bytes_of(screens)),
    "FLAT_STEEPNESS": (0, scorings(screens, Q91)),
    "TYPICAL_BITS": (100, scorings(photos, {"max_bytes": 20_000})),
    "SLOPES": ({"quality": -3, "bytes": 3}, scorings(photos, Q80, {"max_bytes": 20_000})),
    "MIN_LAMBDA": (1e-9, scorings(screens, {"quality": 99})),
    "SMALL_PIXELS": (1, lambda: 100 - vividq.shrink(load("published/sprites/tile")).quality),
    "WIDENING": (1, scorings(lambda: photos() + sprites(), Q80, {"quality": 86})),
    "FAR_MISS": (9, scorings(photos, {"quality": 85, "colors": 32})),
    "MIN_GAIN": (0.9, calls(candidates, "_plain", photos, {"quality": 84})),
    "LONG_CLIP": (10**6, scorings(lambda: films(48), {"quality": 70} | GIF)),
    "LOOKAHEAD": (0, FILM),
    "HOLD_LEVELS": (1e-6, FILM),
    "MIN_HELD_RUN": (
        1,
        size(
            lambda: [Clip([made.LAKE[n : n + 200, :300].copy() for n in range(6)], Timing([80] * 6, 0))], 75
        ),
    ),
    "MARK_SHARE": (1, bytes_of(lambda: [made.MARBLES[:16, :16] // 64])),
    "PACKING_SHARE": (0, bytes_of(photos, time_limit=100)),
    "MIN_SHARE_OF_ESTIMATE": ({"png": 0}, calls(Packer, "exact", photos, Q80)),
}


def test_the_constants_are_few_and_each_is_switched_off_somewhere():
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/shrinking/test_*.py"))
    assert [
        name for name in NAMES if name not in CASES | TOGETHER and not re.search(rf'\b{name}["=]', tests)
    ] == []
    assert len(NAMES) <= 65


@cache
def with_all(measure):
    return measure()


@pytest.mark.usefixtures("shared_data")
@pytest.mark.parametrize("name", CASES)
def test_switched_off(name, check, monkeypatch):
    value, measure = CASES[name]
    before = with_all(measure)
    monkeypatch.setattr(tuning, name, value)
    check(f"without {name}: its figure / that with it", measure() / before, at_least=1.01)


@pytest.mark.usefixtures("shared_data")
def test_switched_off_together(check):
    measure = size(lambda: art() + sprites() + screens(), 80)
    before = measure()
    with mock.patch.multiple(tuning, **TOGETHER):
        check("without the five least: bytes / those with them", measure() / before, at_least=1.01)
