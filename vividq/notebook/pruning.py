"""Leaving code out of a module. The text is edited, not the syntax tree, so that its comments survive.

A *rule* gets a statement and its text. It returns new text, which is empty to leave the statement out.
"""

import ast
import re
from collections.abc import Callable, Iterator

Rule = Callable[[ast.stmt, str], str]


def rewritten(source: str, rule: Rule) -> str:
    """Apply a rule from the last statement to the first, so that no edit moves one that is yet to come."""
    lines = source.splitlines()

    def visit(parent: ast.AST) -> None:
        for node in reversed(
            [child for child in ast.iter_child_nodes(parent) if isinstance(child, ast.stmt)]
        ):
            following = len(lines) - int(node.end_lineno or 0)
            visit(node)
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1
            last = len(lines) - following
            text = rule(node, "\n".join(lines[first:last]))
            while not text and lines[first - 1].lstrip().startswith("#"):  # Its comment goes with it.
                first -= 1
            lines[first:last] = text.splitlines()

    visit(ast.parse(source))
    return "\n".join(lines)


def without_annotations(node: ast.stmt, text: str) -> str:
    """Drop annotations, which would need their types defined first. Only a record's fields keep theirs."""
    if isinstance(node, ast.AnnAssign) and not node.col_offset:
        return text.replace(f": {ast.unparse(node.annotation)}", "", 1)
    if not isinstance(node, ast.FunctionDef):
        return re.sub(r": (Annotated\[[^]]*\]|Floats\b)", ": np.ndarray", text)
    for argument in node.args.args:
        argument.annotation = None
    text = re.sub(r"(?s)def .*? -> .*?:\n", f"def {node.name}({ast.unparse(node.args)}):\n", text, count=1)
    text = re.sub(r"(\w+): \w+ = (.*)\n +return \1$", r"return \2", text)  # Named only to be annotated.
    return re.sub(r"(?m)^( +[\w.]+): [^=\n]+ = ", r"\1 = ", text)


def given(facts: dict[str, bool], node: ast.stmt, text: str) -> str:
    """Keep only the branch that is taken, where `facts` tell what a condition comes to."""
    for part in _expressions(node):
        if isinstance(part, ast.IfExp) and (test := ast.unparse(part.test)) in facts:
            text = text.replace(ast.unparse(part), ast.unparse(part.body if facts[test] else part.orelse))
    if isinstance(node, ast.If) and not node.orelse and (test := ast.unparse(node.test)) in facts:
        return re.sub(r"(?m)^    ", "", text.partition("\n")[2]) if facts[test] else ""
    return text


def without_uses(attributes: set[str], node: ast.stmt, text: str) -> str:
    """Leave out a statement that uses one of `attributes`, other than in a block of its own."""
    return "" if any(getattr(part, "attr", None) in attributes for part in _expressions(node)) else text


def without_unused_options(node: ast.stmt, text: str) -> str:
    """Drop a function's last parameters while they default to None and nothing is left that reads them."""
    for argument in reversed(node.args.args) if isinstance(node, ast.FunctionDef) else ():
        if not any(getattr(part, "id", None) == argument.arg for part in ast.walk(node)):
            text = text.replace(f", {argument.arg}=None):", "):", 1)
    return text


def names_reached(sources: list[str], root: str) -> set[str]:
    """Return the names that `root` may come to read. An attribute's has a dot in front."""
    names, trees, known = {root}, list(map(ast.parse, sources)), 0

    def read(parent: ast.AST) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                names.add(node.id if isinstance(node, ast.Name) else f".{node.attr}")
            if not isinstance(node, ast.stmt) or _is_needed(node, names):
                read(node)

    while known < len(names):
        known = len(names)
        for tree in trees:
            read(tree)
    return names


def only_needed(names: set[str], node: ast.stmt, text: str) -> str:
    """Leave out what defines none of `names`: functions, methods, constants, attributes and imports."""
    return text if _is_needed(node, names) else ""


def _is_needed(node: ast.stmt, names: set[str]) -> bool:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name.startswith("__") or (f".{name}" if node.col_offset else name) in names
        case ast.Assign(targets=[ast.Name(id=name)]):  # A constant, a class's or a local variable.
            return bool({name, f".{name}"} & names)
        case ast.Assign(targets=[ast.Attribute(attr=name)]):
            return f".{name}" in names
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr()):  # A record's optional field.
            return f".{name}" in names
    return node.col_offset > 0


def _expressions(parent: ast.AST) -> Iterator[ast.AST]:
    """Yield the parts of a statement that are not in its blocks."""
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.stmt):
            yield from ast.walk(node)
