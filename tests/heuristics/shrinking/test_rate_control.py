"""Rate control against made-up pictures, whose margin is a known function of log λ."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vividq.heuristics.shrinking.goal import ByteLimit, QualityFloor
from vividq.heuristics.shrinking.rate_control import RateControl
from vividq.heuristics.shrinking.scenes import PixelCounts
from vividq.objective.perception import tuning
from vividq.objective.perception.bits import Deflate

COUNTS = PixelCounts(1e6, 5e5, 5e5)


def margins(goal, margin_at, most=16):
    """Return each pass's margin, given how far log λ is from its first guess."""
    control, found = RateControl(goal, Deflate(), COUNTS), []
    first = control.log_lambda
    while len(found) < most:
        found.append(margin_at(control.log_lambda - first))
        control.update(found[-1], 0.04)
        met = [margin for margin in found if margin >= 0]
        if control.is_settled(min(met)) if met else control.is_out_of_reach:
            break
    return found


@given(root=st.floats(-4, 6), slope=st.floats(0.15, 1), cliff=st.floats(0, 2))
def test_a_limit_is_nearly_filled_even_beside_a_cliff(root, slope, cliff):
    found = margins(ByteLimit(10**5, None), lambda x: slope * (x - root) + cliff * np.tanh(3 * (x - root)))
    assert len(found) <= 10
    assert min(margin for margin in found if margin >= 0) < 0.2


def test_a_usual_picture_settles_in_two_passes():
    assert len(margins(QualityFloor(80), lambda x: -0.28 * (x + 1))) == 2


def test_a_floor_far_beyond_the_palette_is_given_up_in_two_passes():
    assert len(margins(QualityFloor(80), lambda x: -0.5 - 0.1 * np.exp(x))) == 2


@pytest.mark.parametrize("limits", [(np.inf, 2.8), (0.3, 0.1)])
def test_steps_follow_the_slope_that_is_seen_and_may_be_long(limits, monkeypatch):
    def passes():
        return len(margins(ByteLimit(10**5, None), lambda x: 0.15 * (x - 5)))

    usual = passes()
    monkeypatch.setattr(tuning, "STEPS", limits)
    assert passes() > usual + 2
