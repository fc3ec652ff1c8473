"""The decision on a file, as a table."""

from types import SimpleNamespace

import pytest

from vividq.api.shrinking.decision import Action, Reason, decide
from vividq.api.shrinking.options import Options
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
