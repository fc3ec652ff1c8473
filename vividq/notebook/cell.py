"""Write the cell from the solver's own modules, so that there is no second copy of the algorithm."""

import ast
import inspect
import re
from collections import defaultdict
from functools import cache, partial
from importlib import import_module

from vividq.notebook.pruning import (
    given,
    names_reached,
    only_needed,
    rewritten,
    without_annotations,
    without_unused_options,
    without_uses,
)

INTRODUCTION = """# Colour quantisation. Written by `vividq notebook`; it needs NumPy alone.
#
# THE OBJECTIVE. Paint a picture with exactly 37 colours so as to minimise
#
#     2 * MSE + 21 * the largest colour cost + 42 * the mean colour cost
#
# where a colour's cost is its distance to the nearest corner of the RGB cube. The mean cost pulls each
# colour towards its corner. The largest cost acts as a cap on how far from a corner any colour may lie.
#
# THE METHOD.
# 1. Count the distinct colours, and join similar ones into 6,000 cells, which are quick to search on.
# 2. Run k-means under this objective: the best cap and centres for given clusters have a closed form.
# 3. Anneal. Each round tries moves that merge, split, shake, relocate or snap centres, runs k-means after
#    each, and may accept a worse palette while the temperature is high. A tabu list stops it circling.
# 4. Go back to all the colours, and anneal again among whole-numbered palettes and their caps.
# 5. Give each pixel its best colour. If fewer than 37 are in use, add the cheapest further ones.
#
# The code reads from the top down: the search, its loop and its moves, and then the arithmetic.
"""
# In reading order. A record or a table that is built at once must still follow what it names.
MODULES = [
    "notebook.entry",
    "heuristics.palette.start",
    "heuristics.annealing",
    "heuristics.tabu",
    "heuristics.palette.center_problem",
    "heuristics.palette.moves",
    "heuristics.palette.move_hints",
    "heuristics.palette.lattice_problem",
    "heuristics.palette.lattice",
    "objective.terms",
    "objective.histogram",
    "objective.arrays",
    "heuristics.labeling.lattice_colors",
    "objective.backends.protocol",
    "objective.backends.numpy_backend",
    "heuristics.budget",
]
# The contest has no fixed colours and keeps no records. A statement that uses these must do nothing else.
NEVER_NEEDED = {"fixed", "report", "statistics", "move_names"}
# Its colours have costs, and so a cap.
FACTS = {
    f"{negation}{owner}terms.{name}": holds != bool(negation)
    for name, holds in [("plain", False), ("cap_mass", True)]
    for owner in ("", "self.")
    for negation in ("", "not ")
}
WIDTH = 110


@cache
def cell_source() -> str:
    """Return the text of a cell that defines ``your_quantization_algorithm``."""
    whole = sources = [inspect.getsource(import_module(f"vividq.{name}")) for name in MODULES]
    for rule in (without_annotations, partial(given, FACTS), partial(without_uses, NEVER_NEEDED)):
        sources = [rewritten(source, rule) for source in sources]
    names = names_reached(sources, "your_quantization_algorithm")
    for rule in (partial(only_needed, names), without_unused_options):
        sources = [rewritten(source, rule) for source in sources]
    trees = list(map(ast.parse, whole))
    sections = [
        _heading(str(ast.get_docstring(tree))) + re.sub(r"\n{3,}", "\n\n", f"\n\n{source}").rstrip()
        for tree, source in zip(trees, sources, strict=True)
    ]
    imports = _imports([node for tree in trees for node in tree.body], names)
    return "\n\n".join([INTRODUCTION + imports, *sections]) + "\n"


def _heading(docstring: str) -> str:
    title, *rest = filter(None, docstring.splitlines())
    return "\n# ".join([f"# ==== {title} ".ljust(WIDTH, "=").rstrip(), *rest])


def _imports(statements: list[ast.stmt], reached: set[str]) -> str:
    """Return the imports from outside vividq that the cell needs."""
    names: dict[str, set[str]] = defaultdict(set)
    for node in statements:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if (alias.asname or alias.name) in reached:
                names[getattr(node, "module", "")].add(ast.unparse(alias))
    plain = [f"import {name}" for name in sorted(names.pop(""))]
    others = [origin for origin in sorted(names) if not origin.startswith("vividq")]
    return "\n".join(
        ["", *plain, *(f"from {origin} import {', '.join(sorted(names[origin]))}" for origin in others)]
    )
