"""A trained model on disk: the estimator's own file, and beside it model.json, which says how the files were read."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sgc_dgl import NodeClassifier, NodeRegressor
from sgc_dgl.cli.drift import Profile
from sgc_dgl.cli.results import Writer, write_json
from sgc_dgl.cli.understood import is_labelled, node_labels
from sgc_dgl.learning.columns.spec import ColumnSpec
from sgc_dgl.learning.storage import checksum
from sgc_dgl.tables import GraphData, Layout
from sgc_dgl.tables.layout import REMEMBERED, NodeRoles

FORMAT = 3
WEIGHTS, RECORD = "model.safetensors", "model.json"
_WAY_OUT = "Copy the folder again, or train again into a new one."


class SavedModel(NamedTuple):
    model: NodeClassifier | NodeRegressor
    layout: Layout
    withheld: list[str]  # the ids of the nodes whose labels `train` kept from its predictions
    profiles: dict[str, Profile]

    def writers(self) -> dict[str, Writer]:
        """The record's checksum covers the weights, so they are written first."""
        return {WEIGHTS: self.model.save, RECORD: self._write_record}

    @classmethod
    def load(cls, path: Path) -> "SavedModel":
        """Open the folder that `train` wrote, given it or a file in it."""
        folder = path.parent if path.is_file() else path
        record = _read_record(folder)
        model = (NodeRegressor if record.get("estimator") == "NodeRegressor" else NodeClassifier).load(folder / WEIGHTS)
        fields = record["layout"] | {"columns": NodeRoles(**record["layout"]["columns"])}
        if record["format"] < FORMAT:
            return cls(model, _migrated(fields, model), record.get("withheld", []), profiles={})
        layout = Layout(**fields | {"specs": {name: ColumnSpec(**spec) for name, spec in fields["specs"].items()}})
        return cls(
            model, layout, record["withheld"], {name: Profile(*each) for name, each in record["profiles"].items()}
        )

    def known_labels(self, data: GraphData) -> tuple[NDArray, NDArray[np.bool_]]:
        """The estimator's `labels` and `known`: the table's labels, but for test nodes' and those of new classes."""
        labels, known = node_labels(data), is_labelled(data)
        if data.split is not None:
            known &= data.split == "train"
        elif known.any():
            withheld = set(self.withheld)
            known &= [node not in withheld for node in data.ids]
        if labels.ndim == 2:
            return labels[:, : len(self.layout.classes)], known
        return labels, known & np.isin(labels, self.model.classes_) if isinstance(self.model, NodeClassifier) else known

    def _write_record(self, path: Path) -> None:
        record = {
            "format": FORMAT,
            "estimator": type(self.model).__name__,
            "layout": asdict(self.layout),
            "withheld": self.withheld,
            "profiles": self.profiles,
        }
        write_json(path, {"checksum": _checksum(record, path.with_name(WEIGHTS).read_bytes()), **record})


def _migrated(old: dict[str, Any], model: NodeClassifier | NodeRegressor) -> Layout:
    """The layout of format 1, whose columns were one matrix and whose labels were not read, or that of format 2."""
    roles: NodeRoles = old["columns"]
    said = {"task": "classes", "bipartite": False, **old["edges"], **old.get("cells", {})}
    kinds = {name: old.get("kinds", {}).get(name, "number") for name in map(roles.name, roles.features)}
    specs = {name: ColumnSpec(name, "category" if kind == "other" else kind) for name, kind in kinds.items()}
    for encoding in model.encoder_.encodings_ if model.encoder_ else ():
        specs |= {spec.name: spec for spec in getattr(encoding, "columns", ()) if spec.name in specs}
    classes = model.classes_.tolist() if isinstance(model, NodeClassifier) else []
    layout = Layout(roles, old["n_features"], {name: said[name] for name in REMEMBERED if name in said}, specs, classes)
    if "kinds" in old:
        return layout
    return replace(layout, columns=replace(roles, label=None), n_features=0 if specs else layout.n_features)


def _read_record(folder: Path) -> dict[str, Any]:
    for name in (RECORD, WEIGHTS):
        if not (folder / name).is_file():
            raise ValueError(f"{folder / name} is missing. Give --model the folder that `sgc-dgl train` wrote.")
    try:
        record = json.loads((folder / RECORD).read_bytes())
        is_newer = record["format"] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{folder / RECORD} is damaged. {_WAY_OUT}") from error
    if is_newer:
        raise ValueError(f"{folder / RECORD} has format {record['format']}, from a later release. Upgrade sgc_dgl.")
    if not _is_whole(record, (folder / WEIGHTS).read_bytes()):
        raise ValueError(f"{folder / WEIGHTS} or {RECORD} is damaged, or the two are from different runs. {_WAY_OUT}")
    return record


def _is_whole(record: dict[str, Any], weights: bytes) -> bool:
    if record.keys() == {"format", "sha256", "layout"} and record["format"] == 1:
        layout = json.dumps(record["layout"], sort_keys=True).encode()
        return record["sha256"] == hashlib.sha256(weights + layout).hexdigest()
    fields = {key: value for key, value in record.items() if key != "checksum"}
    return record.get("checksum") == _checksum(fields, weights)


def _checksum(fields: dict[str, Any], weights: bytes) -> str:
    return checksum({WEIGHTS: np.frombuffer(weights, np.uint8)}, json.dumps(fields, sort_keys=True))
