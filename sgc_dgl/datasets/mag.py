"""ogbn-mag: papers that cite each other, within a heterograph of their authors, institutions and fields of study."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from sgc_dgl.compat import import_dgl
from sgc_dgl.datasets.dataset import Dataset
from sgc_dgl.datasets.files import Folder, reading
from sgc_dgl.datasets.ogb import find_folder, read_links, read_ogb
from sgc_dgl.datasets.unpacked import Part, unpacked

if TYPE_CHECKING:
    from dgl import DGLGraph

CITES = ("paper", "cites", "paper")
OTHER_RELATIONS = (
    ("author", "affiliated_with", "institution"),
    ("author", "writes", "paper"),
    ("paper", "has_topic", "field_of_study"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Mag(Dataset):
    """The fields are those of the papers, which alone have features and labels."""

    folder: Path = field(kw_only=True)

    @cached_property
    def heterograph(self) -> "DGLGraph":
        """All four node types, read on first use. `cites` is `edges`, and each other relation has a `rev_` reverse."""
        dgl = import_dgl("ogbn-mag's heterograph")
        raw = self.folder / "raw"
        parts = {
            relation[1]: Part(raw / "relations" / "___".join(relation) / "edge.csv.gz", read_links)
            for relation in OTHER_RELATIONS
        }
        paths = unpacked(self.folder, parts)
        relations = {CITES: tuple(self.edges.clone())}
        for source_type, name, target_type in OTHER_RELATIONS:
            sources, targets = torch.from_numpy(np.load(paths[name]))
            relations[source_type, name, target_type] = (sources, targets)
            relations[target_type, f"rev_{name}", source_type] = (targets, sources)
        return dgl.heterograph(relations, num_nodes_dict=_read_node_counts(raw / "num-node-dict.csv.gz"))


def read_mag(data_dir: Folder = None) -> Mag:
    """Read the papers and their citations, and note where the rest lies."""
    papers = read_ogb("ogbn-mag", data_dir)
    return Mag(**vars(papers), folder=find_folder("ogbn-mag", data_dir).absolute())


def _read_node_counts(path: Path) -> dict[str, int]:
    from pandas import read_csv

    with reading(path):
        return {node_type: int(counts[0]) for node_type, counts in read_csv(path).items()}
