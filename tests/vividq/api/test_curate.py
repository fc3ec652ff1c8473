import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vividq
from tests.clusters import centroids, clusters
from vividq.heuristics.curation import selection
from vividq.heuristics.curation.targets import TARGETS

POOL, SEEDS, LABELS = clusters(0).inputs


def recalls(data, chosen):
    """Return each class's test accuracy, as a mean over draws in which one label in twelve is wrong."""
    rng, truth, right = np.random.default_rng(0), data.truth[chosen], []
    for _ in range(20):
        labels = (truth + (rng.random(len(truth)) < 1 / 12) * rng.integers(1, 5, len(truth))) % 5
        predicted = (data.test @ centroids(data.inputs[0][chosen], labels, 5).T).argmax(axis=1)
        right.append(predicted == data.test_labels)
    return np.reshape(right, (-1, 5)).mean(axis=0)


def test_annealing_improves_on_its_start(monkeypatch):
    draws = [clusters(seed, spread=0.3) for seed in range(3)]
    annealed = [recalls(data, vividq.curate(*data.inputs, budget=20)) for data in draws]
    monkeypatch.setattr(selection, "MAX_ROUNDS", 0)
    started = [recalls(data, vividq.curate(*data.inputs, budget=20)) for data in draws]
    assert np.mean(annealed) > np.mean(started) + 0.02


def test_the_rare_target_favours_the_rare_class():
    draws = [clusters(seed, spread=0.3) for seed in range(3)]
    rare, usual = (
        np.mean([recalls(data, vividq.curate(*data.inputs, budget=20, target=target))[4] for data in draws])
        for target in ("rare", "accuracy")
    )
    assert rare > usual + 0.02


def test_the_purity_target_avoids_distractors_and_covers_every_class():
    data = clusters(0, distractors=80, spread=0.1)
    assert set(data.truth[vividq.curate(*data.inputs, budget=30, target="purity")]) == set(range(5))


def test_a_seed_fixes_the_selection_and_the_inputs_are_left_alone():
    inputs = [array.copy() for array in (POOL, SEEDS, LABELS)]
    first, again, other = (vividq.curate(*inputs, budget=30, seed=seed).tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert all(map(np.array_equal, inputs, (POOL, SEEDS, LABELS)))


@pytest.mark.filterwarnings("error")
@given(
    data=st.data(),
    items=st.integers(1, 8),
    dimensions=st.integers(1, 4),
    classes=st.integers(2, 6),
    levels=st.sampled_from([1, 2, 100]),
    target=st.sampled_from(TARGETS),
)
def test_the_budget_is_met_even_among_zeros_and_duplicates(data, items, dimensions, classes, levels, target):
    budget = data.draw(st.integers(1, items))
    points = np.random.default_rng(items).integers(levels, size=(items + classes, dimensions))
    chosen = vividq.curate(points[:items], points[items:], range(classes), budget=budget, target=target)
    assert len(chosen) == budget
    assert chosen.tolist() == sorted(set(chosen) & set(range(items)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("f2", 1e4, 0), (">f4", 1e-30, 0), ("f8", 1e300, 0), (np.longdouble, 1, 0), ("f4", 1, 5)],
)
def test_any_float_type_length_and_offset_will_do(dtype, scale, offset):
    pool, seeds = ((scale * array + offset).astype(dtype) for array in (POOL, SEEDS))
    assert recalls(clusters(0), vividq.curate(pool, seeds, LABELS, budget=20)).min() > 0.9


@pytest.mark.parametrize("names", [list("abcde"), [-7, 0, 3, 10**12, 10**13], np.arange(5.0)])
def test_labels_are_only_names(names):
    chosen = vividq.curate(POOL, SEEDS, np.array(names)[LABELS], budget=5)
    assert np.array_equal(chosen, vividq.curate(POOL, SEEDS, LABELS, budget=5))


def test_a_sampled_pool_gives_indices_into_the_whole(monkeypatch):
    monkeypatch.setattr(selection, "MAX_ITEMS", 150)
    chosen = vividq.curate(POOL, SEEDS, LABELS, budget=20)
    assert chosen.max() >= 150
    assert recalls(clusters(0), chosen).min() > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"budget": 337}, "budget of 337 is more than the pool's 336"),
        ({"budget": 0}, "budget must be a whole number from 1 to 10000"),
        ({"target": "all"}, "target must be one of"),
        ({"seed": -1}, "seed must be"),
        ({"pool": POOL[:, :3]}, "pool has 3 dimensions, but seed_emb has 16"),
        ({"pool": POOL[0]}, "pool must have a row for each item"),
        ({"pool": POOL[:0]}, "pool must have a row for each item"),
        ({"pool": POOL * 1j}, "pool must hold real numbers"),
        ({"pool": np.where(POOL > 1, np.nan, POOL)}, "pool holds a NaN"),
        ({"pool": np.zeros((1, 4097))}, "at most 4096 dimensions"),
        ({"pool": "absent.npy"}, "Cannot read absent.npy: No such file"),
        ({"seed_emb": np.where(SEEDS < 0, -np.inf, SEEDS)}, "seed_emb holds a NaN or an infinity"),
        ({"seed_emb": np.zeros((20_001, 16))}, "at most 20000 rows"),
        ({"seed_labels": LABELS[1:]}, "one label for each of 20 seeds"),
        ({"seed_labels": LABELS * np.nan}, "whole numbers"),
        ({"seed_labels": LABELS / 2}, "whole numbers"),
        ({"seed_labels": LABELS * 0}, "from 2 to 1000 classes, not 1"),
        ({"seed_emb": np.zeros((1001, 16)), "seed_labels": range(1001)}, "classes, not 1001"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        vividq.curate(**{"pool": POOL, "seed_emb": SEEDS, "seed_labels": LABELS} | change)
