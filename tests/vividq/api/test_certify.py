import numpy as np
import pytest

import vividq
from tests import bound_reference as exhaustive
from tests import reference
from vividq.api import certify as certificate

PICTURE = reference.picture(2)


@pytest.mark.parametrize("seed", range(60))
def test_the_bound_never_exceeds_the_enumerated_optimum_and_comes_near_it(seed):
    rng = np.random.default_rng(seed)
    pixels, weights = exhaustive.few_colors(rng), exhaustive.random_weights(rng)
    colors, seen = min(rng.integers(1, 4), len(pixels)), []
    result = vividq.solve(pixels[None], colors=colors, weights=weights, effort="fast")
    found = vividq.certify(
        pixels[None], colors=colors, weights=weights, gap=1e-4, result=result, on_progress=seen.append
    )
    optimum = exhaustive.integer_optimum(pixels, colors, weights)
    assert found.lower_bound <= optimum <= found.upper_bound + 1e-6
    assert all(progress.score <= found.lower_bound for progress in seen)
    assert optimum - found.lower_bound <= 0.01 * optimum + (found.upper_bound - optimum) / 2 + 1e-9


def test_one_colour_is_not_overstated_between_integer_caps():
    found = vividq.certify(np.array([[[100, 0, 0]]], np.uint8), colors=1, gap=0)
    assert found.upper_bound == pytest.approx(4811.67, abs=0.01)
    assert 4811.6 <= found.lower_bound <= found.upper_bound


@pytest.mark.parametrize("seed", range(8))
def test_integer_colours_close_most_of_the_gap_that_real_ones_leave(seed):
    pixels = np.random.default_rng(seed).integers(30, 226, (5, 3), np.uint8)
    result = vividq.solve(pixels[None], colors=3, effort="normal")
    real, integer = (
        best(pixels, 3, reference.CONTEST) for best in (exhaustive.optimum, exhaustive.integer_optimum)
    )
    found = vividq.certify(pixels[None], colors=3, gap=0, result=result)
    assert (real + integer) / 2 < found.lower_bound <= integer


@pytest.mark.parametrize(("weights", "gap"), [(reference.CONTEST, 0.0025), (reference.MSE, 0.05)])
def test_the_gap_is_reached_with_any_number_of_threads(weights, gap):
    one, two = (vividq.certify(PICTURE, colors=6, weights=weights, gap=gap, threads=n) for n in (1, 2))
    assert (one.stop_reason, one.lower_bound) == ("gap", two.lower_bound)
    assert 0 < one.gap == (one.upper_bound - one.lower_bound) / one.upper_bound <= gap
    assert (
        one.lower_bound
        < vividq.solve(PICTURE, colors=6, weights=weights, effort="normal", seed=1).score.total
    )


def test_a_grid_that_suits_only_the_given_palette_is_refined():
    """With one colour there are no boundaries, so the first grid seems to lose nothing."""
    result = vividq.solve(PICTURE, colors=1, weights=reference.MSE, effort="fast")
    best = vividq.solve(PICTURE, colors=3, weights=reference.MSE, effort="normal").score.total
    found = vividq.certify(PICTURE, colors=3, weights=reference.MSE, result=result)
    assert found.stop_reason == "stalled"
    assert 0.92 * best < found.lower_bound < best


def test_an_interrupted_bound_is_the_last_one_reported():
    seen = []

    def stop_after_three_rises(progress):
        seen.append(progress)
        if len({progress.score for progress in seen}) > 3:
            raise StopIteration

    found = vividq.certify(PICTURE, gap=0, on_progress=stop_after_three_rises)
    assert (found.stop_reason, found.lower_bound) == ("interrupted", seen[-1].score)
    for values in ([p.score for p in seen], [p.fraction for p in seen]):
        assert values == sorted(values)
    assert 0 <= seen[0].fraction < seen[-1].fraction < 1


def test_with_no_time_there_is_still_the_bound_of_unlimited_colours():
    found = vividq.certify(PICTURE, time_limit=1e-6)
    assert found.stop_reason == "time_limit"
    assert 0.5 * found.upper_bound < found.lower_bound < found.upper_bound
    assert "time limit" in str(found)


def test_a_flat_picture_says_that_the_gap_is_out_of_reach():
    found = vividq.certify(np.zeros((20, 20, 3), np.uint8))
    assert (found.lower_bound, found.gap, found.stop_reason) == (0, 1, "stalled")
    assert "out of reach" in str(found)


def test_a_picture_that_needs_no_change_has_no_gap():
    found = vividq.certify(
        PICTURE // 128 * 100, colors=reference.count_colors(PICTURE // 128), weights=reference.MSE, gap=0
    )
    assert (found.lower_bound, found.upper_bound, found.gap, found.stop_reason) == (0, 0, 0, "gap")


@pytest.mark.parametrize(
    "weights", [(0, 1, 1), (0, 0, 1), (1e-300, 1, 1), (1e-9, 0, 5), (1e29, 1, 1), (1, 1e9, 0)]
)
def test_extreme_weights_stay_below_a_palette_of_corners_and_the_result(weights):
    pixels = np.array([[[10, 30, 0], [200, 255, 230], [250, 240, 199], [60, 0, 50]]], np.uint8)
    found = vividq.certify(pixels, colors=2, weights=weights)
    assert (
        0
        <= found.lower_bound
        <= min(reference.score(pixels, pixels // 128 * 255, weights), found.upper_bound)
    )


def test_a_given_result_is_scored_afresh():
    result = vividq.solve(PICTURE, colors=4, weights=reference.MSE, effort="fast")
    found = vividq.certify(PICTURE, colors=6, result=result)
    assert found.upper_bound == pytest.approx(reference.score(PICTURE, result.image))
    assert found.lower_bound < vividq.solve(PICTURE, colors=6, effort="fast").score.total
    with pytest.raises(ValueError, match="4 colours, but colors is 3"):
        vividq.certify(PICTURE, colors=3, result=result)
    with pytest.raises(ValueError, match="64×64"):
        vividq.certify(PICTURE[1:], result=result)


def test_the_sentence_rounds_outwards():
    sentence = str(vividq.Certificate(5821.009, 5829.27, "gap", 1.0))
    assert sentence == "score 5829.27, nothing can score below 5821.00 (gap 0.15%)"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("gap", value) for value in (-0.1, 1, np.nan, "0.1", None, False)],
        ("colors", 0),
        ("weights", (1, -1, 0)),
        ("time_limit", 0),
        ("threads", 0),
        ("result", PICTURE),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        vividq.certify(PICTURE, **{name: value})


def test_too_many_distinct_colours_are_refused(monkeypatch):
    monkeypatch.setattr(certificate, "MAX_DISTINCT_COLORS", 1000)
    with pytest.raises(ValueError, match="may have 1,000 colours"):
        vividq.certify(PICTURE)


def test_a_subnormal_weight_gives_no_false_bound():
    found = vividq.certify(np.full((1, 1, 3), 60, np.uint8), colors=1, weights=(1e-323, 0, 1))
    assert found.lower_bound <= found.upper_bound
