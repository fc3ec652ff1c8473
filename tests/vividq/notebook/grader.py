"""The grader's four steps, as a script for its own environment: ``grader.py NOTEBOOK IN.npy OUT.npy``."""

import importlib.util
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

notebook, source, target = map(Path, sys.argv[1:])
subprocess.run(
    [sys.executable, "-m", "nbconvert", "--to", "script", notebook], check=True, capture_output=True
)
script = notebook.with_suffix(".py")
text = script.read_text("utf-8").replace("FINAL_EVALUATION_MODE = False", "FINAL_EVALUATION_MODE = True")
names = {"__file__": str(script)}
exec(text, names)
started = time.perf_counter()
np.save(target, [names["your_quantization_algorithm"](image) for image in np.load(source)])
facts = {
    "seconds": time.perf_counter() - started,
    "numpy": np.__version__,
    "installed": [name for name in ("numba", "vividq", "objective") if importlib.util.find_spec(name)],
    "theirs": [
        names[name](*[None] * n) for name, n in [("mse", 2), ("color_cost", 1), ("quantization_score", 2)]
    ],
}
json.dump(facts, sys.stdout)
