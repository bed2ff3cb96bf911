"""The normalised operator `S = D^-1/2 (A + I) D^-1/2`, built once for each graph."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, Union

import torch
from torch import Tensor

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph.edges import Edges, PlainGraph, as_edge_list, is_edge_list, list_edges
from sgc_dgl.graph.kept import kept_for_contents, kept_with
from sgc_dgl.graph.normalization import (
    DEGREES,
    PYG_NORMALIZED,
    PYG_UNNORMALIZED,
    check_weight_values,
    degrees_of,
    normalize,
    with_loops,
    without_repeated_loops,
)
from sgc_dgl.graph.schema import EdgeWeight, Schema, read_schema
from sgc_dgl.kernels import Matrix, Pattern
from sgc_dgl.kernels.cpu.memory import quick
from sgc_dgl.kernels.fingerprint import fingerprint
from sgc_dgl.kernels.matrix import summed_dtype
from sgc_dgl.kernels.memo import Memoizing, lasting
from sgc_dgl.torch_internals import is_compiling

SELF_LOOPS = ("missing", "always", "none")
PYG_REMAINING = "pyg-remaining"  # For `sgc_dgl.pyg`: "missing", but of a node's own self-loops only the last counts.

Graph: TypeAlias = Union[PlainGraph, "Operator"]


class _Default(str):
    """A choice that the caller did not make, and that gives way to the one a graph was prepared with."""


MISSING, IN = _Default("missing"), _Default("in")


@dataclass(frozen=True, eq=False, repr=False)
class Operator(Memoizing):
    """An immutable, normalised graph, which stands for that graph in every call. `prepare` makes one.

    $$S = D^{-1/2} (A + I) D^{-1/2}$$

    It keeps the `self_loops` and `degree` that it was prepared with, and a call that asks for others is an error.

    Attributes:
        num_edges: The number of the graph's own edges, without the added self-loops.
        self_loops: Which nodes were given a self-loop.
        degree: Which degrees scale an edge.

    Examples:
        >>> import torch
        >>> from sgc_dgl import prepare, propagate
        >>> edges, feat = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.randn(3, 8)
        >>> operator = prepare(edges)
        >>> propagate(operator.T, feat, (0, 1)).shape  # one hop against the edges
        torch.Size([3, 8])
    """

    _pattern: Pattern  # A row lists a node's in-edges. The added self-loops are numbered after the graph's edges.
    _weight: Tensor | None
    num_edges: int
    self_loops: str
    degree: str
    transposed: bool = False
    schema: Schema | None = None  # The types of a `DGLGraph`.

    @property
    def num_nodes(self) -> int:
        """The number of nodes."""
        return self._pattern.size

    @property
    def types(self) -> Schema:
        """`schema`, or DGL's default types for a graph that has none."""
        return self.schema or Schema({"_N": self.num_nodes}, {("_N", "_E", "_N"): self.num_edges})

    @property
    def T(self) -> "Operator":
        """The operator `S^T`, which is what gradients flow through."""
        return _transposed(self) if is_compiling() else self.memo(_transposed)

    @property
    def needs_grad(self) -> bool:
        """Whether a gradient must reach the edge weights."""
        return self._weight is not None and self._weight.requires_grad and torch.is_grad_enabled()

    def weighted(self, edge_weight: EdgeWeight | None) -> "Operator":
        """This operator with `edge_weight`, which is not copied, on its edges."""
        weight = None if edge_weight is None else self.join_weights(edge_weight)
        if weight is None:
            return self
        check_weight_values(weight)
        return replace(self, _weight=weight)

    def join_weights(self, edge_weight: EdgeWeight) -> Tensor | None:
        """Return `edge_weight` as one vector that fits this graph, without reading it."""
        self.check_unweighted()
        return self.types.join_weights(edge_weight)

    def check_unweighted(self) -> None:
        """Refuse a second set of weights."""
        if self._weight is not None:
            raise ValueError(
                "edge_weight was given, but the graph has its own weights, as a sparse matrix or from prepare(). "
                "Leave edge_weight out, or pass the graph as a (2, E) tensor."
            )

    def edges(self) -> Edges:
        """The graph's own edges and weights, without the added self-loops. Those of `T` are reversed."""
        entries = self._pattern.places()[: self.num_edges]
        source, target = self._pattern.indices[entries].long(), self._pattern.rows()[entries].long()
        weight = None if self._weight is None else self._weight.clone()
        return Edges(*((target, source) if self.transposed else (source, target)), weight, self.num_nodes)

    def matrix(self, device: torch.device, dtype: torch.dtype) -> Matrix:
        """`S` for features of `dtype` on `device`."""
        dtype = summed_dtype(dtype)
        return _matrix(self, device, dtype) if self.needs_grad else self.memo(_matrix, device, dtype)

    def degrees(self, side: str) -> Tensor:
        """The `"in"` or the `"out"` degree of each node, added self-loops included. They are on the CPU."""
        return self.memo(_degrees, side)

    def tensors(self) -> list[Tensor]:
        """All that a custom op needs of it: the CSR arrays, then the weights if there are any."""
        parts = self._pattern.indptr, self._pattern.indices, self._pattern.origin, self._weight
        return [part for part in parts if part is not None]

    def structure(self) -> Hashable:
        """A value that is equal only for equal edges, whichever objects they came from."""
        return self._pattern.memo(_structure)

    def fingerprint(self) -> Hashable:
        """The same for the whole operator, with its weights and settings."""
        return self.memo(_fingerprint)

    def __repr__(self) -> str:
        fields = ("num_nodes", "num_edges", "self_loops", "degree")
        shown = ", ".join(f"{field}={getattr(self, field)!r}" for field in fields)
        described = f"Operator({shown}, weighted={self._weight is not None})"
        return f"{described}.T" if self.transposed else described


