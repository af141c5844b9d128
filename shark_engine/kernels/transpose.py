"""Vector steps between the two layouts: along a row, and down a block's column. Offsets are not checked."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from shark_engine.kernels.arrays import BLOCK
from shark_engine.kernels.simd import address_of, call

ADD_COLUMNS = 4  # columns in one `add_across`
SIDE = 8  # rows and columns in one `pack_square`
_INT = ir.IntType(32)
_SHUFFLE = ir.VectorType(_INT, SIDE)


@intrinsic
def add_across(_: Any, sums: Any, offset: Any, blocks: Any, source: Any, factor: Any) -> Any:
    """Add `factor` times ADD_COLUMNS columns of the row at offset `source` to as many float64 sums."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        narrow = ir.VectorType(ir.FloatType(), ADD_COLUMNS)
        wide = ir.VectorType(ir.DoubleType(), ADD_COLUMNS)
        data = context.make_array(signature.args[2])(context, builder, args[2]).data
        row = narrow(ir.Undefined)
        factors = wide(ir.Undefined)
        for v in range(ADD_COLUMNS):
            cell = builder.gep(data, [builder.add(args[3], args[3].type(v * BLOCK))])
            row = builder.insert_element(row, builder.load(cell, typ=ir.FloatType()), _INT(v))
            factors = builder.insert_element(factors, args[4], _INT(v))
        address = address_of(context, builder, signature, args, wide)
        terms = [factors, builder.fpext(row, wide), builder.load(address, align=8, typ=wide)]
        builder.store(call(builder, f"llvm.fmuladd.v{ADD_COLUMNS}f64", wide, terms), address, align=8)

    return types.void(sums, types.intp, blocks, types.intp, types.float64), emit


@intrinsic
def pack_square(
    _: Any, values: Any, source: Any, centres: Any, factors: Any, v: Any, limit: Any, blocks: Any, target: Any
) -> Any:
    """Write a square of (values − centres) · factors, clipped to ± `limit`, at offset `target`.

    The square starts at offset `source` in `values` (n, m), which is in column `v`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values, source, centres, factors, v, limit, blocks, target = (
            context.make_array(kind)(context, builder, arg) if isinstance(kind, types.Array) else arg
            for kind, arg in zip(signature.args, args, strict=True)
        )
        narrow = ir.VectorType(ir.FloatType(), SIDE)
        wide = ir.VectorType(ir.DoubleType(), SIDE)
        given = narrow if signature.args[0].dtype == types.float32 else wide

        def address(array: Any, offset: Any, kind: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())

        centre = builder.load(address(centres, v, wide), align=8, typ=wide)
        factor = builder.load(address(factors, v, wide), align=8, typ=wide)
        high = builder.insert_element(wide(ir.Undefined), limit, _INT(0))
        high = builder.shuffle_vector(high, high, _SHUFFLE(None))
        lines = []
        for _ in range(SIDE):
            x = builder.load(address(values, source, given), align=4, typ=given)
            if given is narrow:
                x = builder.fpext(x, wide)
            x = builder.fmul(builder.fsub(x, centre), factor)
            for comparison, bound in (("<", high), (">", builder.fneg(high))):
                x = builder.select(builder.fcmp_ordered(comparison, x, bound), x, bound)
            lines.append(builder.fptrunc(x, narrow))
            source = builder.add(source, builder.extract_value(values.shape, 1))
        for i, line in enumerate(_transposed(builder, lines)):
            builder.store(line, address(blocks, builder.add(target, target.type(i * BLOCK)), narrow), align=4)

    offset = types.intp
    return types.void(values, offset, centres, factors, offset, types.float64, blocks, offset), emit


def _transposed(builder: Any, lines: list[Any]) -> list[Any]:
    """Return the columns of a square of vectors. log₂ SIDE perfect shuffles transpose it."""
    half = SIDE // 2
    lower_halves = _SHUFFLE([i // 2 + i % 2 * SIDE for i in range(SIDE)])
    upper_halves = _SHUFFLE([half + i // 2 + i % 2 * SIDE for i in range(SIDE)])
    for _ in range(SIDE.bit_length() - 1):
        shuffled = []
        for i in range(half):
            shuffled.append(builder.shuffle_vector(lines[i], lines[i + half], lower_halves))
            shuffled.append(builder.shuffle_vector(lines[i], lines[i + half], upper_halves))
        lines = shuffled
    return lines
