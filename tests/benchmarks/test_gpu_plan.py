"""The most that a card could gain. It needs none: what comes back from one is recorded, then replayed.

The card has the 40 multiprocessors of a T4. CuPy's own time for a call is not counted.
"""

import sys
from collections import deque

import numpy as np

import vividq
from tests.objective.backends.emulation.cupy import DeviceArray, EmulatedCupy
from vividq.objective.backends.choice import open_backend
from vividq.objective.backends.cuda.launches import FINISHED
from vividq.objective.backends.numpy_backend import homogeneous, least_planes
from vividq.objective.backends.protocol import Relaxation
from vividq.objective.histogram import Level
from vividq.objective.terms import Terms, cluster_means, tally

MAX_LABELLED = 60_000  # The host never looks at the labels of a finer level.


class NumbaCard(EmulatedCupy):
    """Does the kernels' work with Numba, as the emulation would take minutes."""

    def empty(self, shape, dtype):
        return self.zeros(shape, dtype)

    def launch(self, _program, _code, name, _grid, _block, arguments):
        getattr(self, name)(*(a._array if isinstance(a, DeviceArray) else a.item() for a in arguments))

    def load_level(self, *_):
        pass

    def assign_level(self, totals, _points, cells, planes, colors, labels, sums):
        labels[:cells] = least_planes(homogeneous(cluster_means(each := Level(totals).sums())), planes.T)
        sums[:] = tally(labels[:cells], each, colors)

    def relax_batch(self, totals, _points, _boxes, cells, _colors, *arguments):
        terms, (steps, patience, momentum) = Terms(*arguments[:5]), arguments[6:9]
        bases, _, _, tolerances, owners, thresholds, centers, sums, scores, progress, labels = arguments[
            10:21
        ]
        for owner in np.unique(owners):
            rows, how = owners == owner, Relaxation(steps, tolerances[owner], patience, momentum)
            partition = open_backend("numba", 1).partition(Level(totals), terms, bases[owner])
            relaxed = partition.relax(centers[rows], thresholds[rows], how, np.zeros(1, bool))
            centers[rows], sums[rows], scores[rows] = relaxed
            progress[rows] = FINISHED
            for row in np.flatnonzero(rows) if cells < MAX_LABELLED else ():
                partition.adopt(centers[row])
                labels[row, :cells] = partition.labels()


class InstantCard(EmulatedCupy):
    """Takes no time at all, apart from a copy of whatever is sent to it."""

    def empty(self, shape, dtype):
        return DeviceArray(np.empty((np.ravel(shape)[0], 1), dtype))

    zeros = empty

    def stack(self, arrays):
        return arrays[0]

    def RawModule(self, **_):  # noqa: N802
        return self

    def get_function(self, name):
        return lambda *_: self.launches.append(name)


def record(image, monkeypatch):
    """Return a solve's result, and every array that it fetched from the card."""
    tape = []
    monkeypatch.setitem(sys.modules, "cupy", NumbaCard())
    monkeypatch.setattr(DeviceArray, "get", lambda own: tape.append(own._array.copy()) or own._array.copy())
    return vividq.solve(image, backend="cupy", threads=1), tape


def replay(image, monkeypatch, tape):
    """Return a solve's result, and its number of launches."""
    tape, card = deque(tape), InstantCard()
    monkeypatch.setitem(sys.modules, "cupy", card)
    monkeypatch.setattr(DeviceArray, "get", lambda _: tape.popleft().copy())
    return vividq.solve(image, backend="cupy", threads=1), len(card.launches)


def test_ceiling(validation, monkeypatch, check):
    rows = []
    for image in validation.values():
        recorded, tape = record(image, monkeypatch)
        whole = vividq.solve(image, backend="numba", threads=2)
        replayed, launches = replay(image, monkeypatch, tape)
        assert np.array_equal(replayed.palette, recorded.palette)
        rows.append([whole.seconds, replayed.seconds, launches, recorded.score.total])
    whole, host, launches, score = np.mean(rows, axis=0)
    check(f"GPU plan, {launches:.0f} launches an image: validation mean", score, 6496.19)
    check(f"GPU plan, ceiling: {whole:.2f} s on two threads / {host:.2f} s of host", whole / host, at_least=5)
