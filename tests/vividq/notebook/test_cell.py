import ast
import builtins
import sys
from collections import Counter

import numpy as np
import pytest

import vividq
from tests import reference
from tests.vividq.notebook.grading import grade
from tests.vividq.notebook.template import THEIR_NAMES
from vividq.notebook.cell import cell_source
from vividq.notebook.entry import your_quantization_algorithm

TREE = ast.parse(cell_source())


def top_level_names():
    for node in TREE.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (alias.asname or alias.name for alias in node.names)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        else:
            yield from (n.id for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store))


def test_no_name_is_defined_twice_or_taken_from_the_organisers():
    names = Counter(top_level_names())
    assert [name for name, count in names.items() if count > 1] == []
    assert not set(names) & (THEIR_NAMES | set(vars(builtins)))


def test_the_cell_is_plain_python_on_numpy_alone():
    imports = [node for node in ast.walk(TREE) if isinstance(node, ast.Import | ast.ImportFrom)]
    packages = {(getattr(node, "module", None) or node.names[0].name).partition(".")[0] for node in imports}
    assert packages - (sys.stdlib_module_names - {"__future__"}) == {"numpy"}
    called = {node.id for node in ast.walk(TREE) if isinstance(node, ast.Name)}
    assert not called & {"exec", "eval", "open", "__import__"}
    assert cell_source().isascii()
    assert ">>>" not in cell_source()


def test_the_cell_is_short_and_reads_from_the_top_down():
    source = cell_source()
    assert len(source.splitlines()) < 900
    landmarks = ["OBJECTIVE", "METHOD", "def your_quant", "def anneal", "def merge", "class Histogram"]
    assert sorted(landmarks, key=source.index) == landmarks
    assert not {"fixed", "alpha", "space", "dither"} & {getattr(node, "attr", 0) for node in ast.walk(TREE)}


def test_nothing_that_the_cell_reads_has_been_left_out():
    nodes = list(ast.walk(TREE))
    read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    assert read <= {*top_level_names(), *stored, *parameters, *vars(builtins)}


@pytest.mark.parametrize("deadline", [0, 25])
@pytest.mark.parametrize("distinct", [1, 2, 20, 38, 2000])
def test_the_cell_gives_37_colors_whatever_the_picture_and_the_time(distinct, deadline):
    exec(cell_source(), names := {})
    names["DEADLINE"] = deadline
    image = np.resize(reference.blobs(distinct, distinct), (48, 48, 3))
    assert reference.count_colors(names["your_quantization_algorithm"](image)) == 37


def test_the_cell_gives_the_packages_picture_on_every_call():
    names, image = {"__file__": "cell"}, reference.picture(3, 48)
    exec(cell_source(), names)
    expected = your_quantization_algorithm(image)
    assert all(np.array_equal(names["your_quantization_algorithm"](image), expected) for _ in range(2))


def test_the_graders_steps_pass_in_its_own_environment(tmp_path):
    images = np.array([reference.picture(3), reference.picture(3), np.zeros((64, 64, 3), np.uint8)])
    painted, facts = grade(images, tmp_path)
    assert (facts["numpy"], facts["installed"], facts["theirs"]) == ("1.26.4", [], ["theirs"] * 3)
    assert painted.dtype == np.uint8
    assert np.array_equal(painted[0], painted[1])
    for image, result in zip(images[1:], painted[1:], strict=True):
        assert reference.count_colors(result) == 37
        assert reference.score(image, result) == pytest.approx(vividq.solve(image).score.total, abs=1)
