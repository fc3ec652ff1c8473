import json
import sys
from functools import partial

import numpy as np
import pytest
from PIL import Image

import vividq
from tests import reference
from tests.objective.backends.emulation.cupy import EmulatedCupy
from vividq import MOVES
from vividq.commands import main

PICTURE = reference.picture(0, 32)
solve = partial(vividq.solve, PICTURE, colors=8, effort="fast")


def jump(palettes, hints, rng):
    palettes[:, hints.sizes.argmin()] = hints.draw_sites(len(palettes), rng)


@pytest.mark.parametrize("function", [vividq.solve, vividq.quantize])
def test_the_usual_moves_give_the_default_result(function):
    usual, default = (
        function(PICTURE, colors=8, effort="normal", moves=moves) for moves in ({**MOVES}, None)
    )
    assert np.array_equal(usual.image, default.image)
    assert usual.statistics.moves == default.statistics.moves


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("function", [solve, partial(vividq.quantize, PICTURE, 8, space="oklab")])
def test_a_users_move_gets_its_share_and_is_counted(function, backend):
    given = []

    def mine(palettes, hints, rng):
        assert (palettes == hints.centers).all()
        given.append(len(palettes))
        jump(palettes, hints, rng)

    statistics = function(moves={**MOVES, mine: 16.5}, backend=backend).statistics
    assert statistics.moves["mine"].tried == sum(given)
    assert sum(given) / sum(len(each.moves) for each in statistics.rounds) == pytest.approx(0.5, abs=0.07)


def test_a_users_move_lowers_the_score():
    idle, jumping = (
        [solve(moves={move: 1}, seed=seed) for seed in range(5)] for move in (lambda *_: None, jump)
    )
    assert sum(result.score.total for result in jumping) < sum(result.score.total for result in idle)
    assert sum(result.statistics.moves["jump"].improved for result in jumping) > 0


def test_moves_of_one_name_are_counted_apart_and_untried_ones_are_listed():
    def shake(*_):
        pass

    moves = solve(moves={shake: 0, **MOVES, jump: 4, partial(jump): 4}).statistics.moves
    assert moves["shake_2"] == (0, 0, 0, 0)
    assert min(moves[name].tried for name in ("shake", "jump", "jump_2")) > 0


@pytest.mark.parametrize(
    ("move", "message"),
    [
        (lambda palettes, *_: palettes + 1, "<lambda> must change palettes in place"),
        (lambda palettes, *_: palettes.fill(np.nan), "within ±10000, not nan"),
        (lambda palettes, *_: palettes.fill(-1e30), "within ±10000, not -1e"),
        (lambda _, hints, _rng: hints.centers.fill(0), "read-only"),
    ],
)
def test_a_move_that_gives_nonsense_is_an_error(move, message):
    with pytest.raises(ValueError, match=message):
        solve(moves={**MOVES, move: 4})


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("value", [-10_000, 0, 10_000])
def test_a_useless_move_still_gives_a_valid_picture(value, backend):
    result = solve(moves={lambda palettes, *_: palettes.fill(value): 1}, backend=backend)
    assert reference.count_colors(result.image) == 8
    assert result.score.total == pytest.approx(reference.score(PICTURE, result.image))


@pytest.mark.parametrize(
    "moves", [[jump], {"jump": 1}, {}, {jump: 0}, {jump: -1}, {jump: np.nan}, {jump: "4"}]
)
def test_bad_moves_are_refused(moves):
    with pytest.raises(ValueError, match=r"(moves|share of jump) must be"):
        solve(moves=moves)


def test_the_report_has_the_results_counts(tmp_path):
    Image.fromarray(PICTURE).save(path := tmp_path / "in.png")
    assert main(["solve", str(path), "--effort", "fast", "-o", str(tmp_path / "out")]) == 0
    (entry,) = json.loads((tmp_path / "out/report.json").read_text())["images"]
    counts = vividq.solve(reference.contest_pixels(path), effort="fast").statistics.moves
    assert entry["statistics"]["moves"] == {name: each._asdict() for name, each in counts.items()}
    assert sum(each.tried for each in counts.values()) == 5 * 18


def test_a_small_picture_gets_a_shorter_search():
    small, large = (vividq.quantize(reference.picture(0, side), 16).statistics for side in (96, 256))
    assert 0 < 4 * len(small.rounds) < len(large.rounds)


def test_a_users_move_runs_on_the_gpu_back_end(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", EmulatedCupy(threads=1))
    # Rounding sends the two searches different ways, so they get the effort to reach the same optimum.
    result, cpu = (solve(moves={jump: 1}, effort="normal", backend=backend) for backend in ("cupy", "numba"))
    assert result.statistics.moves["jump"].accepted > 0
    assert result.score.total == pytest.approx(cpu.score.total, abs=0.25)
    assert result.backend == "cupy"
    assert result.statistics.moves["jump"].tried >= 5 * 17  # A round may give one place to `combine`.
    assert result.score.total == pytest.approx(reference.score(PICTURE, result.image))


@pytest.mark.parametrize("job", [vividq.solve, vividq.quantize])
def test_temperature_and_tabu_choose_between_annealing_tabu_search_and_descent(job):
    def coarse(**options):
        result = job(reference.picture(0, 48), colors=12, effort="normal", **options)
        return [each for each in result.statistics.rounds if each.stage == "coarse"]

    usual, hot, descent = coarse(), coarse(temperature=3, tabu=0), coarse(temperature=0)
    assert hot[0].temperature == pytest.approx(3 * usual[0].temperature)
    assert any(each.refused.any() for each in usual)
    assert not any(each.refused.any() for each in hot + descent)
    assert np.diff([each.score for each in descent]).max() <= 0
    assert np.diff([each.score for each in coarse(temperature=0, tabu=8)]).max() > 0
