import os
import subprocess
import sys

import pytest

READERS = """
import multiprocessing, numpy as np, vividq
from vividq.io_utils.pictures import frames
frames.MEMORY_BYTES = 0
clip = vividq.animation([np.full((64, 64, 3), n, np.uint8) for n in range(200)], 10)

def count_wrong(step):
    return sum((clip.frames[n] != n).any() for _ in range(30) for n in range(200)[::step])

with multiprocessing.get_context("fork").Pool(4) as pool:
    assert not any(pool.map(count_wrong, [1, -1, 1, -1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_workers_each_read_their_own_frames():
    assert subprocess.run([sys.executable, "-c", READERS], check=False).returncode == 0
