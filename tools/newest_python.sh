#!/usr/bin/env bash
# Install the source archive on the newest Python, and solve the contest in a fresh copy: `make test-newest`.
# If that Python is not on the path, micromamba fetches it.
set -euo pipefail
cd "$(dirname "$0")/.."
version=3.14
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python=python$version
if ! "$python" --version 2>"$scratch/errors"; then
    command -v micromamba || { echo "This needs python$version or micromamba on the path." >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$scratch/python" --channel conda-forge "python=$version"
    python=$scratch/python/bin/python
fi
"$python" -m venv "$scratch/venv"
.venv/bin/python -m build --quiet --no-isolation --sdist --outdir "$scratch" .
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$scratch"/*.tar.gz

mkdir "$scratch/clone"
git ls-files | tar --create --files-from - | tar --extract --directory "$scratch/clone"
cd "$scratch/clone"
unset PYTHONPATH
if [[ -n ${VIVIDQ_DATA:-} ]]; then
    "$scratch/venv/bin/python" run_solver.py --images "$VIVIDQ_DATA/contest/valid_data" --time-limit 30
else
    "$scratch/venv/bin/python" run_solver.py --time-limit 30
fi
"$scratch/venv/bin/python" - <<'END'
import json, os, statistics

images = json.load(open("results/report.json"))["images"]
assert {image["backend"] for image in images} == {"numba"}
assert not os.environ.get("VIVIDQ_DATA") or statistics.mean(image["score"] for image in images) <= 6496.25
END
