"""Running one compiled kernel on several threads.

`parallel=True` would compile each kernel again, in several times as long as the kernel itself takes. So a kernel starts
the threads itself, and each of them calls that same machine code:

    @kernel
    def work(team, job):
        if team.thread == LEADER:
            return fork(team, job)
        start, stop = share(team, len(job))
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sgc_dgl.kernels.cpu.llvm import I64, VOID

LEADER = -1
_ADDRESS = ir.IntType(8).as_pointer()
# NumPy's type for the inner loop of a gufunc: its arguments, dimensions, steps and data.
_LOOP = ir.FunctionType(VOID, [I64.as_pointer()] * 3 + [_ADDRESS])
# Numba's threading layers all run such a loop, given its inner dimensions, its arguments and the threads.
_PARALLEL_FOR = ir.FunctionType(VOID, [_LOOP.as_pointer(), *_LOOP.args, I64, I64, I64])


class Team(NamedTuple):
    """The threads of one call, as one of them sees it."""

    thread: int  # From 0, or `LEADER` before the threads have started.
    size: int
    parallel_for: int  # The address of that function in Numba's threading layer.


ALONE = Team(0, 1, 0)


@intrinsic
def share(_: Any, team: Any, count: Any) -> Any:
    """Where this thread's share of `count` items starts, and where it stops."""
    bounds = types.UniTuple(types.int64, 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        thread, size, _ = cgutils.unpack_tuple(builder, args[0])
        ends = [builder.sdiv(builder.mul(args[1], end), size) for end in (thread, builder.add(thread, I64(1)))]
        return context.make_tuple(builder, bounds, ends)

    return bounds(team, types.int64), emit


@intrinsic
def fork(_: Any, *args: Any) -> Any:
    """Call the kernel that this stands in on each thread, and wait for all. Its arguments must start with the team."""
    packed = types.StarArgTuple.from_types(args)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, size, address = cgutils.unpack_tuple(builder, builder.extract_value(values[0], 0))
        loop = _loop_over_threads(context, builder.function, args, values[0].type)
        # The loop has one argument, which starts at 0 and steps by 1: the number of the thread.
        first, count, step = (cgutils.alloca_once_value(builder, number) for number in (I64(0), size, I64(1)))
        data = builder.bitcast(cgutils.alloca_once_value(builder, values[0]), _ADDRESS)
        parallel_for = builder.inttoptr(address, _PARALLEL_FOR.as_pointer())
        builder.call(parallel_for, [loop, first, count, step, data, I64(0), I64(1), size])
        return context.get_dummy_value()

    return types.none(packed), emit


def _loop_over_threads(context: Any, kernel: ir.Function, arg_types: Any, packed: ir.Type) -> ir.Function:
    """Emit the loop that calls `kernel` for some threads' numbers, with the arguments that its data points to."""
    loop = ir.Function(kernel.module, _LOOP, kernel.module.get_unique_name("loop_over_threads"))
    loop.linkage = "internal"
    builder = ir.IRBuilder(loop.append_basic_block())
    first, count, _, data = loop.args
    team, *others = cgutils.unpack_tuple(builder, builder.load(builder.bitcast(data, packed.as_pointer())))
    with cgutils.for_range(builder, builder.load(count)) as thread:
        member = builder.insert_value(team, builder.add(builder.load(first), thread.index), 0)
        context.call_conv.call_function(builder, kernel, types.none, arg_types, [member, *others], attrs=("noinline",))
    builder.ret_void()
    return loop
