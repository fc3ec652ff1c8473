"""The decisions on a file, before a search and after it, as tables."""

from types import SimpleNamespace

import pytest

from vividq.api.shrinking.decision import Action, Plan, decide, judge
from vividq.api.shrinking.options import Options
from vividq.api.shrinking.reasons import Reason
from vividq.heuristics.shrinking.goal import Candidate
from vividq.io_utils.marks import ShrinkMark

LEAVE, REPACK, KEEP_PIXELS, REDUCE = Action
IN_PLACE, MARK = {"in_place": True}, ShrinkMark(70, 200)
# What is true of the input, what is asked, and what is decided.
TABLE = [
    ({}, {}, REDUCE, None),
    ({}, IN_PLACE, REDUCE, None),
    ({"keeps_format": False}, {}, REDUCE, None),
    ({"keeps_format": False}, IN_PLACE, LEAVE, "OTHER_FORMAT"),
    ({"keeps_format": False, "is_lfs_pointer": True}, IN_PLACE, LEAVE, "LFS_POINTER"),
    ({"is_read_only": True}, IN_PLACE, LEAVE, "READ_ONLY"),
    ({"is_read_only": True}, {}, REDUCE, None),
    ({"fault": "it is signed"}, IN_PLACE, LEAVE, "IRREPLACEABLE"),
    ({"fault": "it is signed"}, {}, REDUCE, None),
    ({"intact_mark": MARK}, {}, LEAVE, "SHRUNK_BEFORE"),
    ({"intact_mark": MARK}, {"quality": 60}, REDUCE, None),
    ({"intact_mark": MARK}, {"colors": 100}, REDUCE, None),
    ({"intact_mark": MARK}, {"max_bytes": 1000}, LEAVE, "SHRUNK_BEFORE"),
    ({"intact_mark": MARK}, {"max_bytes": 999}, REDUCE, None),
    ({"intact_mark": ShrinkMark(70, 0)}, {"indexed": True}, REDUCE, None),
    ({"mark": MARK}, {}, KEEP_PIXELS, "SHRUNK_BEFORE"),
    ({"may_be_cartridge": True}, {"indexed": True}, REPACK, "CARTRIDGE"),
    ({"is_hdr": True}, {}, REPACK, "HDR"),
    ({"is_hdr": True}, {"quality": 100}, REPACK, "LOSSLESS"),
    ({"is_compiled_nine_patch": True}, {}, REPACK, "COMPILED_NINE_PATCH"),
    ({"pixel_dependence": "it has 16 bits"}, IN_PLACE, REPACK, "BOUND_TO_SAMPLES"),
    ({"pixel_dependence": "it has 16 bits"}, {}, REDUCE, None),
    ({"loses_orientation": True}, IN_PLACE, REPACK, "ORIENTATION"),
    ({"has_fast_frames": True}, IN_PLACE, REPACK, "FAST_FRAMES"),
    ({"has_data_in_alpha": True}, IN_PLACE, REPACK, "DATA_IN_ALPHA"),
    ({"is_lookup_table": True}, IN_PLACE, REPACK, "LOOKUP_TABLE"),
    ({"is_normal_map": True}, IN_PLACE | {"colors": 16}, REPACK, "NORMAL_MAP"),
    ({"is_normal_map": True}, {}, KEEP_PIXELS, "NORMAL_MAP"),
    ({"is_normal_map": True}, {"colors": 16}, REDUCE, None),
    ({"border_colors": 3}, {"colors": 4}, KEEP_PIXELS, "NINE_PATCH_BORDER"),
    ({}, {"quality": 100}, KEEP_PIXELS, "LOSSLESS"),
    ({"color_count": 40}, {}, KEEP_PIXELS, "FEW_COLORS"),
    ({"color_count": 40}, {"colors": 39}, REDUCE, None),
    ({"color_count": 40}, {"max_bytes": 500}, REDUCE, None),
    ({"color_count": 200}, {}, REDUCE, None),
    ({"color_count": 200, "has_flat_cells": True}, {}, KEEP_PIXELS, "FLAT_CELLS"),
]


class Facts(SimpleNamespace):
    size, keeps_format, border_colors = 1000, True, 0

    def __getattr__(self, _name):
        return None


@pytest.mark.parametrize(("facts", "options", "action", "reason"), TABLE)
def test_the_decision(facts, options, action, reason):
    plan = decide(Facts(**facts), Options(**options))
    assert (plan.action, plan.reason) == (action, reason and Reason[reason])
    assert bool(plan.note) == bool(reason)


KEEPS, UNASKED = {"can_keep_pixels": True}, {"is_quality_asked": False}
LIMIT, CLIP = {"max_bytes": 500}, {"clip": SimpleNamespace(timing=None)}
# Facts, options, the floor for a glow, the score of 400 bytes, whether the search ended, and the outcome.
OUTCOMES = [
    (KEEPS, {}, None, 80, True, REDUCE, None),
    (KEEPS, {}, None, 80, False, REDUCE, None),
    (KEEPS, {}, None, 79.9, True, KEEP_PIXELS, "OUT_OF_REACH"),
    (KEEPS, UNASKED, None, 79.9, True, KEEP_PIXELS, "OUT_OF_REACH"),
    (KEEPS, {}, None, 79.9, False, KEEP_PIXELS, "CUT_SHORT"),
    (KEEPS, {}, None, None, False, KEEP_PIXELS, "CUT_SHORT"),
    (KEEPS, {}, None, 2, True, KEEP_PIXELS, "OFF_THE_SCALE"),
    (KEEPS, {}, 90, 84, True, KEEP_PIXELS, "RINGS"),
    (KEEPS, {}, 90, 86, True, REDUCE, None),
    ({}, {}, 90, 84, True, REDUCE, None),
    ({}, {}, None, 70, True, REDUCE, "OUT_OF_REACH"),
    ({}, {}, None, 70, False, REDUCE, "CUT_SHORT"),
    ({}, UNASKED, None, 70, True, REDUCE, None),
    ({}, UNASKED, None, 40, True, REDUCE, "POOR"),
    (KEEPS, LIMIT, None, 60, True, REDUCE, None),
    (KEEPS | CLIP, LIMIT, None, 40, False, REDUCE, "POOR"),
]


@pytest.mark.parametrize(("facts", "options", "floor", "score", "is_final", "action", "reason"), OUTCOMES)
def test_the_outcome_of_a_search(facts, options, floor, score, is_final, action, reason):
    found = score and Candidate(None, [], score, 400)
    plan = judge(Facts(**facts), Options(**options), Plan(REDUCE, floor=floor), found, is_final)
    assert (plan.action, plan.reason) == (action, reason and Reason[reason])


def test_the_floor_that_is_named_leaves_room_for_another_searchs_path():
    plan = judge(Facts(), Options(quality=90), Plan(REDUCE), Candidate(None, [], 80.5, 400), True)
    assert plan.note == "256 colours reach only about quality 80; -q 78 would work"


@pytest.mark.parametrize(("is_final", "message"), [(True, "the least found is 600"), (False, "cut short")])
def test_a_result_over_the_limit_is_an_error(is_final, message):
    with pytest.raises(ValueError, match=message):
        judge(Facts(**KEEPS), Options(**LIMIT), Plan(REDUCE), Candidate(None, [], 90, 600), is_final)
