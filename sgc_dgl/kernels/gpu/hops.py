"""The `"triton"` back end: the scheme of the CPU kernel, with panels sized for the GPU's L2 cache."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sgc_dgl.kernels.communities import community_names
from sgc_dgl.kernels.gpu import kernels
from sgc_dgl.kernels.gpu.launch import launch
from sgc_dgl.kernels.gpu.schedule import Schedule, plan, regroup
from sgc_dgl.kernels.matrix import Matrix, Pattern
from sgc_dgl.kernels.sizes import ceil_div, next_power_of_two, round_up

PANEL_BYTES = 256  # Two lines of the L2 cache.
TILE_BYTES = 2048  # What the four warps of a program read with one instruction.
LAUNCH_ENTRIES = 4_000_000  # Panels share a launch until it has this many entries to sum.
PACK_FROM = 16  # The mean degree from which X is read so often that it pays to scale and align it first.
HALVE_FROM = 128  # The mean degree from which a panel's rows are reused so often that narrower ones are faster.
REGROUP_FROM = 50_000  # With fewer nodes a panel stays in the cache in any order.
REGROUP_AT = 3  # The call that regroups. A graph that is seen once has the two calls of a step, forward and backward.
MAX_GRID = 65_535  # CUDA's limit on the programs along axis 1.


def polynomial(matrix: Matrix, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None) -> Tensor:
    with torch.cuda.device_of(x):
        schedule = _schedule(matrix.pattern)
        return _run(matrix, schedule, x.contiguous(), weights, None if bias is None else bias.contiguous())


def _run(
    matrix: Matrix, schedule: Schedule, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None
) -> Tensor:
    """Take each group of panels through all hops, each of which is one launch for each round of the schedule."""
    pattern, width, k, dtype = matrix.pattern, x.shape[1], len(weights) - 1, matrix.dtype
    panel = _panel_width(width, matrix)
    panels, lanes = ceil_div(width, panel), next_power_of_two(panel)
    rows = TILE_BYTES // dtype.itemsize // lanes if x.is_cuda else 512  # The interpreter pays for each program.

    packs = k == 0 or (pattern.is_square and pattern.nnz > PACK_FROM * max(pattern.size, REGROUP_FROM))
    steps = k + 1 if packs else k
    stored = min(steps - 1, 2)  # The buffers, which together are never much larger than `x`.
    together = min(ceil_div(panels, max(stored, 1)), LAUNCH_ENTRIES // (pattern.nnz + 1) + 1, MAX_GRID)
    buffers = [x.new_empty((together, pattern.size, panel), dtype=dtype) for _ in range(stored)]
    partial = x.new_empty((together, schedule.partial_sums + 1, panel), dtype=dtype)
    out = x.new_empty((pattern.size, width))

    if isinstance(weights, Tensor):  # They cannot be read without waiting for the GPU.
        weights, adds = weights.contiguous(), [pattern.is_square] * (k + 1)
    else:
        weights, adds = matrix.memo(_to_device, tuple(weights)), [weight != 0 for weight in weights]
    kind = x.device, x.dtype, x.data_ptr() % 16, width, panel, None if bias is None else bias.dtype

    for first in range(0, panels, together):
        source = None if packs else x
        for hop in reversed(range(steps)):
            target, values, source_rows = buffers[hop % stored] if hop else out, matrix.values, pattern.size
            for runs in schedule.rounds[: 1 if source is None else None]:
                count, tile = (pattern.size, 4 * rows) if source is None else (len(runs.starts), rows)
                launch(
                    kernels.step,
                    (kind, source is None, source is x, values is None, adds[hop], hop == 0),
                    (ceil_div(count, tile), min(together, panels - first), 1),
                    starts=runs.starts,
                    lengths=runs.lengths,
                    targets=runs.targets,
                    indices=runs.indices,
                    values=values,
                    row_scale=matrix.row_scale,
                    col_scale=matrix.col_scale,
                    x=x,
                    weights=weights,
                    bias=None if hop else bias,
                    source=source,
                    target=target,
                    partial=partial,
                    runs=count,
                    size=pattern.size,
                    partial_sums=schedule.partial_sums,
                    source_rows=source_rows,
                    width=width,
                    first_panel=first,
                    hop=hop,
                    UNPACKED=source is x,
                    ADD=adds[hop],
                    LAST=hop == 0,
                    PANEL=panel,
                    LANES=lanes,
                    ROWS=tile,
                )
                source, values, source_rows = partial, None, schedule.partial_sums
            source = target
    return out


def _panel_width(width: int, matrix: Matrix) -> int:
    widest, pattern = PANEL_BYTES // matrix.dtype.itemsize, matrix.pattern
    if width <= widest:
        return round_up(width, 8)
    return widest // 2 if pattern.nnz > HALVE_FROM * pattern.size else widest


def _to_device(matrix: Matrix, weights: tuple[float, ...]) -> Tensor:
    return matrix.row_scale.new_tensor(weights)


def _schedule(pattern: Pattern) -> Schedule:
    """Both schedules give the same bits. Making the second waits for the host, which a captured call must not do."""
    is_captured = pattern.indptr.is_cuda and torch.cuda.is_current_stream_capturing()
    if pattern.size >= REGROUP_FROM and pattern.count_use(0 if is_captured else 1) >= REGROUP_AT:
        return pattern.memo(_regrouped)
    return pattern.memo(plan)


def _regrouped(pattern: Pattern) -> Schedule:
    """The nodes of one community go together, and find each other's features in the cache."""
    return regroup(pattern, pattern.memo(plan), community_names(pattern, polynomial))


def edge_dots(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    out, width = left.new_empty(pattern.nnz), left.shape[1]
    lanes = min(next_power_of_two(width), 64)
    entries = 2048 // lanes
    with torch.cuda.device_of(left):
        kernels.edge_dots[(ceil_div(pattern.nnz, entries),)](
            rows=pattern.memo(Pattern.rows),
            columns=pattern.indices,
            left=left.contiguous(),
            right=right.contiguous(),
            out=out,
            nnz=pattern.nnz,
            width=width,
            LANES=lanes,
            ROWS=entries,
            enable_fp_fusion=True,
        )
    return out
