"""PNG's filters and packing, against pypng and oxipng."""

import io
import multiprocessing
import zlib
from itertools import pairwise

import numpy as np
import png
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from tests import reference
from vividq.io_utils.formats.png import scanlines
from vividq.io_utils.formats.png.writer import png_of
from vividq.objective.kernels.png_filters import BY_ENTROPY, BY_PAIRS, filter_rows

PHOTO = reference.picture(0, 96)


def rows_of(seed):
    """Noise, slopes and repeats, so that each filter suits some rows."""
    rng = np.random.default_rng(seed)
    step, height, width = rng.choice([1, 3, 4]), *rng.integers(1, 40, 2)
    rows = rng.integers(rng.choice([2, 5, 256]), size=(height, width * step), dtype=np.uint8)
    for axis in rng.choice(2, rng.integers(3), replace=False):
        rows = rows.cumsum(axis, np.uint8)
    return rows, int(step)


def unfiltered_by_pypng(lines, step):
    reader, rows = png.Reader(bytes=b""), [None]
    reader.psize = step
    for line in lines:
        rows.append(reader.undo_filter(line[0], bytearray(line[1:]), rows[-1]))
    return rows[1:]


@pytest.mark.parametrize("strategy", range(BY_PAIRS + 1))
@given(seed=st.integers(0, 2**32))
def test_pypng_undoes_each_filter_and_each_choice_of_them(strategy, seed):
    rows, step = rows_of(seed)
    lines = filter_rows(rows, step, strategy)
    assert strategy >= BY_ENTROPY or set(lines[:, 0]) == {strategy}
    assert_array_equal(unfiltered_by_pypng(lines, step), rows)


@given(seed=st.integers(0, 2**32))
def test_each_row_gets_the_filter_of_least_entropy_or_fewest_pairs(seed):
    def entropy(line):
        counts = np.unique(line, return_counts=True)[1]
        return -(counts * np.log2(counts)).sum()

    rows, step = rows_of(seed)
    five = [filter_rows(rows, step, number) for number in range(5)]
    for strategy, cost in ((BY_ENTROPY, entropy), (BY_PAIRS, lambda line: len(set(pairwise(line))))):
        least = np.min([list(map(cost, lines)) for lines in five], axis=0)
        assert list(map(cost, filter_rows(rows, step, strategy))) == pytest.approx(least)


@given(seed=st.integers(0, 2**32), quick=st.booleans())
def test_zlib_inflates_the_stream(seed, quick):
    rows, step = rows_of(seed)
    lines = np.frombuffer(zlib.decompress(scanlines.deflated(rows, step, quick)), np.uint8)
    assert_array_equal(unfiltered_by_pypng(lines.reshape(len(rows), -1), step), rows)


@pytest.mark.parametrize(
    "pixels",
    [PHOTO, PHOTO[..., 0], PHOTO[..., 0] // 64, PHOTO // 64 * 85, np.dstack([PHOTO, PHOTO[::-1, :, 0]])],
    ids=["true colour", "grey", "four greys", "indexed", "alpha"],
)
def test_a_png_holds_its_pixels_within_3_percent_of_oxipngs_bytes(pixels):
    oxipng = pytest.importorskip("oxipng")
    content = png_of(pixels)
    assert_array_equal(Image.open(io.BytesIO(content)).convert(Image.fromarray(pixels).mode), pixels)
    assert len(content) <= 1.03 * len(
        oxipng.optimize_from_memory(content, level=2, color_type_reduction=False)
    )


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_packs_as_its_parent_did():
    content = png_of(PHOTO)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(png_of, [PHOTO]).get(timeout=60) == content
