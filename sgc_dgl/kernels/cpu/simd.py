"""A vector type for Numba: a run of numbers held in registers, with `+`, `*`, loads and stores.

Numba keeps arrays in memory, and a sum over neighbours is only fast if it stays in registers. A vector is made of
pieces of up to one cache line, which LLVM maps to whatever registers the processor has, so nothing here names an
instruction set. No function checks its indices. An array of uint16 holds bfloat16, which NumPy lacks.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import cache, reduce
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sgc_dgl.kernels.cpu import llvm
from sgc_dgl.kernels.cpu.llvm import I32, I64, VOID

CACHE_LINE = 64
CACHED_BYTES = 2**24  # What the threads can expect to keep in the last cache.
LANES = (2, 4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 112, 128)


@cache
def prototype(dtype: np.dtype, lanes: int) -> np.ndarray:
    """Return an empty array whose type tells a kernel which vectors to use. Each one compiles its own kernel.

    Its number of dimensions stands for the lanes. Numba would take a string dtype slowly, and it numbers record dtypes
    anew in each process, so that kernels from its disk cache would share a name and call each other's code.
    """
    return np.empty((0,) * (LANES.index(lanes) + 1), dtype)


@cache
def register_bytes() -> int:
    """The size of a vector register: 64 with AVX-512, 32 with AVX2, and otherwise 16."""
    features = numba.config.CPU_FEATURES
    features = get_host_cpu_features() if features is None else features
    return 64 if "+avx512f" in features else 32 if "+avx2" in features else 16


class Vector(types.Type):
    """Numba's type for `lanes` numbers of one `dtype`."""

    def __init__(self, dtype: types.Float, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.step = math.gcd(lanes, CACHE_LINE * 8 // dtype.bitwidth)
        self.pieces = range(lanes // self.step)
        super().__init__(f"Vector({dtype}, {lanes})")

    @classmethod
    def like(cls, prototype: types.Array) -> "Vector":
        return cls(prototype.dtype, LANES[prototype.ndim - 1])

    @property
    def piece(self) -> ir.VectorType:
        return ir.VectorType(ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType(), self.step)

    @property
    def llvm(self) -> ir.ArrayType:
        return ir.ArrayType(self.piece, len(self.pieces))


register_model(Vector)(lambda manager, vector: models.PrimitiveModel(manager, vector, vector.llvm))


@intrinsic
def lanes_of(_: Any, like: Any) -> Any:
    """The number of lanes, as a constant."""
    return types.int64(like), lambda *_: I64(Vector.like(like).lanes)


@intrinsic
def zeros(_: Any, like: Any) -> Any:
    """A vector of zeros."""
    vector = Vector.like(like)
    return vector(like), lambda *_: vector.llvm(None)


@intrinsic(prefer_literal=True)
def on_stack(_: Any, count: Any) -> Any:
    """Room for a constant number of integers, until the function returns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, I64, count.literal_value)

    return types.CPointer(types.int64)(count), emit


@intrinsic
def item(_: Any, array: Any, at: Any) -> Any:
    """`array.flat[at]`, without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args))

    return array.dtype(array, types.int64), emit


@intrinsic
def load(_: Any, array: Any, at: Any, like: Any) -> Any:
    """The vector that starts at `array.flat[at]`."""
    vector = Vector.like(like)
    return vector(array, types.int64, like), _for_each_piece(vector, _read)


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write `vector` from `array.flat[at]` on."""

    def write(builder: Any, address: Any, piece: int, args: Any) -> None:
        builder.store(llvm.narrow(builder, builder.extract_value(args[2], piece), address), address, align=1)

    return types.void(array, types.int64, vector), _for_each_piece(vector, write)


@intrinsic
def load_repeated(_: Any, array: Any, at: Any, part: Any, like: Any) -> Any:
    """The short vector like `part` at `array.flat[at]`, repeated to fill a vector like `like`."""
    short, vector = Vector.like(part), Vector.like(like)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        piece = builder.extract_value(_for_each_piece(short, _read)(context, builder, short(*signature.args), args), 0)
        repeated = llvm.lanes_at(builder, piece, [lane % short.lanes for lane in range(vector.step)])
        return cgutils.pack_array(builder, [repeated] * len(vector.pieces))

    return vector(array, types.int64, part, like), emit


@intrinsic
def load_first(_: Any, array: Any, at: Any, count: Any, like: Any) -> Any:
    """`load` that reads only the first `count` lanes, and fills the others with zeros."""

    def read(builder: Any, address: Any, piece: int, args: Any) -> Any:
        stored, mask = address.type.pointee, llvm.lanes_below(builder, piece * vector.step, vector.step, args[2])
        name = f"llvm.masked.load.{llvm.type_name(stored)}.p0"
        return llvm.call(builder, name, stored, address, I32(1), mask, stored(None))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if register_bytes() == 64:  # AVX-512's masks cost no more than the test.
            return _for_each_piece(vector, read)(context, builder, signature, args)
        result = cgutils.alloca_once(builder, vector.llvm)
        with builder.if_else(builder.icmp_signed(">=", args[2], I64(vector.lanes)), likely=True) as (whole, part):
            with whole:
                builder.store(_for_each_piece(vector, _read)(context, builder, signature, args), result)
            with part:
                builder.store(_for_each_piece(vector, read)(context, builder, signature, args), result)
        return builder.load(result)

    vector = Vector.like(like)
    return vector(array, types.int64, types.int64, like), emit


@intrinsic
def store_first(_: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """`store` that writes only the first `count` lanes. A masked store would take twenty cycles on AMD's AVX2."""

    def write(builder: Any, address: Any, piece: int, args: Any) -> None:
        stored = llvm.narrow(builder, builder.extract_value(args[3], piece), address)
        if register_bytes() == 64:
            mask = llvm.lanes_below(builder, piece * vector.step, vector.step, args[2])
            llvm.call(
                builder, f"llvm.masked.store.{llvm.type_name(stored.type)}.p0", VOID, stored, address, I32(1), mask
            )
            return
        left = builder.sub(args[2], I64(piece * vector.step))
        with builder.if_else(builder.icmp_signed(">=", left, I64(vector.step)), likely=True) as (whole, part):
            with whole:
                builder.store(stored, address, align=1)
            with part, builder.if_then(builder.icmp_signed(">", left, I64(0))):
                llvm.store_by_halves(builder, stored, address, left)

    return types.void(array, types.int64, types.int64, vector), _for_each_piece(vector, write)


@intrinsic
def times_item(_: Any, vector: Any, array: Any, at: Any) -> Any:
    """`vector * array[at]`, or `vector` where the array is None."""
    if array == types.none:
        return vector(vector, array, types.int64), lambda context, builder, signature, args: args[0]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        number = builder.load(builder.gep(context.make_array(array)(context, builder, args[1]).data, [args[2]]))
        return context.get_function(operator.mul, vector(vector, array.dtype))(builder, (args[0], number))

    return vector(vector, array, types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any, like: Any) -> Any:
    """Start fetching the vector at `array.flat[at]` into the cache. Any address is safe."""
    return types.void(array, types.int64, like), _fetching(_line_starts(array, like))


@intrinsic
def prefetch_unaligned(_: Any, array: Any, at: Any, like: Any) -> Any:
    """`prefetch` for a vector that need not start on a cache line, and so may end on one more."""
    return types.void(array, types.int64, like), _fetching([*_line_starts(array, like), Vector.like(like).lanes - 1])


@intrinsic
def prefetch_line(_: Any, array: Any, at: Any) -> Any:
    """`prefetch` for one cache line."""
    return types.void(array, types.int64), _fetching([0])


@intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return llvm.add_lanes(builder, reduce(builder.fadd, cgutils.unpack_tuple(builder, args[0])))

    return vector.dtype(vector), emit


@intrinsic
def sum_parts(_: Any, vector: Any, part: Any) -> Any:
    """Cut `vector` into short ones like `part`. Return one like `part`, whose first lanes are the sums of each."""
    short = Vector.like(part)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = range(0, vector.step, short.lanes)
        pieces = cgutils.unpack_tuple(builder, args[0])
        parts = [llvm.lanes_at(builder, piece, range(at, at + short.lanes)) for piece in pieces for at in starts]
        return cgutils.pack_array(builder, [llvm.add_each(builder, parts)])

    return short(vector, part), emit


@intrinsic
def any_lane(_: Any, vector: Any) -> Any:
    """Whether any lane is not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pieces = cgutils.unpack_tuple(builder, args[0])
        lanes = reduce(builder.or_, [builder.fcmp_unordered("!=", piece, vector.piece(None)) for piece in pieces])
        return cgutils.is_not_null(builder, builder.bitcast(lanes, ir.IntType(vector.step)))

    return types.boolean(vector), emit


def _define(operation: Any, instruction: str) -> None:
    """Define `vector <operation> vector` and `vector <operation> number`."""

    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Float)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, other = signature.args
        lefts = cgutils.unpack_tuple(builder, args[0])
        if other == vector:
            rights = cgutils.unpack_tuple(builder, args[1])
        else:
            number = context.cast(builder, args[1], other, vector.dtype)
            rights = [llvm.splat(builder, number, vector.step)] * len(lefts)
        apply = getattr(builder, instruction)
        return cgutils.pack_array(
            builder, [apply(*pair, flags=("contract",)) for pair in zip(lefts, rights, strict=True)]
        )


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.mul, "fmul")


def _for_each_piece(vector: Vector, action: Callable[..., Any]) -> Callable[..., Any]:
    """Return an emitter that applies `action` at each piece's address, and gathers what it returns in a vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(signature.args[0].dtype), vector.step)
        first = builder.bitcast(_address(context, builder, signature, args), stored.as_pointer())
        results = [action(builder, builder.gep(first, [I64(piece)]), piece, args) for piece in vector.pieces]
        if signature.return_type != vector:
            return None
        return cgutils.pack_array(builder, [llvm.widen(builder, result, vector.piece) for result in results])

    return emit


def _line_starts(array: Any, like: Any) -> range:
    return range(0, Vector.like(like).lanes, CACHE_LINE * 8 // array.dtype.bitwidth)


def _fetching(lanes: Iterable[int]) -> Callable[..., None]:
    """Return an emitter that prefetches the cache line of each of `lanes`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = _address(context, builder, signature, args)
        for lane in lanes:
            llvm.fetch(builder, builder.gep(first, [I64(lane)]))

    return emit


def _read(builder: Any, address: Any, piece: int, args: Any) -> Any:
    return builder.load(address, align=1)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `array.flat[at]`, where those are a call's first two arguments."""
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])
