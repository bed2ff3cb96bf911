"""What the user said about a graph's files, and how they were read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias, get_args

from sgc_dgl.learning.columns.spec import ColumnSpec
from sgc_dgl.questions import Choice, Question

Task = Literal["classes", "numbers", "multilabel", "auto"]
Options: TypeAlias = SimpleNamespace
"""The keywords of `read_graph`, as attributes."""

# The options that hold for later files too. The others describe one file, or are in a layout's own fields.
REMEMBERED = (
    *("source", "target", "weight", "unweighted", "directed", "sum_weights", "bipartite", "add_unknown"),
    *("task", "unlabelled", "exact_labels", "missing", "day_first"),
)
_OPPOSITES = (("weight", "unweighted"), ("add_unknown", "drop_unknown"))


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
    options: dict[str, Any]  # of `REMEMBERED`
    specs: dict[str, ColumnSpec] = field(default_factory=dict)  # of the feature columns
    classes: list[str] = field(default_factory=list)  # For multi-label targets, they name the columns of `targets`.

    def drop(self, names: Collection[str]) -> "Layout":
        """This layout without some feature columns, which later files then need not have."""
        features = [position for position in self.columns.features if self.columns.name(position) not in names]
        specs = {name: spec for name, spec in self.specs.items() if name not in names}
        return replace(self, columns=replace(self.columns, features=features), specs=specs)


def read_options(arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> Options:
    """Check the keywords among `arguments`. Where they say nothing, those that `like` remembers hold."""
    said = {name: arguments[name] for name in defaults if arguments[name] is not defaults[name]}
    earlier = dict(said["like"].options) if "like" in said else {}
    for pair in _OPPOSITES:
        if said.keys() >= set(pair):
            raise Question("Two keywords contradict each other.", *(Choice("alone", **{name: ...}) for name in pair))
        if said.keys() & set(pair):
            earlier = {name: value for name, value in earlier.items() if name not in pair}
    for name, allowed in ("task", get_args(Task)), ("decimal", (".", ",")):
        if said.get(name, allowed[0]) not in allowed:
            raise Question(f"There is no {name} {said[name]!r}.", *(Choice(**{name: value}) for value in allowed))
    for name in said.keys() & {"ignore", "categories", "missing", "unlabelled"}:
        said[name] = [said[name]] if isinstance(said[name], str | int | float) else list(said[name])
    for name in said.keys() & {"missing", "unlabelled"}:
        said[name] = list(map(str, said[name]))
    return SimpleNamespace(**{**defaults, **earlier, **said})
