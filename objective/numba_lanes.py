"""Explicit SIMD for Numba: a value of several float32 lanes that lives in vector registers.

Numba's automatic vectoriser keeps running minima in memory and guards each short loop with run-time
checks. These few operations become LLVM vector instructions directly, on any processor.
"""

# Numba's intrinsics take and return its own untyped objects.
# mypy: allow-untyped-defs, allow-untyped-calls

import operator

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model


class Lanes(types.Type):
    """The Numba type of `width` float32 values."""

    def __init__(self, width):
        self.width = width
        super().__init__(f"Lanes({width})")


def _vector(width, element=None):
    return ir.VectorType(element or ir.FloatType(), width)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager, lanes):
        super().__init__(manager, lanes, _vector(lanes.width))


def _spread(context, builder, value, kind, width):
    """Return lanes as they are, and a scalar copied into every lane."""
    if isinstance(kind, Lanes):
        return value
    empty = _vector(width)(ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, empty, _vector(width, ir.IntType(32))(None))


def _address(context, builder, signature, arguments, width):
    """Return a vector pointer for the leading arguments: a contiguous array and a tuple of indices."""
    kind, indices = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    values = cgutils.unpack_tuple(builder, arguments[1])
    index = [context.cast(builder, value, of, types.intp) for value, of in zip(values, indices, strict=True)]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, _vector(width, context.get_data_type(kind.dtype)).as_pointer())


@intrinsic(prefer_literal=True)
def load(_, array, index, width):
    """Read `width` neighbours from a float32 or unsigned array, starting at the tuple `index`."""

    def emit(context, builder, signature, arguments):
        lanes = builder.load(_address(context, builder, signature, arguments, width.literal_value), align=1)
        return lanes if array.dtype == types.float32 else builder.uitofp(lanes, _vector(width.literal_value))

    return Lanes(width.literal_value)(array, index, width), emit


@intrinsic
def store(_, array, index, lanes):
    """Write whole-numbered lanes into an unsigned array, starting at the tuple `index`."""

    def emit(context, builder, signature, arguments):
        whole = builder.fptosi(arguments[2], _vector(lanes.width, ir.IntType(32)))
        narrow = builder.trunc(whole, _vector(lanes.width, context.get_data_type(array.dtype)))
        builder.store(narrow, _address(context, builder, signature, arguments, lanes.width), align=1)

    return types.none(array, index, lanes), emit


@intrinsic(prefer_literal=True)
def splat(_, value, width):
    """Copy a scalar into `width` lanes."""

    def emit(context, builder, _signature, arguments):
        return _spread(context, builder, arguments[0], value, width.literal_value)

    return Lanes(width.literal_value)(value, width), emit


def _lanewise(kinds, operation, result=None):
    """Return the signature and emitter of an operation on lanes, where any operand may be a scalar."""
    lanes = next(kind for kind in kinds if isinstance(kind, Lanes))

    def emit(context, builder, _signature, arguments):
        pairs = zip(arguments, kinds, strict=True)
        return operation(builder, *(_spread(context, builder, *pair, lanes.width) for pair in pairs))

    return (result or lanes)(*kinds), emit


def _arithmetic(operators, instruction):
    """Teach Python's `operators` to lanes. A product may fuse with the sum that it feeds."""

    @intrinsic
    def apply(_, a, b):
        return _lanewise(
            (a, b), lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"])
        )

    for function in operators:
        overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Lanes) else None)


_arithmetic([operator.add, operator.iadd], "fadd")
_arithmetic([operator.sub, operator.isub], "fsub")
_arithmetic([operator.mul], "fmul")


def _call(builder, name, lanes, result):
    """Call one of LLVM's own functions on lanes."""
    kind, name = ir.FunctionType(result, [lanes.type]), f"llvm.{name}.v{lanes.type.count}f32"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), [lanes], fastmath=["nnan"]
    )


@intrinsic
def magnitude(_, lanes):
    """Return the absolute value of each lane."""
    return _lanewise((lanes,), lambda builder, x: _call(builder, "fabs", x, x.type))


@intrinsic
def least_lane(_, lanes):
    """Return the least of the lanes."""
    return _lanewise(
        (lanes,), lambda builder, x: _call(builder, "vector.reduce.fmin", x, ir.FloatType()), types.float32
    )


@intrinsic
def if_less(_, a, b, then, otherwise):
    """Take `then` in the lanes where ``a < b``, and `otherwise` in the rest."""
    return _lanewise(
        (a, b, then, otherwise),
        lambda builder, x, y, t, f: builder.select(builder.fcmp_ordered("<", x, y), t, f),
    )


@intrinsic
def less_bits(_, a, b):
    """Return an integer whose bit `i` is set where ``a < b`` in lane `i`."""

    def operation(builder, x, y):
        packed = builder.bitcast(builder.fcmp_ordered("<", x, y), ir.IntType(x.type.count))
        return builder.zext(packed, ir.IntType(64))

    return _lanewise((a, b), operation, types.int64)


@intrinsic
def lowest_bit(_, bits):
    """Return the position of the lowest set bit."""
    return types.int64(bits), lambda _c, builder, _s, arguments: builder.cttz(arguments[0], cgutils.true_bit)


@intrinsic
def take_ticket(_, counter):
    """Atomically add one to an int64 array's first element, and return its old value."""

    def emit(context, builder, _signature, arguments):
        pointer = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", pointer, ir.IntType(64)(1), "monotonic")

    return types.int64(counter), emit
