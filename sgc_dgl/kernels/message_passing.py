"""The `"dgl"` back end: the papers' formula as DGL's message passing, and the readable reference."""

from collections.abc import Sequence

import dgl
import dgl.function as fn
import torch
from torch import Tensor

from sgc_dgl.kernels.horner import horner
from sgc_dgl.kernels.matrix import Matrix, Pattern


def polynomial(matrix: Matrix, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None) -> Tensor:
    graph = matrix.pattern.memo(_as_graph).local_var()
    message = fn.copy_u("h", "m")
    if matrix.values is not None:
        graph.edata["w"] = matrix.values.detach()[:, None]
        message = fn.u_mul_e("h", "w", "m")

    def hop(h: Tensor) -> Tensor:
        if graph.num_edges() == 0:  # `update_all` would do nothing at all.
            return h.new_zeros(matrix.pattern.size, h.shape[1])
        graph.srcdata["h"] = h * matrix.col_scale[:, None]
        graph.update_all(message, fn.sum("m", "h"))
        return graph.dstdata["h"] * matrix.row_scale[:, None]

    with torch.autocast(x.device.type, enabled=False):
        return horner([hop] * (len(weights) - 1), x.to(matrix.dtype), weights, bias).to(x.dtype)


def edge_dots(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    with torch.autocast(left.device.type, enabled=False):
        return dgl.ops.u_dot_v(pattern.memo(_as_graph), right.contiguous(), left.contiguous())[:, 0]


def _as_graph(pattern: Pattern) -> dgl.DGLGraph:
    # A build without CUDA accepts CUDA tensors and fails later, but it refuses to move a graph.
    edges, (rows, columns) = (pattern.indices.cpu().long(), pattern.rows().cpu().long()), pattern.shape
    graph = dgl.heterograph({("column", "entry", "row"): edges}, {"column": columns, "row": rows})
    try:
        return graph.to(pattern.device)
    except dgl.DGLError as error:
        raise ValueError(
            f"backend='dgl' cannot run on {pattern.device} with this build of DGL. Use backend='auto'."
        ) from error
