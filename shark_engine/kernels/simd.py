"""A float32 vector type for Numba, whose auto-vectoriser cannot keep a tile of sums in registers.

LLVM lowers the vector to whatever the processor has. Offsets count elements from an array's start and are
not checked.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

from shark_engine.kernels.cache import Kernel

_FEATURES = config.CPU_FEATURES or get_host_cpu_features()
#: Two hardware registers wide on AVX-512 and on AVX2.
LANES = 32 if "+avx512f" in _FEATURES else 16
#: Whether `emit_pair_products` gives one multiplication, as wide as `fma`.
FAST_PAIRS = ("+avx512bw" if LANES == 32 else "+avx2") in _FEATURES
#: The number of float32 values in a cache line.
LINE = 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)


def kernel(*signatures: str, reorder: bool = False) -> Any:
    """Return a decorator that makes a function a `Kernel` with these signatures.

    Kernels release the GIL so that heartbeat threads keep running. With `reorder`, sums may be
    reassociated, which lets LLVM vectorise them.
    """
    fastmath = {"reassoc", "contract"} if reorder else False
    return partial(Kernel, signatures=signatures, nogil=True, error_model="numpy", fastmath=fastmath)


#: For a helper that is compiled as part of the kernels that call it.
inline: Any = njit(inline="always", error_model="numpy")


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def address_of(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    """Return a pointer into an intrinsic's first argument, at the offset that is its second."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def call(builder: Any, name: str, returns: Any, args: Any) -> Any:
    """Emit a call to the LLVM function of this name, and return its value."""
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def emit_splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, [a, b, c])


def emit_pair_products(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a₀ b₀ + a₁ b₁ + c. A lane holds the bits of two int16 in a and b, and of an int32 in c."""
    narrow = ir.VectorType(ir.IntType(16), 2 * LANES)
    wide = ir.VectorType(_INT, 2 * LANES)
    left = builder.sext(builder.bitcast(a, narrow), wide)
    right = builder.sext(builder.bitcast(b, narrow), wide)
    products = builder.mul(left, right)
    evens = builder.shuffle_vector(products, products, _INTS(list(range(0, 2 * LANES, 2))))
    odds = builder.shuffle_vector(products, products, _INTS(list(range(1, 2 * LANES, 2))))
    total = builder.add(builder.add(evens, odds), builder.bitcast(c, _INTS))
    return builder.bitcast(total, _FLOATS)


def emit_from_integers(builder: Any, bits: Any) -> Any:
    return builder.sitofp(builder.bitcast(bits, _INTS), _FLOATS)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_of(context, builder, signature, args, _FLOATS), align=4, typ=_FLOATS)

    return vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address_of(context, builder, signature, args, _FLOATS), align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching a line into the second cache. An offset past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = address_of(context, builder, signature, args, ir.IntType(8))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _INT(0), _INT(2), _INT(1)])

    return types.void(array, types.intp), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Return a vector with the value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_splat(builder, args[0])

    return vector(types.float32), emit


@intrinsic
def spread(_: Any, array: Any, offset: Any) -> Any:
    """Return one element of the array, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, ir.FloatType())
        return emit_splat(builder, builder.load(address, typ=ir.FloatType()))

    return vector(array, types.intp), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_fma(builder, *args)

    return vector(vector, vector, vector), emit


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` in each lane where a < b, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return vector(vector, vector, vector, vector), emit


@intrinsic
def lanes_not_above(_: Any, a: Any, b: Any) -> Any:
    """Return a bit for each lane where a <= b, or where either is NaN."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _bits(builder, builder.fcmp_unordered("<=", args[0], args[1]))

    return types.int64(vector, vector), emit


@intrinsic
def lanes_unlike(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Return a bit for each lane where the int32 array differs from `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = builder.load(address_of(context, builder, signature, args, _INTS), align=4, typ=_INTS)
        return _bits(builder, builder.icmp_signed("!=", integers, builder.fptosi(args[2], _INTS)))

    return types.int64(array, types.intp, vector), emit


@intrinsic
def largest_magnitude(_: Any, value: Any) -> Any:
    """Return max |x| over the lanes. Without their signs, floats are in the order of their bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.and_(builder.bitcast(args[0], _INTS), _INTS([0x7FFFFFFF] * LANES))
        largest = call(builder, f"llvm.vector.reduce.umax.v{LANES}i32", _INT, [bits])
        return builder.bitcast(largest, ir.FloatType())

    return types.float32(vector), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set. There must be one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # The mask tells LLVM that the position is not negative, which spares an index that test.
        return builder.and_(builder.cttz(args[0], ir.IntType(1)(1)), args[0].type(63))

    return types.int64(types.int64), emit


def _elementwise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    """Return an intrinsic of two vectors, whose instruction `operation` emits."""

    def typed(_: Any, a: Any, b: Any) -> Any:
        return vector(vector, vector), lambda context, builder, signature, args: operation(builder, *args)

    return intrinsic(typed)


add = _elementwise(lambda builder, a, b: builder.fadd(a, b))
subtract = _elementwise(lambda builder, a, b: builder.fsub(a, b))
multiply = _elementwise(lambda builder, a, b: builder.fmul(a, b))
minimum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
