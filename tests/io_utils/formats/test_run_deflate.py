"""The deflate encoder for rows that are mostly runs, against zlib's decoder and plain references."""

import heapq
import zlib
from itertools import product

import deflate
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from vividq.io_utils.formats.png import run_deflate
from vividq.io_utils.formats.png.huffman import SYMBOLS, code_lengths
from vividq.io_utils.formats.png.scanlines import TIGHT, deflated
from vividq.objective.kernels.deflate_limits import WINDOW
from vividq.objective.kernels.run_parse import find_matches, runs_of, shortest_parse

LENGTHS = st.one_of(st.integers(1, 5), st.integers(255, 261), st.integers(1, 800))
RUNS = st.lists(st.tuples(st.sampled_from([0, 1, 2, 255]), LENGTHS), min_size=1, max_size=40)


def round_trip(data):
    stream = run_deflate.deflated_runs(data)
    assert zlib.decompress(stream) == data.tobytes() == deflate.zlib_decompress(stream, len(data))
    return len(stream)


@given(RUNS, st.integers(1, 3))
def test_any_runs_come_back(runs, repeats):
    values, lengths = np.array(runs * repeats).T
    round_trip(values.astype(np.uint8).repeat(lengths))


@pytest.mark.parametrize("chunk", [1001, 40_000, 2**21])
@pytest.mark.parametrize("period", [WINDOW, WINDOW + 1])
def test_matches_reach_the_whole_window_and_no_further_even_across_chunks(monkeypatch, chunk, period):
    monkeypatch.setattr(run_deflate, "CHUNK_BYTES", chunk)
    rng = np.random.default_rng(0)
    data = rng.integers(0, 256, period, np.uint8).repeat(rng.integers(1, 9, period))[:period]
    assert (round_trip(np.tile(data, 2)) < 1.3 * round_trip(data)) == (period == WINDOW)


def test_the_parse_is_near_the_cheapest_of_all():
    rng = np.random.default_rng(0)
    data = rng.integers(0, 4, 150, np.uint8).repeat(rng.geometric(0.3, 150))
    costs, text = run_deflate._costs(rng.integers(1, 40, SYMBOLS)), data.tobytes()
    least = [0] + [np.inf] * len(data)
    for at in range(len(data)):
        least[at + 1] = min(least[at + 1], least[at] + costs.literals[data[at]])
        for length in range(3, min(len(data) - at, 258) + 1):
            if (source := text.rfind(text[at : at + length], 0, at + length - 1)) >= 0:
                cost = least[at] + costs.lengths[length] + costs.distances[at - source]
                least[at + length] = min(least[at + length], cost)

    runs = runs_of(data)
    places, lengths, distances = shortest_parse(runs, find_matches(runs), costs, 0, len(data), 4).T
    paid = np.where(
        distances, costs.lengths[lengths] + costs.distances[distances], costs.literals[data[places]]
    )
    assert paid.sum() == pytest.approx(least[-1], rel=0.03)


@given(st.lists(st.integers(1, 500), min_size=2, max_size=12))
def test_code_lengths_are_as_good_as_huffmans(counts):
    heap, total = sorted(counts), 0
    while len(heap) > 1:
        total += (pair := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, pair)
    assert code_lengths(np.array(counts), 15) @ counts == total


def test_limited_code_lengths_are_the_best_that_fit():
    counts = np.array([1, 1, 2, 3, 5, 8, 13])
    complete = [each for each in product(range(1, 5), repeat=7) if sum(2.0**-n for n in each) == 1]
    assert tuple(lengths := code_lengths(counts, 4)) in complete
    assert lengths @ counts == (complete @ counts).min()


def test_a_page_packs_tighter_than_with_libdeflate():
    page = Image.new("L", (900, 500), 250)
    for n in range(24):
        ImageDraw.Draw(page).text((20 + 7 * n, 20 * n), "Sphinx of black quartz, judge my vow"[n:], 0)
    stream = deflated(np.array(page) // 16, 1)
    assert len(stream) < 0.98 * len(deflate.zlib_compress(zlib.decompress(stream), TIGHT))