def prepare(
    graph: Graph,
    edge_weight: EdgeWeight | None = None,
    *,
    num_nodes: int | None = None,
    self_loops: str = MISSING,
    degree: str = IN,
) -> Operator:
    """Convert and normalise a graph once, for use in many calls.

    Args:
        graph: A `DGLGraph`, a (2, E) integer tensor or array, a pair `(u, v)`, or a SciPy or torch sparse matrix whose
            `A[source, destination]` is the weight. A zero on its diagonal is no self-loop.
        edge_weight: Finite, non-negative weights of shape (E,) or (E, 1), in edge-id order. For a heterograph, a dict
            by relation.
        num_nodes: For a (2, E) tensor whose last nodes have no edges. The default is its largest id plus one.
        self_loops: `"missing"` gives a loop of weight 1 to each node that has none, `"always"` to every node, and
            `"none"` to no node.
        degree: Which degrees scale an edge: `"in"` or `"out"` at both ends, or `"both"` for the source's out-degree and
            the destination's in-degree. `"mean"` is the mean over a node's in-edges. A degree of 0 counts as 1.

    Returns:
        The operator. Later edits to the graph or the weights do not reach it.

    Examples:
        >>> import torch
        >>> from sgc_dgl import prepare
        >>> prepare(torch.tensor([[0, 1], [1, 2]]), num_nodes=4)
        Operator(num_nodes=4, num_edges=2, self_loops='missing', degree='in', weighted=False)
    """
    return lasting(_prepare, graph, edge_weight, num_nodes, self_loops, degree, grad=torch.is_grad_enabled())


def read_edges(graph: Graph, num_nodes: int | None = None) -> Edges:
    """List the edges of any form of graph. Only a (2, E) list or a pair takes `num_nodes`."""
    return graph.edges() if isinstance(graph, Operator) else list_edges(graph, num_nodes)


def operator_for(
    graph: Any, num_nodes: int | None, device: torch.device | None, self_loops: str, degree: str, owner: Any = None
) -> Operator:
    """Return the operator of `graph`: itself, one that was kept, or a new one built on `device`.

    A `DGLGraph` keeps its operators. Those of a tensor are kept if an `owner` is given, and no longer than that lives.
    """
    if isinstance(graph, Operator):
        return check_prepared(graph, self_loops, degree)
    choices = plain_choices(self_loops, degree)
    kept: dict[Hashable, Operator] = {}
    graph = as_edge_list(graph) if is_edge_list(graph) else graph
    if is_dgl_graph(graph) and not graph.is_block:
        kept, device = kept_with(graph), device or graph.device
    elif owner is not None and isinstance(graph, Tensor) and not graph.requires_grad:
        kept = kept_for_contents(graph, num_nodes, owner)
    key = device, *choices
    if key not in kept:
        kept[key] = lasting(_build, graph, num_nodes, *key, grad=torch.is_grad_enabled())
    return kept[key]


