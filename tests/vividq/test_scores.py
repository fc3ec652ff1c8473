"""Scores at each effort must not get worse.

Rounding differs between processors, and sends a search down another path as a change of seed would. So each
test judges the median over seeds, which one unlucky path cannot decide.
"""

from functools import partial

import numpy as np
import pytest

import vividq
from tests import reference
from vividq.commands import main


def solve_folder(folder, out, seed):
    """Run the contest's command, and score the files that it wrote."""
    assert (
        main(["solve", "--images", str(folder), "--time-limit", "30", "--out", str(out), "--seed", str(seed)])
        == 0
    )
    scores = {}
    for path in sorted(folder.glob("*.jpg")):
        painted = reference.contest_pixels(out / f"{path.stem}.png")
        assert reference.count_colors(painted) == 37
        scores[path.name] = reference.score(reference.contest_pixels(path), painted)
    return scores


def test_the_validation_images_match_the_best_known(shared_data, tmp_path):
    runs = [solve_folder(shared_data / "contest" / "valid_data", tmp_path, seed) for seed in range(3)]
    assert len(runs[0]) == 5
    assert np.median([np.mean(list(run.values())) for run in runs]) <= 6496.2
    for name in runs[0]:
        assert np.median([run[name] for run in runs]) <= reference.BEST_KNOWN["contest"][name] + 0.25


# In 16 to 40 seeds of each case, no single one was above its ceiling.
@pytest.mark.parametrize(
    ("effort", "backend", "pictures", "ceiling"),
    [
        ("fast", "numba", 12, 7510.35),
        ("normal", "numba", 8, 7635.53),
        ("best", "numba", 1, 7192.09),
        ("fast", "numpy", 4, 7820.25),
    ],
)
def test_generated_pictures_score_no_worse_than_before(effort, backend, pictures, ceiling):
    images = [reference.picture(seed, 128) for seed in range(pictures)]
    solve = partial(vividq.solve, effort=effort, backend=backend)
    scores = [
        [reference.score(image, solve(image, seed=seed).image) for image in images] for seed in range(3)
    ]
    assert np.median(np.mean(scores, axis=1)) <= ceiling


@pytest.mark.parametrize("distinct", [8, 20, 37])
def test_a_picture_of_few_colors_gives_each_its_own_best_centre(distinct):
    rng = np.random.default_rng(distinct)
    few = rng.integers(256, size=(distinct, 3), dtype=np.uint8)
    image = few[np.arange(512 * 512) % distinct].reshape(512, 512, 3)
    corners, distances = np.where(few > 127, 255, 0), reference.costs(few)[:, None]
    palettes = [corners + (few - corners) * (distances - 31.5).clip(0, cap) / distances for cap in range(150)]
    real_valued = min(reference.score(few, palette) for palette in palettes)
    assert vividq.solve(image).score.total <= real_valued + 2.5  # Integers cost about that much.
