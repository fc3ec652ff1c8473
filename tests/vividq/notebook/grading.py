import json
import os
import subprocess
from pathlib import Path

import nbformat
import numpy as np
import pytest

from tests import reference
from tests.vividq.notebook.template import make_template
from vividq.commands import main

GRADER_PYTHON = reference.ROOT / ".venv-grader" / "bin" / "python"


def grade(images, folder):
    """Fill in a template and grade it in the organisers' environment. Return the pictures and some facts."""
    if not GRADER_PYTHON.exists():
        pytest.skip("`make .venv-grader` builds the organisers' environment")
    template, submission = folder / "template.ipynb", folder / "submission.ipynb"
    nbformat.write(make_template(), template)
    assert main(["notebook", "--template", str(template), "-o", str(submission)]) == 0
    np.save(folder / "in.npy", images)
    command = [GRADER_PYTHON, "-I", Path(__file__).with_name("grader.py"), submission, "in.npy", "out.npy"]
    facts = subprocess.check_output(command, cwd=folder, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    return np.load(folder / "out.npy"), json.loads(facts)
