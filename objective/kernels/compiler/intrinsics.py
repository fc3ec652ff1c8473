"""The definitions of the operations that kernels/simd.py declares.

Each is written as a function of its arguments' Numba types, after an unused typing context. It returns
its result's type and a function that emits its code.
"""

# ruff: noqa: D103

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from vividq.objective.kernels import library, simd

Kind: TypeAlias = Any  # A Numba type.
Code: TypeAlias = Any  # An LLVM value or type.
Definition = tuple[Kind, Callable[..., Code]]

_intrinsic: Callable[[Callable[..., Definition]], Any] = intrinsic(prefer_literal=True)
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    """The Numba type of `width` float32 values, or float64 ones."""

    def __init__(self, width: int, double: bool = False) -> None:
        self.width, self.scalar = width, types.float64 if double else types.float32
        self.vector = ir.VectorType(ir.DoubleType() if double else ir.FloatType(), width)
        super().__init__(f"Lanes({width}, {self.scalar})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: object, lanes: Lanes) -> None:
        models.PrimitiveModel.__init__(self, manager, lanes, lanes.vector)


class _Call(NamedTuple):
    """One use of an operation, while its code is being emitted."""

    context: Any
    builder: ir.IRBuilder
    signature: Any
    values: list[Code]

    def spread(self, n: int, lanes: Lanes) -> Code:
        """Return argument `n` as lanes. A scalar is copied into every one."""
        kind, value = self.signature.args[n], self.values[n]
        if isinstance(kind, Lanes):
            return value
        scalar = self.context.cast(self.builder, value, kind, lanes.scalar)
        empty = lanes.vector(ir.Undefined)
        first = self.builder.insert_element(empty, scalar, _INT32(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(_INT32, lanes.width)(None))

    def address(self, width: int) -> tuple[Code, Code]:
        """Return the pointer and vector type for the first arguments: an array and a tuple of indices."""
        context, builder, (kind, index_kinds, *_) = self.context, self.builder, self.signature.args
        indices = zip(cgutils.unpack_tuple(builder, self.values[1]), index_kinds, strict=True)
        index = [context.cast(builder, *pair, types.intp) for pair in indices]
        array = context.make_array(kind)(context, builder, self.values[0])
        if library.CHECKS_BOUNDS:
            last = [*index[:-1], builder.add(index[-1], _INT64(width - 1))]
            for places in (index, last):
                for place, extent in zip(places, cgutils.unpack_tuple(builder, array.shape), strict=True):
                    cgutils.do_boundscheck(context, builder, place, extent)
        vector = ir.VectorType(context.get_data_type(kind.dtype), width)
        pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
        return builder.bitcast(pointer, vector.as_pointer()), vector


def _operation(definition: Callable[..., Definition]) -> None:
    """Put a definition in the place of its declaration."""
    setattr(simd, definition.__name__, _intrinsic(definition))


def _define(result: Kind, kinds: tuple[Kind, ...], emit: Callable[[_Call], Code]) -> Definition:
    return result(*kinds), lambda *site: emit(_Call(*site))


def _lanewise(kinds: tuple[Kind, ...], emit: Callable[..., Code], result: Kind = None) -> Definition:
    """Define an operation on lanes, any of whose operands may be a scalar. `emit` gets a builder and them."""
    lanes = next(kind for kind in kinds if isinstance(kind, Lanes))
    places = range(len(kinds))
    return _define(
        result or lanes, kinds, lambda call: emit(call.builder, *(call.spread(n, lanes) for n in places))
    )


def _llvm(builder: ir.IRBuilder, name: str, lanes: Code, result: Code) -> Code:
    """Call one of LLVM's own functions on lanes."""
    kind, name = ir.FunctionType(result, [lanes.type]), f"llvm.{name}.v{lanes.type.count}f32"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), [lanes], fastmath=["nnan"]
    )


@_operation
def load(_: object, array: Kind, index: Kind, width: Kind) -> Definition:
    lanes = Lanes(width.literal_value, double=array.dtype == types.float64)

    def emit(call: _Call) -> Code:
        values = call.builder.load(call.address(lanes.width)[0], align=1)
        return values if array.dtype == lanes.scalar else call.builder.uitofp(values, lanes.vector)

    return _define(lanes, (array, index, width), emit)


