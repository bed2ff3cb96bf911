"""A trained model on disk: `NodeClassifier`'s own file, and beside it how the training files were read."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sgc_dgl.cli.outputs import write_json
from sgc_dgl.tables import Layout
from sgc_dgl.tasks.nodes import NodeClassifier

FORMAT = 1
WEIGHTS, LAYOUT = "model.safetensors", "model.json"


def save_model(folder: Path, model: NodeClassifier, layout: Layout) -> None:
    model.save(folder / WEIGHTS)
    fields = asdict(layout)
    write_json(folder / LAYOUT, {"format": FORMAT, "sha256": _digest(folder, fields), "layout": fields})


def load_model(folder: Path) -> tuple[NodeClassifier, Layout]:
    """Open the folder that `train` wrote, given it or a file in it."""
    folder = folder.parent if folder.is_file() else folder
    for name in (LAYOUT, WEIGHTS):
        if not (folder / name).is_file():
            raise ValueError(f"{folder / name} is missing. Give --model the folder that `sgc-dgl train` wrote.")
    way_out = "Copy the folder again, or train again."
    try:
        saved = json.loads((folder / LAYOUT).read_bytes())
        is_newer, digest, fields = saved["format"] > FORMAT, saved.get("sha256"), saved.get("layout")
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{folder / LAYOUT} is damaged. {way_out}") from error
    if is_newer:
        raise ValueError(f"{folder / LAYOUT} has format {saved['format']}, from a later release. Upgrade sgc_dgl.")
    if digest != _digest(folder, fields):
        raise ValueError(f"{folder / WEIGHTS} or {LAYOUT} is damaged, or the two are from different runs. {way_out}")
    return NodeClassifier.load(folder / WEIGHTS), Layout.from_dict(fields)


def _digest(folder: Path, fields: Any) -> str:
    return hashlib.sha256((folder / WEIGHTS).read_bytes() + json.dumps(fields, sort_keys=True).encode()).hexdigest()
