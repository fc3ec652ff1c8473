"""`curate`: which examples are worth labelling."""

import os
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vividq.arguments import one_of, whole_number
from vividq.heuristics.curation.selection import MAX_ITEMS, select
from vividq.heuristics.curation.targets import TARGETS
from vividq.io_utils.selections import load_array

ArrayOrPath: TypeAlias = ArrayLike | os.PathLike[str]

MAX_BUDGET = MAX_ITEMS // 2  # So that a sampled pool still leaves a choice.
MAX_SEEDS = 20_000
MAX_CLASSES = 1000
MAX_DIMENSIONS = 4096


def curate(
    pool: ArrayOrPath,
    seed_emb: ArrayOrPath,
    seed_labels: ArrayOrPath,
    *,
    budget: int = 300,
    target: Literal["accuracy", "rare", "purity", "borderline"] = "accuracy",
    seed: int = 0,
) -> NDArray[np.intp]:
    """Choose the items whose labels would make the best nearest-centroid classifier.

    Parameters
    ----------
    pool : array or path of a ``.npy`` file
        N×d unlabelled embeddings, of any float type and length, with d up to 4,096. Above 20,000 items,
        the choice is made from a random 20,000.
    seed_emb : array or path
        M×d labelled embeddings, at most 20,000.
    seed_labels : array or path
        Their M labels, whole numbers or strings. They name the classes, from 2 to 1,000.
    budget : int
        How many items to choose: at most N, and at most 10,000.
    target : {"accuracy", "rare", "purity", "borderline"}
        What to aim at: accuracy on all classes, on the rarest, freedom from items of unknown classes, or
        accuracy on each class's hardest cases.
    seed : int
        For the search's random choices.

    Returns
    -------
    numpy.ndarray
        `budget` distinct indices into the pool, ascending.

    Raises
    ------
    ValueError
        If a file cannot be read, the shapes disagree, a value is not finite or an argument is out of range.

    Examples
    --------
    ``curate("pool_emb.npy", "seed_emb.npy", "seed_labels.npy", target="rare")``
    """
    budget, seed = whole_number("budget", budget, 1, MAX_BUDGET), whole_number("seed", seed, 0)
    one_of("target", target, TARGETS)
    items, seeds = _embeddings("pool", pool), _embeddings("seed_emb", seed_emb)
    if items.shape[1] != seeds.shape[1]:
        raise ValueError(f"pool has {items.shape[1]} dimensions, but seed_emb has {seeds.shape[1]}")
    if budget > len(items):
        raise ValueError(f"a budget of {budget} is more than the pool's {len(items)} items")
    if len(seeds) > MAX_SEEDS:
        raise ValueError(f"seed_emb may have at most {MAX_SEEDS} rows, not {len(seeds)}")
    return select(items, seeds, _classes(seed_labels, len(seeds)), budget, target, seed)


def _array(source: ArrayOrPath) -> NDArray[Any]:
    return load_array(source) if isinstance(source, str | os.PathLike) else np.asarray(source)


def _embeddings(name: str, source: ArrayOrPath) -> NDArray[np.number]:
    array = _array(source)
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"{name} must have a row for each item, not the shape {array.shape}")
    if array.shape[1] > MAX_DIMENSIONS:
        raise ValueError(f"{name} may have at most {MAX_DIMENSIONS} dimensions, not {array.shape[1]}")
    if not np.isfinite([array.min(), array.max()]).all():  # Unlike a mask, these take no memory.
        raise ValueError(f"{name} holds a NaN or an infinity")
    return array


def _classes(source: ArrayOrPath, seeds: int) -> NDArray[np.intp]:
    """Return the labels as numbers from 0, without gaps."""
    labels = _array(source)
    if labels.shape != (seeds,):
        raise ValueError(
            f"seed_labels must have one label for each of {seeds} seeds, not the shape {labels.shape}"
        )
    whole_floats = labels.dtype.kind == "f" and np.isfinite(labels).all() and not (labels % 1).any()
    if labels.dtype.kind not in "biuSU" and not whole_floats:
        raise ValueError("seed_labels must all be whole numbers, or all strings")
    names, numbers = np.unique(labels, return_inverse=True)
    if not 2 <= len(names) <= MAX_CLASSES:
        raise ValueError(f"seed_labels must name from 2 to {MAX_CLASSES} classes, not {len(names)}")
    return numbers
