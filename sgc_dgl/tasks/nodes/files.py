"""All that a fitted estimator holds, and its file.

Format 1 is one linear model, in five named arrays. Format 2 is the record of a `Fitted`.
"""

import math
import os
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from sgc_dgl.learning import columns, storage
from sgc_dgl.learning.blending import Blend
from sgc_dgl.learning.calibration import Calibration
from sgc_dgl.learning.linear import LinearPredictor, Standardization
from sgc_dgl.learning.mlp import MLP
from sgc_dgl.learning.network import Network
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.records import from_record, to_record
from sgc_dgl.learning.robust import RobustScaling
from sgc_dgl.learning.scaling import Scaling
from sgc_dgl.learning.solver import Linear
from sgc_dgl.learning.taming import Taming
from sgc_dgl.learning.trees import Trees
from sgc_dgl.tasks.nodes.coding import Classes, Coding, Numbers
from sgc_dgl.tasks.nodes.ensemble import Ensemble, Member
from sgc_dgl.tasks.nodes.features import FeatureReader
from sgc_dgl.tasks.nodes.heads.candidates import Reads
from sgc_dgl.tasks.nodes.heads.evidence import Plan
from sgc_dgl.tasks.nodes.heads.label_hops import LabelHops
from sgc_dgl.tasks.nodes.heads.label_propagation import LabelPropagation
from sgc_dgl.tasks.nodes.heads.network_head import NetworkHead
from sgc_dgl.tasks.nodes.heads.projection import Projection, Reduction
from sgc_dgl.tasks.nodes.heads.side_by_side import TableHead
from sgc_dgl.tasks.nodes.heads.table import HopTable
from sgc_dgl.tasks.nodes.linear.model import LinearModel, Settings
from sgc_dgl.tasks.nodes.memory import LabelMemory
from sgc_dgl.tasks.nodes.report import PLAIN_METRICS, Report

FORMAT = 2


class Fitted(NamedTuple):
    params: dict[str, Any]  # as they were in `fit`
    reader: FeatureReader
    coding: Coding
    ensemble: Ensemble
    memory: LabelMemory | None
    report: Report
    gives_tensors: bool


_TYPES = (
    *(Fitted, FeatureReader, Taming, RobustScaling, Classes, Numbers, Objective, LabelMemory, Report),
    *(Ensemble, Member, Blend, Calibration, LinearModel, Settings, Scaling, Linear),
    *(Plan, HopTable, Projection, Reduction, LabelHops, Reads),
    *(TableHead, LinearPredictor, Standardization, Trees, MLP, NetworkHead, Network, LabelPropagation),
)


def as_if_loaded(ensemble: Ensemble) -> Ensemble:
    """A copy on the CPU, laid out in memory as `load` would, so that both give the same results to the last bit."""
    arrays: dict[str, NDArray] = {}
    return from_record(to_record(ensemble, arrays), arrays, _TYPES)


def save(path: str | os.PathLike[str], kind: str, fitted: Fitted) -> None:
    reader = fitted.reader
    encoder_state = None if reader.encoder is None else reader.encoder.state()
    arrays: dict[str, NDArray] = {}
    record = to_record([fitted._replace(reader=reader._replace(encoder=None)), encoder_state], arrays)
    storage.save(path, kind, FORMAT, arrays | {"record": storage.pack_json(record)}, {})


def load(path: str | os.PathLike[str], kind: str) -> Fitted:
    arrays, metadata, version = storage.load(path, kind, FORMAT)
    if version == 1:
        return _from_format_1(arrays, metadata)
    fitted, encoder_state = from_record(storage.unpack_json(arrays["record"]), arrays, _TYPES)
    encoder = None if encoder_state is None else columns.ColumnEncoder.from_state(*encoder_state)
    return fitted._replace(reader=fitted.reader._replace(encoder=encoder))


def _from_format_1(arrays: dict[str, NDArray], metadata: dict[str, Any]) -> Fitted:
    """Such a model took the features untamed, and the edges in the direction given."""
    settings = Settings(**metadata["settings"], directed=True)
    weight, bias, directions = (torch.tensor(arrays[name]) for name in ("weight", "bias", "directions"))
    scaling = Scaling(settings.scaling, arrays["columns"], arrays["mean"])
    objective = Objective.MULTILABEL if metadata["multilabel"] else Objective.MULTICLASS

    weights = metadata["class_weight"]
    class_weight = dict(weights) if isinstance(weights, list) else weights
    score, scores_by_k = metadata["validation_score"], dict(metadata["scores_by_k"])
    return Fitted(
        params={**metadata["fixed"], "head": "linear", "class_weight": class_weight, "seed": metadata["seed"]},
        reader=FeatureReader(width=len(scaling.columns)),
        coding=Classes(objective, np.array(metadata["classes"], metadata["class_dtype"])),
        ensemble=Ensemble.of_linear(LinearModel(settings, scaling, Linear(weight, bias), directions)),
        memory=None,
        report=Report(PLAIN_METRICS[objective], score, score, scores_by_k.get(0, math.nan), scores_by_k, {}, []),
        gives_tensors=metadata["gives_tensors"],
    )
