"""What the user said about a graph's files, and how they were read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from sgc_dgl.tables.table import Column

Task = Literal["classes", "numbers", "auto"]


@dataclass(frozen=True)
class EdgeRules:
    source: Column | None = None
    target: Column | None = None
    weight: Column | None = None
    unweighted: bool = False
    directed: bool = False
    sum_weights: bool = False
    by_position: bool = False  # Whether a doubt about the columns is settled by their order, and not asked.


@dataclass(frozen=True)
class CellRules:
    task: Task = "classes"
    unlabelled: Sequence[str] | None = None  # the markers of "no label"; None for the usual ones
    exact_labels: bool = False
    missing: Sequence[str] = ()  # further markers of a gap among the features
    day_first: bool | None = None


class EdgeRoles(NamedTuple):
    source: int
    target: int
    weight: int | None


@dataclass(frozen=True)
class NodeRoles:
    """The role of each column of a node table, by position."""

    names: list[str] | None
    width: int
    id: int
    label: int | None = None
    split: int | None = None
    features: list[int] = field(default_factory=list)
    masks: list[int] = field(default_factory=list)

    def name(self, position: int) -> str:
        return self.names[position] if self.names else str(position)


@dataclass(frozen=True)
class Layout:
    """How a graph's files were read, so that later files can be read alike."""

    columns: NodeRoles
    n_features: int  # the width of the matrix of features, or 0
    edges: EdgeRules
    cells: CellRules = CellRules()
    kinds: dict[str, str] = field(default_factory=dict)  # of the feature columns: "number", "vector" or "other"
    columns_are_matrix: bool = False  # Whether the feature columns are all numbers, which are taken as they are.

    @classmethod
    def of_matrix(cls, n_features: int) -> "Layout":
        """The layout of an unweighted edge list with a matrix of features."""
        return cls(NodeRoles(["id"], width=1, id=0), n_features, EdgeRules(unweighted=True))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Layout":
        """Read what `to_dict` wrote, in this release or an earlier one. Nothing else knows of those."""
        columns, edges = NodeRoles(**fields["columns"]), EdgeRules(**fields["edges"])
        if "kinds" not in fields:  # Format 1.
            return cls(columns, fields["n_features"], replace(edges, by_position=True), columns_are_matrix=True)
        cells, are_matrix = CellRules(**fields["cells"]), fields.get("columns_are_matrix", False)
        return cls(columns, fields["n_features"], edges, cells, fields["kinds"], are_matrix)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def drop(self, names: Collection[str]) -> "Layout":
        """This layout without some feature columns, which later files then need not have."""
        features = [position for position in self.columns.features if self.columns.name(position) not in names]
        return replace(self, columns=replace(self.columns, features=features))
