"""The three measures, for this package and for each peer."""

import warnings
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

import scipy.sparse
import torch

from sgc_dgl import propagate

MEASURES = ("forward", "step", "precompute")
HAS_PYG = find_spec("torch_geometric") is not None
warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")


def measures(forward, leaves, precompute=None):
    """Make the timed calls from `forward()`, whose gradients go to `leaves`, and from the propagation alone."""

    def step():
        out = forward()
        return out, *torch.autograd.grad(out, leaves, out.detach())

    calls = {"forward": torch.no_grad()(forward), "step": step}
    return calls | {"precompute": torch.no_grad()(precompute)} if precompute else calls


def trained(layer, feat):
    """What a step differentiates: the parameters, and the features of a hidden layer."""
    return [*layer.parameters(), feat] if feat.requires_grad else list(layer.parameters())


def ours(layer, graph, feat):
    alone = partial(propagate, graph, feat, layer.hop_weights, backend=layer.backend)
    return measures(partial(layer, graph, feat), trained(layer, feat), alone)


def sgconv(layer, graph, feat):
    """`dgl.nn.SGConv`, sharing the linear map of `layer`."""
    from dgl.nn import SGConv

    conv, bare = SGConv(1, 1, layer.k), SGConv(1, 1, layer.k)
    conv.fc, bare.fc = layer.fc, torch.nn.Identity()
    return measures(partial(conv, graph, feat), trained(layer, feat), partial(bare, graph, feat))


def pyg(layer, adjacency, feat):
    """PyG's `SGConv` or `SSGConv` on a CSR adjacency that has its self-loops."""
    from torch_geometric.nn import SGConv, SSGConv

    kind = partial(SSGConv, alpha=layer.alpha) if hasattr(layer, "alpha") else SGConv
    conv, bare = (kind(1, 1, K=layer.k, add_self_loops=False) for _ in range(2))
    conv.lin, bare.lin = layer.fc, torch.nn.Identity()
    return measures(partial(conv, feat, adjacency), trained(layer, feat), partial(bare, feat, adjacency))


def sgconv_steps(layer, adjacency, feat):
    """What SGConv does on a CUDA build of DGL: scale, cuSPARSE's product, scale. SSGC adds a running sum."""

    def hops():
        scale = adjacency.crow_indices().diff().clamp(min=1).pow(-0.5)[:, None]
        hop, total = feat, feat * layer.hop_weights[0] if hasattr(layer, "alpha") else None
        for weight in layer.hop_weights[1:]:
            hop = hop * scale
            hop = adjacency @ hop
            hop = hop * scale
            if total is not None:
                total.add_(hop, alpha=weight)
        return hop if total is None else total

    return measures(lambda: layer.fc(hops()), trained(layer, feat), hops)


def project_first(layer, hop, feat):
    """The strongest rival that a user could write in five lines. `hop` multiplies by the symmetric operator."""

    class Hop(torch.autograd.Function):
        forward = backward = staticmethod(lambda _, hidden: hop(hidden))

    def forward():
        hidden = feat @ layer.fc.weight.T
        for _ in range(layer.k):
            hidden = Hop.apply(hidden)
        return hidden + layer.fc.bias

    return measures(forward, trained(layer, feat))


def sparse_products(graph, adjacency):
    """Each installed library's way to multiply by the normalised `adjacency`, which is that of the DGL `graph`."""
    from dgl.ops import copy_u_sum

    scale, offsets, columns = graph.in_degrees().pow(-0.5)[:, None], adjacency.crow_indices(), adjacency.col_indices()
    values = scale[torch.repeat_interleave(graph.in_degrees()), 0] * scale[columns, 0]
    found = {
        "DGL": lambda hidden: copy_u_sum(graph, hidden * scale).mul_(scale),
        "torch": torch.sparse_csr_tensor(offsets, columns, values, adjacency.shape).mm,
    }
    matrix = scipy.sparse.csr_matrix((values.numpy(), columns.numpy(), offsets.numpy()), adjacency.shape)
    with suppress(ImportError):  # It also needs MKL's own library: `pip install mkl`.
        from sparse_dot_mkl import dot_product_mkl

        found["MKL"] = lambda hidden: torch.from_numpy(dot_product_mkl(matrix, hidden.detach().contiguous().numpy()))
    with suppress(ImportError):
        import graphblas

        left = graphblas.io.from_scipy_sparse(matrix)

        def by_graphblas(hidden):
            right = graphblas.Matrix.ss.import_fullr(hidden.detach().contiguous().numpy())
            return torch.from_numpy(left.mxm(right).new().ss.export("fullr", give_ownership=True)["values"])

        found["GraphBLAS"] = by_graphblas
    return found


def csr(edges, nodes, index_dtype=torch.int64):
    """The adjacency of a (2, E) list with no repeats, a row for each destination."""
    cells = (edges[1] * nodes + edges[0]).sort().values
    indptr = torch.searchsorted(cells, torch.arange(nodes + 1, device=edges.device) * nodes)
    ones = torch.ones(len(cells), device=edges.device)
    return torch.sparse_csr_tensor(indptr.to(index_dtype), (cells % nodes).to(index_dtype), ones, (nodes, nodes))