def check_prepared(operator: Operator, self_loops: str, degree: str) -> Operator:
    """Refuse a choice that differs from the one that `operator` was prepared with."""
    for name, asked, held in ("self_loops", self_loops, operator.self_loops), ("degree", degree, operator.degree):
        if not isinstance(asked, _Default) and asked != held:
            plain_choices(self_loops, degree)
            raise ValueError(f"{name} is {asked!r}, but graph was prepared with {held!r}. Pass it to prepare() too.")
    return operator


def plain_choices(self_loops: str, degree: str) -> tuple[str, str]:
    """Check the choices, and return them as plain strings, which are the only kind that every compiler follows."""
    self_loops = "missing" if isinstance(self_loops, _Default) else self_loops
    degree = "in" if isinstance(degree, _Default) else degree
    check_normalization(self_loops, degree)
    return self_loops, degree


def check_normalization(self_loops: str, degree: str) -> None:
    """Refuse unknown choices."""
    if self_loops not in (*SELF_LOOPS, PYG_REMAINING):
        raise ValueError(f"self_loops must be one of {SELF_LOOPS}, but is {self_loops!r}.")
    if degree not in (*DEGREES, PYG_NORMALIZED, PYG_UNNORMALIZED):
        raise ValueError(f"degree must be one of {DEGREES}, but is {degree!r}.")


def _prepare(
    graph: Graph, edge_weight: EdgeWeight | None, num_nodes: int | None, self_loops: str, degree: str
) -> Operator:
    operator = operator_for(graph, num_nodes, None, self_loops, degree).weighted(edge_weight)
    if num_nodes not in (None, operator.num_nodes):
        raise ValueError(f"graph has {operator.num_nodes} nodes, but num_nodes, or the rows of feat, is {num_nodes}.")
    if edge_weight is None or operator._weight is None:
        return operator
    return replace(operator, _weight=operator._weight.clone())


def _build(graph: Any, num_nodes: int | None, device: torch.device | None, self_loops: str, degree: str) -> Operator:
    edges = list_edges(graph, num_nodes)
    source, target = edges.source.to(device), edges.target.to(device)
    if self_loops != "none":
        lacking = torch.ones(edges.num_nodes, dtype=torch.bool, device=source.device)
        if self_loops != "always":
            sources, targets = quick(source), quick(target)
            quick(lacking)[sources[sources == targets]] = False
        if quick(lacking).any():
            loops = lacking.nonzero()[:, 0].to(source.dtype)
            source, target = torch.cat([source, loops]), torch.cat([target, loops])
    pattern = Pattern.of(target, source, (edges.num_nodes, edges.num_nodes))
    schema = read_schema(graph) if is_dgl_graph(graph) else None
    weight = None if edges.weight is None else edges.weight.clone()
    return Operator(pattern, None, len(edges.source), self_loops, degree, schema=schema).weighted(weight)


def _structure(pattern: Pattern) -> Hashable:
    return tuple(map(fingerprint, (pattern.indptr, pattern.indices, pattern.origin)))


def _fingerprint(operator: Operator) -> Hashable:
    settings = operator.num_edges, operator.self_loops, operator.degree, operator.transposed
    return operator.structure(), fingerprint(operator._weight), *settings


def _counted_edges(pattern: Pattern, num_edges: int) -> Tensor | None:
    """False for each self-loop that PyG drops. None if there is no such loop."""
    rows = pattern.rows()
    looped = rows[rows == pattern.indices]
    if len(looped) == pattern.size:  # Each node has at least one.
        return None
    entries = pattern.places()[:num_edges]
    return without_repeated_loops(pattern.indices[entries], rows[entries], entries >= 0, pattern.size)


def _degrees(operator: Operator, side: str) -> Tensor:
    pattern, weight = operator._pattern.to(torch.device("cpu")), operator._weight
    values = None if weight is None else pattern.arrange(with_loops(weight.detach().cpu(), pattern.nnz))
    return degrees_of(pattern, values, side)


def _transposed(operator: Operator) -> Operator:
    return replace(operator, transposed=not operator.transposed)


def _matrix(operator: Operator, device: torch.device, dtype: torch.dtype) -> Matrix:
    weight = None if operator._weight is None else operator._weight.to(device, dtype)
    counted = (
        operator._pattern.memo(_counted_edges, operator.num_edges) if operator.self_loops == PYG_REMAINING else None
    )
    if counted is not None:
        weight = counted.to(device, dtype) if weight is None else weight * counted.to(device)
    matrix = normalize(operator._pattern.to(device), weight, operator.degree, dtype)
    return matrix.T if operator.transposed else matrix
