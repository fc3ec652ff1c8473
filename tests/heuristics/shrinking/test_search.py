import re
import tracemalloc
from collections.abc import Sequence

import numpy as np
import pytest

import vividq
from tests.files import frames_in
from tests.reference import ROOT
from vividq.heuristics.budget import Budget
from vividq.heuristics.request import Engine
from vividq.heuristics.shrinking import scenes
from vividq.heuristics.shrinking.frames import Frames
from vividq.heuristics.shrinking.goal import Attempt, Candidate, QualityFloor
from vividq.heuristics.shrinking.passes import Pass
from vividq.heuristics.shrinking.search import Search
from vividq.io_utils.pictures.clips import Clip
from vividq.io_utils.pictures.frames import Timing
from vividq.objective.backends.choice import open_backend
from vividq.objective.perception import tuning
from vividq.objective.perception.bits import Deflate, Lzw
from vividq.objective.perception.meter import Meter, packed_rgba

LAKE, MARBLES, AGATE = (
    vividq.load(ROOT / "data" / "samples" / f"{n}.jpg") for n in ("lake", "marbles", "agate")
)


class Pan(Sequence):
    """Frames that are made when they are asked for."""

    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, n):
        return LAKE[100:220, range(self.count)[n] :][:, :160].copy()


def smallest(frames, quality, budget=None, effort="normal", colors=256, bits=Deflate, dither=1, **options):
    engine = Engine(open_backend("numba", 1), budget or Budget(), 0)
    return Search(Frames(frames, None, bits(), dither), QualityFloor(quality), engine, **options).run(
        Attempt(effort, colors)
    )


def clip_of(frames):
    return Clip(list(frames), Timing([100] * len(frames), 0))


def mean_score(originals, pictures):
    return np.mean(
        [Meter(packed_rgba(a)).score(packed_rgba(b)) for a, b in zip(originals, pictures, strict=True)]
    )


@pytest.fixture
def passes(monkeypatch):
    """The number of frames that each pass labels."""
    counts, run = [], Pass.run

    def counted(self, *arguments):
        counts.append(sum(map(len, self.chosen)))
        return run(self, *arguments)

    monkeypatch.setattr(Pass, "run", counted)
    return counts


@pytest.mark.parametrize("colors", [8, 40, 256])
@pytest.mark.parametrize("picture", [LAKE, MARBLES, AGATE], ids=["lake", "marbles", "agate"])
def test_a_floor_out_of_reach_is_given_up_early_and_the_one_named_works(picture, colors, passes):
    picture = picture[100:260, 100:300]
    note = vividq.shrink(picture, quality=97, colors=colors).note
    assert len(passes) <= 4
    if advice := re.search(r"-q (\d+) would work", note):
        named = int(advice[1])
        assert named <= vividq.shrink(picture, quality=named, colors=colors).quality < 100
    else:
        assert colors == 8
        assert "cannot reach any quality" in note


def test_under_the_floor_no_bytes_go_on_a_last_fraction_of_a_point(monkeypatch):
    small, large = Candidate(None, [], 79.0, 100), Candidate(None, [], 79.3, 150)
    assert max(small, large, key=QualityFloor(80).merit) is small
    assert max(small, large, key=QualityFloor(79.2).merit) is large
    monkeypatch.setattr(tuning, "MISS_SIZE_WEIGHT", 0)
    assert max(small, large, key=QualityFloor(80).merit) is large


def test_without_dithering_a_gradient_has_plain_steps():
    ramp = np.linspace([0, 40, 90], [255, 200, 100], 240).astype(np.uint8)[None].repeat(120, axis=0)

    def steps(dither):
        found = smallest([ramp], 90, colors=16, dither=dither)
        return np.count_nonzero(np.diff(found.labels[0]), axis=1).max()

    assert steps(0) <= 15 < steps(1)


def test_each_scene_of_a_gif_gets_a_palette_and_what_does_not_change_is_kept(monkeypatch):
    frames = [each[100:228, n : n + 200].copy() for each in (LAKE, MARBLES, AGATE) for n in (100, 103)]
    for frame in frames:
        frame[:20] = frames[0][:20]
    shrunk = vividq.shrink(clip_of(frames), format="gif", quality=99)
    shown = frames_in(shrunk.data, "RGB")
    assert shrunk.quality == pytest.approx(mean_score(frames, shown))
    assert all(np.array_equal(frame[:20], shown[0][:20]) for frame in shown)
    assert len(smallest(frames, 80).palette) <= 255
    monkeypatch.setattr(tuning, "NEW_SCENE_SHARE", 1)
    assert shrunk.quality > vividq.shrink(clip_of(frames), format="gif", quality=99).quality + 3


def test_a_long_clip_meets_its_size_in_few_whole_passes(passes):
    data = vividq.shrink(clip_of(Pan(48)), format="gif", max_bytes=120_000).data
    assert 108_000 <= len(data) <= 120_000
    assert passes.count(48) <= 3


def test_memory_does_not_grow_with_the_frames_and_progress_follows_them(monkeypatch):
    monkeypatch.setattr(scenes, "MAX_COLORS", 4000)

    def peak(count):
        class Store(list):
            """Spills nothing, but makes all its labels one array."""

            def append(self, labels):
                super().append(self[0] if self else labels)

        seen = []
        tracemalloc.start()
        smallest(Pan(count), -1e4, Budget(on_progress=seen.append), "fast", bits=Lzw, new_store=Store)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        fractions = [progress.fraction for progress in seen]
        assert len(set(fractions)) >= count
        assert fractions == sorted(fractions)
        return most

    assert peak(120) < 1.5 * peak(12)


def test_a_clip_that_is_cut_short_still_gets_labels_for_every_frame():
    shrunk = vividq.shrink(clip_of(Pan(5)), format="gif", time_limit=1e-6)
    assert shrunk.quality == pytest.approx(mean_score(Pan(5), frames_in(shrunk.data, "RGB")))
    assert (shrunk.stop_reason, shrunk.quality > 60) == ("time_limit", True)


def test_a_clip_gets_the_same_bytes_on_any_number_of_threads():
    clip = Clip(list(Pan(6)), Timing([100] * 6, 0))
    assert len({vividq.shrink(clip, format="gif", threads=threads).data for threads in (1, 2, 4)}) == 1


def test_a_long_clip_is_steered_to_its_floor_in_one_pass_on_any_threads(passes):
    frames = [each[100:196, n : n + 128] for each in (LAKE, AGATE) for n in range(100, 160, 3)]
    one, two = (vividq.shrink(clip_of(frames), format="gif", quality=85, threads=n) for n in (1, 2))
    assert (one.data == two.data, passes.count(len(frames))) == (True, 2)
    assert 85 <= mean_score(frames, frames_in(one.data, "RGB")) < 87.5


@pytest.mark.parametrize(("color", "side"), [((255, 0, 255), 2), ((255, 255, 225), 12)])
def test_a_colour_that_only_one_frame_of_a_long_clip_has_is_kept(color, side):
    frames = [np.roll(LAKE[100:164, 100:196], n, 1) for n in range(24)]
    for frame in frames:
        frame[:20] = 255
    frames[13][4:, 4:][:side, :side] = color
    shown = frames_in(vividq.shrink(clip_of(frames), format="gif").data, "RGB")
    assert shown[13][5, 5] == pytest.approx(color, abs=8)
