"""The check of a kernel's arguments against the dimensions and conditions that its annotations state.

It is a C function of the arguments' words, which returns the first demand that they do not meet.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "/",
    ast.Mod: "%",
    ast.LShift: "<<",
    ast.BitAnd: "&",
    ast.Eq: "==",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.And: "&&",
    ast.Or: "||",
}


class Shape(NamedTuple):
    """What an annotation says of one argument."""

    argument: str  # Its name in messages.
    values: list[str]  # C expressions for an array's extents, a tuple's length, or an integer.
    dimensions: str  # A name or an expression for each of those, with commas between.
    conditions: Sequence[str]


def dimensions_in(text: str) -> list[ast.expr]:
    """Split a text such as ``"rows, 2 * columns"``."""
    parsed = ast.parse(f"[{text}]", mode="eval").body
    assert isinstance(parsed, ast.List)
    return parsed.elts


def c_check(name: str, shapes: Sequence[Shape]) -> str:
    """Return the C function. A name gets its value where it first stands alone."""
    named: dict[str, str] = {}
    for shape in shapes:
        for node, value in zip(dimensions_in(shape.dimensions), shape.values, strict=True):
            if isinstance(node, ast.Name):
                named.setdefault(node.id, value)
    lines = [f'if (!({test})) return "{demand}";' for each in shapes for test, demand in _tests(each, named)]
    return "\n".join([f"static const char *{name}(const Word *words) {{", *lines, "return 0; }"])


def _tests(shape: Shape, named: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each test in C, with its message."""
    for node, value in zip(dimensions_in(shape.dimensions), shape.values, strict=True):
        if (wanted := _in_c(node, named)) != value:
            yield f"{value} == {wanted}", f"{shape.argument} must have shape ({shape.dimensions})"
    for condition in shape.conditions:
        yield _in_c(ast.parse(condition, mode="eval").body, named), f"{shape.argument} must have {condition}"


def _in_c(node: ast.AST, named: Mapping[str, str]) -> str:
    match node:
        case ast.Constant(int(number)):
            return f"{number:d}LL"
        case ast.Name(name) if name in named:
            return named[name]
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return f"({_in_c(left, named)} {_OPERATORS[type(operator)]} {_in_c(right, named)})"
        case ast.BoolOp(operator, operands):
            return f"({_OPERATORS[type(operator)].join(_in_c(each, named) for each in operands)})"
        case ast.Compare(first, operators, others) if all(type(each) in _OPERATORS for each in operators):
            sides = [_in_c(side, named) for side in (first, *others)]
            steps = (f"{sides[n]} {_OPERATORS[type(o)]} {sides[n + 1]}" for n, o in enumerate(operators))
            return f"({' && '.join(steps)})"
    raise TypeError(f"A shape cannot use {ast.unparse(node)}. It takes dimensions, integers and arithmetic.")