@_operation
def load_strided(_: object, array: Kind, index: Kind, width: Kind, stride: Kind) -> Definition:
    lanes = Lanes(width.literal_value)
    places = [lane * stride.literal_value for lane in range(lanes.width)]

    def emit(call: _Call) -> Code:
        span = call.builder.load(call.address(places[-1] + 1)[0], align=1)
        picked = call.builder.shuffle_vector(span, span, ir.VectorType(_INT32, lanes.width)(places))
        return call.builder.uitofp(picked, lanes.vector)

    return _define(lanes, (array, index, width, stride), emit)


@_operation
def store(_: object, array: Kind, index: Kind, lanes: Lanes) -> Definition:
    if not array.mutable:
        raise TypeError("Lanes cannot be stored in a read-only array.")

    def emit(call: _Call) -> None:
        (pointer, vector), values = call.address(lanes.width), call.values[2]
        if array.dtype != lanes.scalar:
            values = call.builder.trunc(
                call.builder.fptosi(values, ir.VectorType(_INT32, lanes.width)), vector
            )
        call.builder.store(values, pointer, align=1)

    return _define(types.none, (array, index, lanes), emit)


@_operation
def splat(_: object, value: Kind, width: Kind) -> Definition:
    lanes = Lanes(width.literal_value)
    return _define(lanes, (value, width), lambda call: call.spread(0, lanes))


@_operation
def splat_double(_: object, value: Kind, width: Kind) -> Definition:
    lanes = Lanes(width.literal_value, double=True)
    return _define(lanes, (value, width), lambda call: call.spread(0, lanes))


def _arithmetic(instruction: str, *operators: Callable[..., object]) -> None:
    """Teach Python's `operators` to lanes. A product may fuse with the sum that it feeds."""

    @_intrinsic
    def apply(_: object, a: Lanes, b: Kind) -> Definition:
        return _lanewise(
            (a, b), lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"])
        )

    def implementation(a: Kind, b: Kind) -> Kind:
        return apply(a, b)

    def choose(a: Kind, b: Kind) -> Kind:
        return implementation if isinstance(a, Lanes) and isinstance(b, Lanes | types.Number) else None

    for function in operators:
        overload(function)(choose)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul)


@_operation
def magnitude(_: object, lanes: Lanes) -> Definition:
    return _lanewise((lanes,), lambda builder, x: _llvm(builder, "fabs", x, x.type))


@_operation
def least_lane(_: object, lanes: Lanes) -> Definition:
    return _lanewise(
        (lanes,), lambda builder, x: _llvm(builder, "vector.reduce.fmin", x, ir.FloatType()), types.float32
    )


@_operation
def sum_of_lanes(_: object, lanes: Lanes) -> Definition:
    def emit(call: _Call) -> Code:
        scalar = lanes.vector.element
        kind = ir.FunctionType(scalar, [scalar, lanes.vector])
        name = f"llvm.vector.reduce.fadd.v{lanes.width}f{lanes.scalar.bitwidth}"
        reduce = cgutils.get_or_insert_function(call.builder.module, kind, name)
        return call.builder.call(reduce, [scalar(-0.0), call.values[0]], fastmath=["reassoc"])

    return _define(lanes.scalar, (lanes,), emit)


@_operation
def if_less(_: object, a: Kind, b: Kind, then: Kind, otherwise: Kind) -> Definition:
    kinds = a, b, then, otherwise
    return _lanewise(
        kinds, lambda builder, x, y, *sides: builder.select(builder.fcmp_ordered("<", x, y), *sides)
    )


@_operation
def less_bits(_: object, a: Kind, b: Kind) -> Definition:
    def emit(builder: ir.IRBuilder, x: Code, y: Code) -> Code:
        return builder.zext(
            builder.bitcast(builder.fcmp_ordered("<", x, y), ir.IntType(x.type.count)), _INT64
        )

    return _lanewise((a, b), emit, types.int64)


@_operation
def lowest_bit(_: object, bits: Kind) -> Definition:
    return _define(types.int64, (bits,), lambda call: call.builder.cttz(call.values[0], cgutils.true_bit))


@_operation
def take_ticket(_: object, counter: Kind) -> Definition:
    def emit(call: _Call) -> Code:
        pointer = call.context.make_array(counter)(call.context, call.builder, call.values[0]).data
        return call.builder.atomic_rmw("add", pointer, _INT64(1), "monotonic")

    return _define(types.int64, (counter,), emit)
