import io
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import vividq
from tests import reference

PICTURE = reference.picture(0)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("weights", [reference.CONTEST, reference.MSE, (0, 1, 1), (1, 0, 30), (1, 30, 0)])
def test_a_result_is_consistent_and_truly_scored(backend, weights):
    image = PICTURE.copy()
    result = vividq.solve(image, weights=weights, effort="fast", backend=backend)
    assert np.array_equal(image, PICTURE)
    assert np.array_equal(result.image, result.palette[result.labels])
    assert reference.count_colors(result.image) == 37
    assert result.score.total == pytest.approx(reference.score(image, result.image, weights))
    assert result.score == pytest.approx(vividq.score(image, result.image, weights=weights))
    assert (result.backend, result.stop_reason) == (backend, "finished")


def test_a_seed_fixes_the_result_whatever_the_threads_and_other_callers():
    def solve(threads):
        return vividq.solve(PICTURE, effort="normal", seed=5, threads=threads).labels

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(solve, [1, 2, 5])
    assert all(np.array_equal(first, other) for other in others)
    assert not np.array_equal(first, vividq.solve(PICTURE, effort="normal", seed=6).labels)


def test_arrays_pillow_images_and_paths_give_one_result(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    opaque = np.dstack([PICTURE, np.full(PICTURE.shape[:2], 255, np.uint8)])
    frozen = np.frombuffer(PICTURE.tobytes(), np.uint8).reshape(PICTURE.shape)
    expected = vividq.solve(PICTURE, effort="fast").image
    for image in (Image.fromarray(PICTURE), tmp_path / "a.png", opaque, np.asfortranarray(PICTURE), frozen):
        assert np.array_equal(vividq.solve(image, effort="fast").image, expected)


@pytest.mark.parametrize("period", [4, 5, 12, 36])
def test_the_sample_of_a_fast_search_keeps_step_with_no_pattern(period):
    stripes = np.resize(
        np.random.default_rng(0).integers(256, size=(period, 3), dtype=np.uint8), (360, 400, 3)
    )
    fast, normal = (vividq.solve(stripes, effort=effort) for effort in ("fast", "normal"))
    assert reference.count_colors(fast.image) == 37
    assert fast.score.total == pytest.approx(reference.score(stripes, fast.image))
    assert fast.score.total <= normal.score.total + 0.5


def test_a_result_saves_and_shows_itself(tmp_path):
    result = vividq.solve(PICTURE, effort="fast")
    result.save(tmp_path / "out.png")
    assert np.array_equal(vividq.load(tmp_path / "out.png"), result.image)
    assert np.array_equal(Image.open(io.BytesIO(result._repr_png_())).convert("RGB"), result.image)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_no_time_at_all_still_gives_a_valid_picture(backend):
    result = vividq.solve(PICTURE, time_limit=1e-9, backend=backend)
    assert (reference.count_colors(result.image), result.stop_reason) == (37, "time_limit")
    assert [progress.stage for progress in result.trace] == ["integer colours"]


def test_a_time_limit_cuts_a_search_short_in_the_middle():
    seen = []

    def dawdle(progress):
        seen.append(progress)
        time.sleep(0.05)

    result = vividq.solve(PICTURE, time_limit=0.5, on_progress=dawdle)
    assert result.stop_reason == "time_limit"
    assert len(seen) <= 15


def test_a_generous_time_limit_changes_nothing():
    limited, free = (vividq.solve(PICTURE, effort="normal", time_limit=limit) for limit in (1e6, None))
    assert limited.stop_reason == "finished"
    assert np.array_equal(limited.image, free.image)


def test_progress_rises_and_stop_iteration_returns_the_best_so_far():
    seen = []

    def stop_soon(progress):
        seen.append(progress.fraction)
        if len(seen) >= 6:
            raise StopIteration

    result = vividq.solve(PICTURE, on_progress=stop_soon)
    assert (result.stop_reason, reference.count_colors(result.image)) == ("interrupted", 37)
    assert seen == sorted(seen)
    assert 0 < seen[-1] < 0.1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("colors", 0),
        ("colors", 4097),
        ("colors", 3.5),
        ("weights", (1, 2)),
        ("weights", (0, 0, 0)),
        ("weights", (1, -1, 1)),
        ("weights", (1, float("nan"), 1)),
        ("weights", "123"),
        ("weights", (1e308, 0, 0)),
        ("effort", "hard"),
        ("time_limit", 0),
        ("time_limit", float("nan")),
        ("seed", -1),
        ("backend", "abacus"),
        ("threads", 0),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        vividq.solve(PICTURE, **{name: value})


def test_too_few_pixels_and_unequal_sizes_are_refused():
    with pytest.raises(ValueError, match="36 pixels"):
        vividq.solve(PICTURE[:6, :6])
    with pytest.raises(ValueError, match="64×64"):
        vividq.score(PICTURE, PICTURE[1:])
