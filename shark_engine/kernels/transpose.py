"""Vector steps between the two layouts: along a row, and down a block's column. Offsets are not checked."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from shark_engine.kernels.arrays import BLOCK
from shark_engine.kernels.simd import address_of, call

FEW = 4  # columns in one `add_across`
SIDE = 8  # rows and columns in one `pack_square`
_INT = ir.IntType(32)


@intrinsic
def add_across(_: Any, sums: Any, offset: Any, blocks: Any, at: Any, factor: Any) -> Any:
    """Add `factor` times FEW columns of the row at `at` in the blocks to as many float64 sums."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        narrow, wide = (ir.VectorType(kind, FEW) for kind in (ir.FloatType(), ir.DoubleType()))
        data = context.make_array(signature.args[2])(context, builder, args[2]).data
        row, factors = narrow(ir.Undefined), wide(ir.Undefined)
        for v in range(FEW):
            cell = builder.gep(data, [builder.add(args[3], args[3].type(v * BLOCK))])
            row = builder.insert_element(row, builder.load(cell, typ=ir.FloatType()), _INT(v))
            factors = builder.insert_element(factors, args[4], _INT(v))
        address = address_of(context, builder, signature, args, wide)
        terms = [factors, builder.fpext(row, wide), builder.load(address, align=8, typ=wide)]
        builder.store(call(builder, f"llvm.fmuladd.v{FEW}f64", wide, terms), address, align=8)

    return types.void(sums, types.intp, blocks, types.intp, types.float64), emit


@intrinsic
def pack_square(
    _: Any, values: Any, at: Any, centres: Any, factors: Any, v: Any, limit: Any, blocks: Any, to: Any
) -> Any:
    """Write a square of (values − centres) · factors, held within ± `limit`, at offset `to` in the blocks.

    The square starts at offset `at` in `values` (n, m), which is in column `v`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values, at, centres, factors, v, limit, blocks, to = (
            context.make_array(kind)(context, builder, arg) if isinstance(kind, types.Array) else arg
            for kind, arg in zip(signature.args, args, strict=True)
        )
        narrow, wide, order = (ir.VectorType(kind, SIDE) for kind in (ir.FloatType(), ir.DoubleType(), _INT))
        given = narrow if signature.args[0].dtype == types.float32 else wide

        def address(array: Any, offset: Any, kind: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())

        centre, factor = (
            builder.load(address(one, v, wide), align=8, typ=wide) for one in (centres, factors)
        )
        high = builder.insert_element(wide(ir.Undefined), limit, _INT(0))
        high = builder.shuffle_vector(high, high, order(None))
        lines = []
        for _ in range(SIDE):
            x = builder.load(address(values, at, given), align=4, typ=given)
            x = builder.fmul(builder.fsub(x if given is wide else builder.fpext(x, wide), centre), factor)
            for within, end in (("<", high), (">", builder.fneg(high))):
                x = builder.select(builder.fcmp_ordered(within, x, end), x, end)
            lines.append(builder.fptrunc(x, narrow))
            at = builder.add(at, builder.extract_value(values.shape, 1))
        half = SIDE // 2
        zips = [order([first + i // 2 + i % 2 * SIDE for i in range(SIDE)]) for first in (0, half)]
        for _ in range(SIDE.bit_length() - 1):  # so many perfect shuffles transpose a square
            lines = [
                builder.shuffle_vector(lines[i], lines[i + half], one) for i in range(half) for one in zips
            ]
        for i, line in enumerate(lines):
            builder.store(line, address(blocks, builder.add(to, to.type(i * BLOCK)), narrow), align=4)

    offset = types.intp
    return types.void(values, offset, centres, factors, offset, types.float64, blocks, offset), emit
