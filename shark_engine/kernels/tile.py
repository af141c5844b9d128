"""A tile: the running sums of a few centres for LANES rows, as a tuple of vectors that stays in registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from shark_engine.kernels import simd
from shark_engine.kernels.simd import address_of, emit_splat, vector

#: The number of centres in a tile. Their sums take ten of AVX2's sixteen registers.
TILE = 5

_tile = types.UniTuple(vector, TILE)


@intrinsic
def zeros(_: Any) -> Any:
    """Return a tile of zeros, whose bits are the same for floats and for integers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_constant_null(_tile)

    return _tile(), emit


@intrinsic
def from_integers(_: Any, sums: Any) -> Any:
    """Return as floats the int32 sums whose bits the tile holds."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = [simd.emit_from_integers(builder, builder.extract_value(args[0], i)) for i in range(TILE)]
        return context.make_tuple(builder, _tile, floats)

    return _tile(_tile), emit


def _adding(multiply_add: Callable[[Any, Any, Any, Any], Any]) -> Any:
    """Return an intrinsic that gives a tile's sums plus x times each of the TILE slopes at an offset."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, sums = args[2:]
        first_slope = address_of(context, builder, signature, args, ir.FloatType())
        for centre in range(TILE):
            slope = builder.load(builder.gep(first_slope, [ir.IntType(32)(centre)]), typ=ir.FloatType())
            total = multiply_add(builder, x, emit_splat(builder, slope), builder.extract_value(sums, centre))
            sums = builder.insert_value(sums, total, centre)
        return sums

    def typed(_: Any, slopes: Any, offset: Any, x: Any, sums: Any) -> Any:
        return _tile(slopes, types.intp, vector, _tile), emit

    return intrinsic(typed)


add_products = _adding(simd.emit_fma)
add_pair_products = _adding(simd.emit_pair_products)
