import json
from pathlib import Path

import matplotlib as mpl
import nbformat
import pytest

from tests.vividq.notebook.template import make_template
from vividq.notebook.cell import cell_source


@pytest.fixture
def template(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nbformat.write(make_template(), "task.ipynb")
    return Path("task.ipynb")


@pytest.mark.parametrize(
    "saved", [lambda raw: raw, lambda raw: b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n")]
)
def test_only_the_solutions_cell_changes(command, template, saved):
    expected = json.loads(template.read_bytes())
    template.write_bytes(saved(template.read_bytes()))
    assert command("notebook", "--template", template, "-o", "out.ipynb").status == 0
    expected["cells"][3]["source"] = cell_source().splitlines(keepends=True)
    assert json.loads(Path("out.ipynb").read_bytes()) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (nbformat.writes(make_template(0)), "no cell defines"),
        (nbformat.writes(make_template(2)), "cells 4, 5 all define"),
        *[(text, "not a Jupyter notebook") for text in ["", "<html>", "[1]", "{}", '{"nbformat": 9}']],
        ('{"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": [{}]}', "not a Jupyter notebook"),
    ],
    ids=range(8),
)
def test_a_wrong_template_is_refused_with_the_cause(command, template, content, cause):
    template.write_text(content, "utf-8")
    run = command("notebook", "--template", template)
    assert (run.status, run.err.count("\n")) == (1, 1)
    assert cause in run.err
    assert not Path("submission.ipynb").exists()


def test_the_template_is_never_overwritten(command, template):
    before = template.read_bytes()
    Path("link.ipynb").symlink_to(template)
    for out in (template, "link.ipynb"):
        assert command("notebook", "--template", template, "-o", out, "--force").status == 2
    assert command("notebook", "-o", template).status == 2
    assert template.read_bytes() == before


def test_an_earlier_submission_is_renewed_and_other_files_need_force(command, template):
    assert [command("notebook", "--template", template).status for _ in range(2)] == [0, 0]
    Path("notes.ipynb").write_text("mine")
    assert command("notebook", "-o", "notes.ipynb").status == 2
    assert command("notebook", "-o", "notes.ipynb", "--force").status == 0


def test_cell_prints_just_the_cell(command):
    assert command("notebook", "--cell").out == cell_source()
    assert command("notebook", "--cell", "-o", "a.ipynb").status == 2


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
def test_our_own_notebook_solves_a_folder(command, photos, capsys):
    mpl.use("agg")
    (photos / "b.png").unlink()
    photos.rename("valid_data")
    assert command("notebook").status == 0
    notebook = nbformat.read("submission.ipynb", 4)
    nbformat.validate(notebook)
    exec("\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code"), {})
    first, last = capsys.readouterr().out.splitlines()
    assert first.startswith(f"a.jpg: score {last.removeprefix('Mean score: ')} (MSE")


def test_a_submission_that_was_edited_since_needs_force(command, template):
    command("notebook", "--template", template)
    edited = Path("submission.ipynb").read_text("utf-8").replace("STARTS = 2", "STARTS = 3")
    Path("submission.ipynb").write_text(edited, "utf-8")
    assert command("notebook", "--template", template).status == 2
    assert Path("submission.ipynb").read_text("utf-8") == edited
