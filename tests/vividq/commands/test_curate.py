import pickle
from pathlib import Path

import numpy as np
import pytest

import vividq
from tests.clusters import clusters

INPUTS = clusters(0).inputs
FILES = {"--pool": "pool.npy", "--seed-emb": "seeds.npy", "--seed-labels": "labels.npy"}


class Tripwire:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.fixture
def curate(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    for name, array in zip(FILES.values(), INPUTS, strict=True):
        np.save(name, array)
    return lambda *more: command("curate", *(f"{option}={name}" for option, name in FILES.items()), *more)


def test_the_csv_holds_what_the_function_chooses(curate):
    assert curate("--budget", 7, "--target", "rare", "--seed", 3).status == 0
    chosen = vividq.curate(*INPUTS, budget=7, target="rare", seed=3)
    expected = ["id,target", *(f"{number},{chosen[number]}" for number in range(7))]
    assert Path("selection.csv").read_text().splitlines() == expected


def test_only_force_replaces_an_earlier_selection(curate):
    for budget, flags, status, rows in [(2, [], 0, 2), (3, [], 1, 2), (3, ["--force"], 0, 3)]:
        assert curate("--budget", budget, "-o", "new/rare.csv", *flags).status == status
        assert len(Path("new/rare.csv").read_text().splitlines()) == 1 + rows


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: np.save(path, np.array([Tripwire()])),
        lambda path: path.write_bytes(pickle.dumps(Tripwire())),
        lambda path: path.write_bytes(path.read_bytes()[:-8]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"}", b" ", 1)),
        lambda path: path.write_bytes(b""),
    ],
    ids=["objects", "pickle", "truncated", "header", "empty"],
)
def test_a_bad_file_is_named_and_never_unpickled(curate, spoil):
    spoil(Path("pool.npy"))
    run = curate()
    assert run.status == 1
    assert run.err == "Error: Cannot read pool.npy: it is not a whole .npy file, or it holds a pickle.\n"
    assert sorted(path.name for path in Path().iterdir()) == sorted(FILES.values())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--budget", 337], "more than the pool's 336 items."),
        (["-o", "alias.csv"], "is the same file as the input pool.npy"),
        (["-o", "pool.npy"], "must name a .csv file"),
    ],
)
def test_wrong_usage_changes_nothing(curate, arguments, message):
    Path("alias.csv").symlink_to("pool.npy")
    Path("selection.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = curate("--force", *arguments)
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert message in run.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
