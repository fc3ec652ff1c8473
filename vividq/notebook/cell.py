"""Join the solver's own modules into one flat cell, so that there is no second copy of the algorithm."""

import ast
import inspect
from collections import defaultdict
from importlib import import_module

ENTRY = "vividq.notebook.entry"
HEADER = """# Written by `vividq notebook`. It needs NumPy alone.
#
# Colour quantisation by weighted k-means, then simulated annealing with a tabu list, then a search
# among integer colours. Each section below is one module of vividq, placed after those that it uses.
# `anneal` is the search loop, and the function that the grader calls comes last.
"""
RULE = "# " + "-" * 100


def cell_source() -> str:
    """Return the text of a cell that defines ``your_quantization_algorithm``."""
    sections: dict[str, str] = {}
    plain_imports: set[str] = set()
    names_from: dict[str, set[str]] = defaultdict(set)

    def add(module: str) -> None:
        source = inspect.getsource(import_module(module))
        tree = ast.parse(source)
        imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in imports:
            origin = getattr(node, "module", None)
            if origin is None:
                plain_imports.add(ast.unparse(node))
            elif not origin.startswith("vividq."):
                names_from[origin].update(map(ast.unparse, node.names))
            elif origin not in sections:
                add(origin)
        comment = "\n".join(f"# {line}".rstrip() for line in str(ast.get_docstring(tree)).splitlines())
        code = "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip()
        sections[module] = f"{RULE}\n# {module}\n#\n{comment}\n{RULE}\n\n{code}"

    add(ENTRY)
    from_imports = [
        f"from {origin} import {', '.join(sorted(names))}" for origin, names in names_from.items()
    ]
    opening = "\n".join([HEADER, *sorted(plain_imports), *sorted(from_imports)])
    return "\n\n\n".join([opening, *sections.values()]) + "\n"
