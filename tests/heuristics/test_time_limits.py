"""Time limits, on a clock that only the back end's work moves."""

import numpy as np
import pytest

import vividq
from tests import reference
from vividq.heuristics import budget
from vividq.objective.backends.numba_backend import NumbaBackend, NumbaPartition

PICTURE = reference.picture(0, 128)
SOFT = np.dstack([PICTURE, np.linspace(-100, 400, 128).clip(0, 255).astype(np.uint8)[None].repeat(128, 0)])
JOBS = {
    "quantize": lambda limit: vividq.quantize(PICTURE, 16, time_limit=limit),
    "few colours": lambda limit: vividq.quantize(np.tile(PICTURE, (4, 4, 1)), 16, time_limit=limit),
    "alpha": lambda limit: vividq.quantize(SOFT, 16, time_limit=limit),
    "solve": lambda limit: vividq.solve(PICTURE, effort="normal", time_limit=limit),
    "starts": lambda limit: vividq.solve(PICTURE[:40, :40], colors=2, time_limit=limit),
}


class Clock:
    """Stands in for the modules `time` and `threading`. A second is a pass over one point."""

    TIMEOUT_MAX = np.inf

    def __init__(self):
        self.now, self.alarm = 0.0, None

    def perf_counter(self):
        return self.now

    def Timer(self, seconds, function, arguments):  # noqa: N802
        self.alarm = self.now + seconds, lambda: function(*arguments)
        return self

    def start(self):
        self.advance(0)

    def cancel(self):
        self.alarm = None

    join = cancel

    def advance(self, seconds):
        self.now += seconds
        if self.alarm and self.now >= self.alarm[0]:
            self.alarm[1]()


@pytest.fixture(params=[0.01, 1], ids=["large picture", "small picture"])
def clock(request, monkeypatch):
    """Charge about what was measured. The cheaper a move is, the larger the picture seems."""
    clock = Clock()

    def charge(owner, name, costs):
        work = getattr(owner, name)

        def charged(*arguments):
            for cost in costs(*arguments):
                clock.advance(cost)
            return work(*arguments)

        monkeypatch.setattr(owner, name, charged)

    def moves(partition, palettes, _thresholds, _relaxation, halt):
        return (request.param * len(partition.totals) for _ in palettes if not halt[0])

    monkeypatch.setattr(budget, "time", clock)
    monkeypatch.setattr(budget, "threading", clock)
    charge(NumbaBackend, "histogram", lambda _, pixels: [2 * len(pixels)])
    charge(NumbaBackend, "partition", lambda _, level, *__: [3 * len(level)])
    charge(NumbaPartition, "adopt", lambda partition, _: [len(partition.totals)])
    charge(NumbaBackend, "label", lambda _, pixels, __: [len(pixels)])
    charge(NumbaPartition, "relax", moves)


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_half_as_much_time_again_changes_nothing(job):
    free = job(None)
    limited = job(1.5 * free.seconds)
    assert limited.stop_reason == "finished"
    assert np.array_equal(limited.image, free.image)


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_tight_limit_is_kept(job):
    limit = (job(1e-9).seconds + job(None).seconds) / 2
    result = job(limit)
    assert result.stop_reason == "time_limit"
    assert result.seconds <= 1.05 * limit  # A move, once begun, is made.
