"""A roomy time limit changes nothing, and a tight one is kept. These are wall times: use an idle machine."""

import time
from functools import partial

import numpy as np
import pytest

import vividq
from tests import reference
from tests.benchmarks.test_scale import enlarged

SIZES = {0.25: (500, 500), 2.4: (1897, 1265), 24: (6000, 4000)}
HOLD_UP = 0.05  # The seconds for which a virtual machine may hold up any run.
JOBS = {
    "quantize fast": partial(vividq.quantize, effort="fast"),
    "quantize": vividq.quantize,
    "quantize with alpha": vividq.quantize,
    "solve fast": partial(vividq.solve, effort="fast"),
    "solve normal": partial(vividq.solve, effort="normal"),
    "solve": vividq.solve,
}
CASES = [(size, name) for size in SIZES for name in JOBS if name != "solve" or size < 1]  # It takes minutes.


@pytest.mark.parametrize(("megapixels", "name"), CASES)
def test_roomy_and_tight_limits(validation, check, megapixels, name):
    image, label = enlarged(validation["eval_image_2.jpg"], *SIZES[megapixels]), f"{name}, {megapixels} MP"
    if "alpha" in name:
        fade = np.linspace(-200, 500, image.shape[1]).clip(0, 255).astype(np.uint8)
        image = np.dstack([image, np.broadcast_to(fade, image.shape[:2])])
    job = partial(JOBS[name], image)
    least, free = job(time_limit=1e-9).seconds, job()
    changed = not np.array_equal(job(time_limit=1.5 * free.seconds + HOLD_UP).palette, free.palette)
    check(f"{label}: changed by a limit of 1.5 × {free.seconds:.2f} s", changed, 0)
    limit = (least + free.seconds) / 2
    overrun = job(time_limit=limit).seconds - limit
    allowed = max(0.6 if megapixels == 24 else 0.1, 0.05 * limit)  # Fresh memory can be slow to get.
    check(f"{label}: seconds past a limit of {limit:.2f}", overrun, allowed)


@pytest.mark.parametrize("backend", ["numba", "numpy"])
@pytest.mark.parametrize(
    ("side", "colors", "limits"), [(512, 37, [0.05, 0.3, 1]), (512, 1024, [2]), (3000, 37, [3])]
)
def test_time_limits_hold(check, backend, side, colors, limits):
    image = reference.picture(1, side)
    vividq.warm_up(backend)
    for limit in limits:
        started = time.perf_counter()
        vividq.solve(image, colors=colors, time_limit=limit, backend=backend)
        overrun = time.perf_counter() - started - limit
        check(
            f"{backend}, {side}², K={colors}: seconds past a limit of {limit}",
            overrun,
            max(0.1, 0.05 * limit),
        )
