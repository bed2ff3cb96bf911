"""The LLVM instructions that `simd.py` is made of. A piece is an LLVM vector of up to one cache line."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from llvmlite import ir
from numba.core import cgutils

I32, I64, VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()


def store_by_halves(builder: Any, piece: Any, address: Any, count: Any) -> None:
    """Write the first `count` lanes, fewer than the piece has, with one store for each bit of `count`."""
    half = piece.type.count // 2
    if half == 0:
        return
    low, high = lanes_at(builder, piece, range(half)), lanes_at(builder, piece, range(half, 2 * half))
    address = builder.bitcast(address, low.type.as_pointer())
    writes_low = builder.icmp_unsigned("!=", builder.and_(count, I64(half)), I64(0))
    with builder.if_then(writes_low):
        builder.store(low, address, align=1)
    after = builder.gep(address, [builder.zext(writes_low, I64)])
    store_by_halves(builder, builder.select(writes_low, high, low), after, count)


def lanes_at(builder: Any, piece: Any, lanes: Sequence[int], second: Any = None) -> Any:
    """Some lanes of `piece`. Those past its end are of `second`."""
    return builder.shuffle_vector(piece, second or piece, ir.VectorType(I32, len(lanes))(list(lanes)))


def add_lanes(builder: Any, piece: Any) -> Any:
    number, name = piece.type.element, f"llvm.vector.reduce.fadd.{type_name(piece.type)}"
    return call(builder, name, number, number(-0.0), piece, fastmath=("reassoc",))


def add_each(builder: Any, pieces: list[Any]) -> Any:
    """A piece whose lane i is the sum of `pieces[i]`. Each round adds neighbouring lanes, of two pieces at a time."""
    lanes = pieces[0].type.count
    for _ in range(lanes.bit_length() - 1):
        pairs = zip_longest(pieces[::2], pieces[1::2])
        halves = [[lanes_at(builder, a, range(odd, 2 * lanes, 2), b) for odd in (0, 1)] for a, b in pairs]
        pieces = [builder.fadd(*half) for half in halves]
    return pieces[0]


def fetch(builder: Any, address: Any) -> None:
    line = builder.bitcast(address, ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", VOID, line, I32(0), I32(3), I32(1))


def splat(builder: Any, number: Any, lanes: int) -> Any:
    blank = ir.VectorType(number.type, lanes)(ir.Undefined)
    first = builder.insert_element(blank, number, I32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(I32, lanes)(None))


def lanes_below(builder: Any, first: int, size: int, count: Any) -> Any:
    """Which of `size` lanes from `first` on are below `count`."""
    lanes = ir.VectorType(I32, size)(list(range(first, first + size)))
    return builder.icmp_signed("<", lanes, splat(builder, builder.trunc(count, I32), size))


def type_name(piece: ir.VectorType) -> str:
    return f"v{piece.count}{piece.element.intrinsic_name}"


def widen(builder: Any, stored: Any, piece: ir.VectorType) -> Any:
    """A bfloat16 is the upper half of a float32."""
    if stored.type == piece:
        return stored
    words = ir.VectorType(I32, piece.count)
    return builder.bitcast(builder.shl(builder.zext(stored, words), words(16)), piece)


def narrow(builder: Any, piece: Any, address: Any) -> Any:
    """Round to the nearest bfloat16, ties to even, if that is what `address` holds."""
    if piece.type == address.type.pointee:
        return piece
    words = ir.VectorType(I32, piece.type.count)
    bits = builder.select(builder.fcmp_unordered("uno", piece, piece), words(0x7FC00000), builder.bitcast(piece, words))
    half = builder.add(words(0x7FFF), builder.and_(builder.lshr(bits, words(16)), words(1)))
    return builder.trunc(builder.lshr(builder.add(bits, half), words(16)), address.type.pointee)


def call(builder: Any, name: str, result: Any, *operands: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands, **flags)
