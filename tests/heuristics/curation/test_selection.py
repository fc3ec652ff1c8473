import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.clusters import centroids, clusters
from vividq.heuristics.curation import classifier as prototypes
from vividq.heuristics.curation import inference, selection, targets
from vividq.heuristics.curation.selection_problem import SelectionProblem


def slow_loss(neighborhoods, vectors, labels, queries, chosen):
    """Recompute the loss query by query, from the chosen embeddings and the sharpened queries themselves."""
    predictions, loss = [[] for _ in queries], 1.0
    for label, neighborhood in enumerate(neighborhoods):
        total = vectors[chosen[labels[chosen] == label]].sum(axis=0)
        loss += prototypes.NOISE_PENALTY * neighborhood.weights.sum() / (1 + total @ total)
        for query, weight, ideal in zip(
            neighborhood.queries, neighborhood.weights, neighborhood.ideals, strict=True
        ):
            log_odds = queries[query] @ total / np.sqrt(total @ total + prototypes.TINY) - ideal
            predictions[query].append((np.exp(min(log_odds, prototypes.MAX_LOG_ODDS)), weight))
    for prediction in predictions:
        odds, weights = np.array(prediction).T
        loss -= odds @ weights / (odds.sum() + prototypes.OTHER_ODDS)
    return loss


@given(seed=st.integers(0, 999), classes=st.integers(2, 6), count=st.integers(1, 24))
def test_the_running_loss_equals_a_recomputed_one(seed, classes, count):
    rng = np.random.default_rng(seed)
    vectors, probabilities = rng.normal(size=(24, 5)), rng.dirichlet(np.full(classes, 0.3), 24)
    labels = probabilities.argmax(axis=1)
    candidates = labels.argsort(kind="stable")
    empty = selection.empty_classifier(vectors, probabilities, probabilities, candidates, rng)
    directions = inference.unit(vectors)
    sharpness = selection.SHARPNESS / inference.contrast(
        directions @ inference.unit(probabilities.T @ vectors).T
    )
    problem = SelectionProblem(empty, rng.permutation(24)[:count])
    for _ in range(12):
        before, copy = problem.state, problem.state.copy()
        scores = problem.try_moves(np.zeros(4), rng)
        if len(possible := np.flatnonzero(np.isfinite(scores))):
            problem.accept(index := rng.choice(possible))
            assert problem.score == pytest.approx(scores[index], abs=1e-12)
            assert np.count_nonzero(problem.state != before) == 1
        assert np.array_equal(before, copy)
        assert len(set(problem.state)) == count
        expected = slow_loss(
            empty.neighborhoods, vectors, labels, sharpness * directions, candidates[problem.state]
        )
        assert problem.score == pytest.approx(expected, abs=1e-6)


def test_a_thinned_class_keeps_its_weight(monkeypatch):
    monkeypatch.setattr(selection, "QUERIES_PER_CLASS", 10)
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [90, 5])
    probabilities = np.eye(2)[labels]
    empty = selection.empty_classifier(
        probabilities, probabilities, probabilities / [90, 5], np.arange(95), rng
    )
    assert len(empty.odds) == 15
    assert [neighborhood.weights.sum() for neighborhood in empty.neighborhoods] == pytest.approx([0.5, 0.5])


def test_neighbours_match_a_full_sort_across_blocks(monkeypatch):
    monkeypatch.setattr(inference, "BLOCK", 7)
    points = inference.unit(np.random.default_rng(0).normal(size=(30, 4)))
    expected = np.linalg.norm(points[:, None] - points, axis=2).argsort()[:, 1:6]
    assert np.array_equal(np.sort(inference.nearest(points, 5)), np.sort(expected))


def test_inferred_labels_beat_the_nearest_seed_centroid():
    gains = []
    for seed in range(5):
        data = clusters(seed, sizes=[200] * 5, spread=0.3)
        pool, seeds, labels = data.inputs
        plain = (pool @ centroids(seeds, labels, 5).T).argmax(axis=1)
        inferred = inference.infer(pool, seeds, np.eye(5)[labels]).labels
        gains.append((inferred == data.truth).mean() - (plain == data.truth).mean())
    assert np.mean(gains) > 0.01


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 99)), min_size=1, unique=True))
def test_ranks_count_the_lesser_keys_of_a_class(pairs):
    labels, keys = np.array(pairs).T
    expected = [np.count_nonzero((labels == label) & (keys < key)) for label, key in pairs]
    assert targets.ranks(labels, keys).tolist() == expected


def test_borderline_weights_lie_on_the_fifth_of_least_margin():
    labels, similarities = np.tile(np.arange(3), 16), np.random.default_rng(0).random((48, 3))
    weights = targets.query_weights("borderline", np.eye(3)[labels], similarities)
    for label in range(3):
        own = similarities[labels == label]
        margins = own[:, label] - np.delete(own, label, axis=1).max(axis=1)
        expected = [1] * 4 + [targets.BACKGROUND] * 12
        assert 16 * weights[labels == label, label][margins.argsort()] == pytest.approx(expected)
