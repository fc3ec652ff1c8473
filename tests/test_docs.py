import re
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    for name, sample in (("photo.jpg", "lake.jpg"), ("other.jpg", "agate.jpg")):
        Image.open(ROOT / "data/samples" / sample).resize((64, 48)).save(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text("utf-8"))), {})
    assert Image.open("small.png").mode == "P"


def test_the_page_on_moves_adds_one_and_measures_it(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/moves.md").read_text("utf-8")))
    exec(code, names := {})
    assert names["result"].statistics.moves["recycle"].tried > 0
    assert len(re.findall(r"\d+\.\d+ ± \d\.\d+", capsys.readouterr().out)) == 3


@pytest.mark.skipif(not (ROOT / "objective").is_dir(), reason="The tests are running without the source.")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_paths_lead_somewhere(page):
    text = page.read_text("utf-8")
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    paths = [
        ROOT / path
        for path in re.findall(r"`((?:vividq|objective|heuristics|io_utils|tests)/[\w/.]+)`", text)
    ]
    assert [path for path in links + paths if not path.exists()] == []
