"""Two more operations in the manner of `numba_lanes`, which only the lower bound needs."""

from llvmlite import ir
from numba import types
from numba.core import cgutils

from objective.numba_lanes import Code, Definition, Kind, Lanes, _Call, _define, _operation


@_operation
def sum_of_lanes(_: object, lanes: Lanes) -> Definition:
    """Return the sum of the lanes, taken in any order."""

    def emit(call: _Call) -> Code:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), lanes.vector])
        name = f"llvm.vector.reduce.fadd.v{lanes.width}f32"
        reduce = cgutils.get_or_insert_function(call.builder.module, kind, name)
        return call.builder.call(reduce, [ir.FloatType()(-0.0), call.values[0]], fastmath=["reassoc"])

    return _define(types.float32, (lanes,), emit)


@_operation
def store_floats(_: object, array: Kind, index: Kind, lanes: Lanes) -> Definition:
    """Write lanes into a contiguous float32 array, starting at the tuple `index`."""

    def emit(call: _Call) -> None:
        call.builder.store(call.values[2], call.address(lanes.width)[0], align=1)

    return _define(types.none, (array, index, lanes), emit)
