import json

import numpy as np
import pytest
from PIL import Image

from vividq.contest import points

pytestmark = pytest.mark.usefixtures("photos")


def test_it_agrees_with_solve_on_a_resized_original(command):
    (entry,) = json.loads(command("solve", "photos/a.jpg", "--effort", "fast", "--json").out)["images"]
    scored = json.loads(command("score", "photos/a.jpg", "results/a.png", "--json").out)
    terms = {key: entry[key] for key in ("score", "mse", "max_color_cost", "mean_color_cost")}
    assert scored == pytest.approx(terms | {"colors": 37, "points": points(entry["score"])})
    assert "Points" in command("score", "photos/a.jpg", "results/a.png").out


@pytest.mark.parametrize("size", [(6, 4), (512, 512)])
def test_a_picture_that_the_contest_would_refuse_gets_a_score_but_no_points(command, size):
    Image.new("RGB", (6, 4), (0, 1, 255)).save("before.png")
    Image.new("RGB", size, (3, 4, 255)).save("after.png")
    run = command("score", "before.png", "after.png")
    assert run.status == 0
    assert run.out.split()[-6:] == ["after.png", "327.00", "6.00", "5.00", "5.00", "1"]
    scored = json.loads(command("score", "before.png", "after.png", "--weights", "1,0,2", "--json").out)
    assert (scored["score"], scored["points"]) == (16, None)


def test_bad_pictures_get_one_sentence(command, photos):
    Image.new("RGB", (4, 6)).save("tall.png")
    (photos / "empty.png").touch()
    for name, status, complaint in [
        ("tall.png", 1, "photos/a.jpg is 6×4 but tall.png is 4×6."),
        ("photos/empty.png", 1, "Cannot read photos/empty.png"),
        ("missing.png", 2, "does not exist"),
    ]:
        run = command("score", "photos/a.jpg", name)
        (line,) = run.err.splitlines()
        assert run.status == status
        assert complaint in line


def test_points_fall_linearly_from_8000_to_8900():
    assert np.allclose([points(score) for score in (6500, 8000, 8300, 8900, 9181)], [1.5, 1.5, 1, 0, 0])
