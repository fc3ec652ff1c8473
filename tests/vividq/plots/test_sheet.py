import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import vividq
from tests import reference
from vividq.plots.sheet import draw_sheet, sheet_png

PICTURE = reference.picture(0, 32)


@pytest.fixture(scope="module")
def result():
    return vividq.solve(PICTURE, colors=5)


def test_the_best_score_only_falls_and_ends_at_the_result(result):
    starts, best, bound = draw_sheet("a", PICTURE, result, bound=1234.5).axes[5].lines
    assert np.isnan(starts.get_ydata()).sum() >= 5
    assert np.nanmin(starts.get_ydata()) < result.score.total  # Real-valued centres do better.
    assert (np.diff(best.get_ydata()) <= 0).all()
    assert best.get_xydata()[-1].tolist() == [result.seconds, result.score.total]
    assert set(bound.get_ydata()) == {1234.5}


def test_the_sheet_shows_every_round_and_the_counts_of_the_moves(result):
    *_, moves, scores, _, temperatures = draw_sheet("a", PICTURE, result).axes
    rounds, cells = result.statistics.rounds, moves.tables[0]
    assert [y for line in scores.lines for y in line.get_ydata()] == [each.score for each in rounds]
    assert [y for line in temperatures.lines for y in line.get_ydata()] == [
        each.temperature for each in rounds
    ]
    first = [cells[1, column].get_text().get_text() for column in range(5)]
    assert first == ["shake", *map(str, result.statistics.moves["shake"])]


def test_a_kept_picture_has_a_sheet_without_a_search(result):
    kept = replace(result, trace=[], statistics=vividq.Statistics(), seconds=0.0, stop_reason="skipped")
    assert Image.open(io.BytesIO(sheet_png("a", PICTURE, kept))).size == (1210, 1320)
