"""Vector steps between the two layouts: along a row, and down a block's column. Offsets are not checked."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from shark_engine.kernels.arrays import BLOCK
from shark_engine.kernels.simd import call

MOVED_COLUMNS = 4  # columns in one `move_across`
SIDE = 8  # rows and columns in one `pack_square` or `add_square`
_INT = ir.IntType(32)
_SHUFFLE = ir.VectorType(_INT, SIDE)
#: The rounds that transpose a square: how far apart two lines are, and the two shuffles that replace them.
#: Only the last round crosses the halves of a register, which is slow on x86.
_INTERLEAVED = ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15])
_HALVES = ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15])
_ROUNDS = [(2, _INTERLEAVED), (1, _INTERLEAVED), (4, _HALVES)]


def _unpacked(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Return an intrinsic's arguments, with each array as a structure that has `data` and `shape`."""
    return [
        context.make_array(kind)(context, builder, arg) if isinstance(kind, types.Array) else arg
        for kind, arg in zip(signature.args, args, strict=True)
    ]


def _address(builder: Any, array: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())


def _load(builder: Any, array: Any, offset: Any, kind: Any) -> Any:
    return builder.load(_address(builder, array, offset, kind), align=4, typ=kind)


def _repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, count)(None))


def _add_to(builder: Any, sums: Any, offset: Any, factor: Any, row: Any) -> None:
    """Add `factor` times a float32 vector to the float64 sums at `offset`."""
    count = row.type.count
    wide = ir.VectorType(ir.DoubleType(), count)
    terms = [_repeated(builder, factor, count), builder.fpext(row, wide), _load(builder, sums, offset, wide)]
    total = call(builder, f"llvm.fmuladd.v{count}f64", wide, terms)
    builder.store(total, _address(builder, sums, offset, wide), align=8)


@intrinsic
def move_across(_: Any, blocks: Any, source: Any, count: Any, sums: Any, new: Any, old: Any) -> Any:
    """Add `count` times MOVED_COLUMNS columns of the row at offset `source` to the float64 sums at `new`.

    The same is taken from the sums at `old`, unless that is negative.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        blocks, source, count, sums, new, old = _unpacked(context, builder, signature, args)
        row = ir.VectorType(ir.FloatType(), MOVED_COLUMNS)(ir.Undefined)
        for v in range(MOVED_COLUMNS):
            cell = _load(builder, blocks, builder.add(source, source.type(v * BLOCK)), ir.FloatType())
            row = builder.insert_element(row, cell, _INT(v))
        _add_to(builder, sums, new, count, row)
        with builder.if_then(builder.icmp_signed(">=", old, old.type(0))):
            _add_to(builder, sums, old, builder.fneg(count), row)

    return types.void(blocks, types.intp, types.float64, sums, types.intp, types.intp), emit


@intrinsic
def add_square(
    _: Any, blocks: Any, source: Any, counts: Any, labels: Any, lane: Any, sums: Any, v: Any
) -> Any:
    """Add the rows of the square at offset `source` to their clusters' `sums` (k, m), from column `v` on.

    `counts` and `labels` hold the rows' own from `lane` on.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        blocks, source, counts, labels, lane, sums, v = _unpacked(context, builder, signature, args)
        narrow = ir.VectorType(ir.FloatType(), SIDE)
        offset = source.type
        columns = [
            _load(builder, blocks, builder.add(source, offset(column * BLOCK)), narrow)
            for column in range(SIDE)
        ]
        for i, row in enumerate(_transposed(builder, columns)):
            place = builder.add(lane, offset(i))
            label = builder.sext(_load(builder, labels, place, _INT), offset)
            target = builder.add(builder.mul(label, builder.extract_value(sums.shape, 1)), v)
            _add_to(builder, sums, target, _load(builder, counts, place, ir.DoubleType()), row)

    return types.void(blocks, types.intp, counts, labels, types.intp, sums, types.intp), emit


@intrinsic
def pack_square(
    _: Any, values: Any, source: Any, centres: Any, factors: Any, v: Any, limit: Any, blocks: Any, target: Any
) -> Any:
    """Write a square of (values − centres) · factors, clipped to ± `limit`, at offset `target`.

    The square starts at offset `source` in `values` (n, m), which is in column `v`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values, source, centres, factors, v, limit, blocks, target = _unpacked(
            context, builder, signature, args
        )
        narrow = ir.VectorType(ir.FloatType(), SIDE)
        wide = ir.VectorType(ir.DoubleType(), SIDE)
        given = narrow if signature.args[0].dtype == types.float32 else wide
        centre = _load(builder, centres, v, wide)
        factor = _load(builder, factors, v, wide)
        high = _repeated(builder, limit, SIDE)
        lines = []
        for _ in range(SIDE):
            x = _load(builder, values, source, given)
            if given is narrow:
                x = builder.fpext(x, wide)
            x = builder.fptrunc(builder.fmul(builder.fsub(x, centre), factor), narrow)
            for comparison, bound in (("<", high), (">", builder.fneg(high))):
                x = builder.select(builder.fcmp_ordered(comparison, x, bound), x, bound)
            lines.append(x)
            source = builder.add(source, builder.extract_value(values.shape, 1))
        for i, line in enumerate(_transposed(builder, lines)):
            place = builder.add(target, target.type(i * BLOCK))
            builder.store(line, _address(builder, blocks, place, narrow), align=4)

    offset = types.intp
    return types.void(values, offset, centres, factors, offset, types.float32, blocks, offset), emit


def _transposed(builder: Any, lines: list[Any]) -> list[Any]:
    """Return the columns of a square of vectors."""
    for apart, shuffles in _ROUNDS:
        lines = [
            builder.shuffle_vector(lines[i & ~apart], lines[i | apart], _SHUFFLE(shuffles[i // apart % 2]))
            for i in range(SIDE)
        ]
    return lines
