"""``vividq-pngquant`` beside pngquant, on the same command lines."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import vividq
from vividq.objective.perception.meter import Meter, packed_rgba


@pytest.mark.skipif(not shutil.which("pngquant"), reason="pngquant is not installed")
@pytest.mark.parametrize("quality", ["0-80", "0-100"])
def test_a_result_looks_no_worse(shared_data, tmp_path, check, quality):
    ours = [sys.executable, "-c", "import sys; from vividq.__main__ import pngquant; sys.exit(pngquant())"]
    figures = []
    for path in sorted(shared_data.glob("published/*/*.png")):
        vividq.shrink(pixels := vividq.load(path), lossless=True, effort="fast").save(tmp_path / "in.png")
        arguments, meter = (
            ["--strip", "-Q", quality, "-o", "-", tmp_path / "in.png"],
            Meter(packed_rgba(pixels)),
        )
        files = [subprocess.check_output([*program, *arguments]) for program in (ours, ["pngquant"])]
        figures.append([(meter.score(packed_rgba(vividq.load(file))), len(file)) for file in files])
    scores, sizes = np.transpose(figures, (2, 1, 0))
    check(f"pngquant -Q {quality}: our worst score less its own", (scores[0] - scores[1]).min(), at_least=-1)
    check(f"pngquant -Q {quality}: the median of that", np.median(scores[0] - scores[1]), at_least=0)
    check(f"vividq-pngquant -Q {quality}: bytes / pngquant's", sizes[0].sum() / sizes[1].sum(), 1)
