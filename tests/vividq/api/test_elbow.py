import numpy as np
import pytest

import vividq
from tests import reference


def clouds(count, spread=6):
    rng = np.random.default_rng(count)
    middles = 40 + 170 * (np.arange(count)[:, None] >> np.arange(3) & 1)
    return (
        (middles[rng.integers(count, size=(50, 50))] + rng.normal(0, spread, (50, 50, 3)))
        .clip(0, 255)
        .astype(np.uint8)
    )


@pytest.mark.parametrize(("count", "spread"), [(2, 6), (3, 6), (7, 12), (5, 0)])
def test_the_elbow_is_the_number_of_clouds(count, spread):
    found = vividq.elbow(clouds(count, spread), range(2, 12))
    assert found.elbow == found.suggestion == count


def test_a_smooth_picture_has_no_elbow_but_a_suggestion_and_true_falling_errors():
    image, seen = reference.picture(0), []
    found = vividq.elbow(image, on_size=seen.append)
    assert found.elbow is None
    assert 2 < found.suggestion < 20
    assert found.colors == seen == list(range(2, 21))
    assert found.errors == sorted(set(found.errors), reverse=True)
    for size, palette, error in zip(found.colors, found.palettes, found.errors, strict=True):
        assert len(palette) == size
        assert error == ((vividq.remap(image, palette).image - image.astype(int)) ** 2).sum()


def test_the_error_never_rises_even_if_a_search_goes_badly(monkeypatch):
    def hopeless(_histogram, request, _engine):
        size = request.colors
        return np.array([[128] * 3] if size == 1 else [[k, 0, 0] for k in range(size)], np.uint8)

    monkeypatch.setattr("vividq.api.elbow.find_palette", hopeless)
    errors = vividq.elbow(reference.picture(0), range(1, 6)).errors
    assert errors == sorted(set(errors), reverse=True)


@pytest.mark.parametrize("colors", [[], 5, [0, 1], range(1, 300)])
def test_a_bad_range_is_refused(colors):
    with pytest.raises(ValueError, match="colors"):
        vividq.elbow(clouds(2), colors)


def test_a_clear_bend_comes_before_the_size_that_is_exact():
    logo = clouds(3, spread=0)
    logo[0, :9, 0] += np.arange(9, dtype=np.uint8) % 2
    found = vividq.elbow(logo)
    assert (found.elbow, found.errors[-1]) == (3, 0)
