"""From a kernel's annotations to Numba's types, and to both sides of a call from runtime.c.

The two sides exchange *words* of eight bytes: one for a scalar, and Numba's own structure for an array.
A tuple is its members in turn.
"""

from collections.abc import Callable, Iterator
from itertools import product
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.np.numpy_support import as_dtype

from vividq.objective.arrays import READ_ONLY
from vividq.objective.kernels.compiler.intrinsics import Code, Kind

_WORD = ir.IntType(64)
_ARRAY_WORDS = 5  # Before an array's shape and strides.


def signatures(function: Callable[..., object]) -> list[Kind]:
    """Return a signature for each way to choose among the unions in a function's annotations."""
    hints = get_type_hints(function, include_extras=True)
    (result,) = _kinds(hints.pop("return"))
    return [result(*arguments) for arguments in product(*map(_kinds, hints.values()))]


def _kinds(hint: Kind) -> list[Kind]:
    origin: object = get_origin(hint)
    parts = get_args(hint)
    if origin in (Union, UnionType):
        return [kind for part in parts for kind in _kinds(part)]
    if origin is Annotated and (ranks := [part for part in parts[1:] if isinstance(part, int)]):
        (scalar,) = get_args(get_args(parts[0])[1])
        return [types.Array(from_dtype(np.dtype(scalar)), ranks[0], "C", readonly=READ_ONLY in parts[1:])]
    if origin is tuple and ... not in parts:
        return [types.BaseTuple.from_types(members) for members in product(*map(_kinds, parts))]
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return [types.BaseTuple.from_types(members, hint) for members in product(*map(_kinds, fields))]
    if hint is NoneType:
        return [types.none]
    if isinstance(hint, type) and issubclass(hint, int | float | np.integer | np.floating):
        return [from_dtype(np.dtype(np.int64 if hint is int else hint))]
    raise TypeError(f"A kernel cannot take or return {hint}. An array needs a rank, as in Rank2[Floats].")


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
