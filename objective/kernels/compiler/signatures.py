"""From a kernel's annotations to Numba's types, and to both sides of a call from runtime.c.

The two sides exchange *words* of eight bytes: one for a scalar, and Numba's own structure for an array.
A tuple is its members in turn.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.np.numpy_support import as_dtype
from numpy.typing import NDArray

from vividq.objective.arrays import READ_ONLY
from vividq.objective.kernels.compiler.intrinsics import Code, Kind
from vividq.objective.kernels.compiler.shapes import Shape, dimensions_in

_WORD = ir.IntType(64)
_ARRAY_WORDS = 5  # Before an array's shape and strides.


class Signature(NamedTuple):
    """One way to choose among the unions in a kernel's annotations."""

    kind: Kind
    shapes: list[Shape]


class _Value(NamedTuple):
    """An annotation with no unions left in it."""

    kind: Kind
    texts: Sequence[str] = ()  # Its dimensions, unless it is a scalar, and then its conditions.
    members: Sequence[tuple[str, "_Value"]] = ()


def signatures(function: Callable[..., object]) -> list[Signature]:
    """Return each signature of a function."""
    hints = get_type_hints(function, include_extras=True)
    (result,) = _values(hints.pop("return"))
    return [
        Signature(result.kind(*arguments.kind), list(_shapes(arguments, function.__name__, 0)))
        for arguments in _tuples(hints)
    ]


def _values(hint: Kind) -> list[_Value]:
    origin: object = get_origin(hint)
    parts = get_args(hint)
    if origin in (Union, UnionType):
        return [value for part in parts for value in _values(part)]
    if origin is Annotated:
        texts = [part for part in parts[1:] if isinstance(part, str)]
        if dtype := _array_dtype(parts[0]):
            rank, is_read_only = len(dimensions_in(texts[0])), READ_ONLY in parts[1:]
            return [_Value(types.Array(from_dtype(dtype), rank, "C", readonly=is_read_only), texts)]
        return [value._replace(texts=texts) for value in _values(parts[0])]
    if origin is tuple and ... not in parts:
        return _tuples({str(n): part for n, part in enumerate(parts)})
    if hasattr(hint, "_fields"):
        return _tuples(get_type_hints(hint, include_extras=True), hint)
    if hint is NoneType:
        return [_Value(types.none)]
    if isinstance(hint, type) and issubclass(hint, int | float | np.integer | np.floating):
        return [_Value(from_dtype(np.dtype(np.int64 if hint is int else hint)))]
    raise TypeError(f'A kernel cannot use {hint}. An array needs a shape, as in Annotated[Floats, "n, 3"].')


def _array_dtype(hint: Kind) -> np.dtype[Any] | None:
    """Return the one scalar type among the arguments of an array's alias, however NumPy spells that."""
    origin: object = get_origin(hint)
    if origin not in (np.ndarray, NDArray):
        return None
    scalar = get_args(hint)[-1]
    dtype: np.dtype[Any] = np.dtype(get_args(scalar)[0] if get_origin(scalar) is np.dtype else scalar)
    return dtype


def _tuples(hints: dict[str, Kind], record: type | None = None) -> list[_Value]:
    return [
        _Value(
            types.BaseTuple.from_types([member.kind for member in members], record),
            members=list(zip(hints, members, strict=True)),
        )
        for members in product(*map(_values, hints.values()))
    ]


def _shapes(value: _Value, name: str, at: int) -> Iterator[Shape]:
    """Yield the shapes in a value whose first word is `at`. An integer is a dimension of its own name."""
    texts = value.texts
    if isinstance(value.kind, types.Array):
        extents = [f"words[{at + _ARRAY_WORDS + axis}].integer" for axis in range(value.kind.ndim)]
        yield Shape(name, extents, texts[0], texts[1:])
    elif texts and _is_tuple(value.kind):
        yield Shape(name, [f"{len(value.kind)}LL"], texts[0], texts[1:])
    elif texts:
        yield Shape(name, [f"words[{at}].integer"], name.rpartition(".")[2], texts)
    for label, member in value.members:
        yield from _shapes(member, f"{name}.{label}", at)
        at += word_count(member.kind)


def _is_tuple(kind: Kind) -> bool:
    return isinstance(kind, types.BaseTuple)


def c_fields(kind: Kind, name: str, members: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the `Field` structures by which runtime.c reads or writes a value."""
    if _is_tuple(kind):
        yield f'{{TUPLE, {len(kind)}, "{name} must be a tuple of {len(kind)}"}}'
        labels = members or getattr(kind, "fields", ())
        for n, member in enumerate(kind):
            yield from c_fields(member, f"{name}.{labels[n] if labels else n}")
    elif isinstance(kind, types.Array):
        dtype, writable = as_dtype(kind.dtype), "writable, " * kind.mutable
        demand = f"{name} must be a {writable}C-contiguous array of {dtype} with rank {kind.ndim}"
        yield f"{{ARRAY, {kind.ndim}, \"{demand}\", '{dtype.kind}', {dtype.itemsize}, {int(kind.mutable)}}}"
    else:
        tags: dict[Kind, str] = {
            types.Float: "REAL",
            types.Integer: "INTEGER",
            types.Boolean: "BOOLEAN",
            types.NoneType: "NONE",
        }
        yield f'{{{tags[type(kind)]}, 0, "{name} must be {kind}"}}'


def word_count(kind: Kind) -> int:
    """Return the number of words that hold a value."""
    if _is_tuple(kind):
        return sum(map(word_count, kind))
    return _ARRAY_WORDS + 2 * kind.ndim if isinstance(kind, types.Array) else 1


def entry_point(compiled: Any, name: str) -> ir.Module:  # noqa: ANN401
    """Return ``int name(Word *words)``, which calls a compiled function and tells whether it failed.

    The result replaces the arguments.
    """
    context, signature = compiled.target_context, compiled.signature
    module = context.create_module(name)
    function = ir.Function(module, ir.FunctionType(ir.IntType(32), [_WORD.as_pointer()]), name)
    builder = ir.IRBuilder(function.append_basic_block())

    def place(kind: Kind, at: int) -> tuple[Code, Kind]:
        """Return the pointer to a scalar or an array, and the type that it has there."""
        if not isinstance(kind, types.Array):
            kind = types.float64 if isinstance(kind, types.Float) else types.int64
        pointer = builder.gep(function.args[0], [_WORD(at)])
        return builder.bitcast(pointer, context.get_value_type(kind).as_pointer()), kind

    def members(kind: Kind, at: int) -> list[tuple[Kind, int]]:
        return [(member, at + sum(map(word_count, kind.types[:n]))) for n, member in enumerate(kind)]

    def read(kind: Kind, at: int) -> Code:
        if _is_tuple(kind):
            return context.make_tuple(builder, kind, [read(*member) for member in members(kind, at)])
        pointer, stored = place(kind, at)
        return context.cast(builder, builder.load(pointer), stored, kind)

    def write(value: Code, kind: Kind, at: int) -> None:
        if _is_tuple(kind):
            for n, member in enumerate(members(kind, at)):
                write(builder.extract_value(value, n), *member)
        elif kind != types.none:
            pointer, stored = place(kind, at)
            builder.store(context.cast(builder, value, kind, stored), pointer)

    arguments = [read(*member) for member in members(types.Tuple(signature.args), 0)]
    callee = context.declare_function(module, compiled.fndesc)
    status, result = context.call_conv.call_function(
        builder, callee, signature.return_type, signature.args, arguments
    )
    write(result, signature.return_type, 0)
    builder.ret(builder.zext(status.is_error, ir.IntType(32)))
    return module
