"""Opening the files of earlier releases as today's `Model`. No other module knows of them.

Format 1 is one linear model in five named arrays. Format 2 is a tree of named records. Its models clipped their inputs
and took some numbers for missing values, which become their stored `Caps`.
"""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sgc_dgl.learning import storage
from sgc_dgl.learning.columns.categories import Categories
from sgc_dgl.learning.columns.encoder import ColumnEncoder, Encoding
from sgc_dgl.learning.columns.quantities import Quantities
from sgc_dgl.learning.columns.spec import ColumnSpec
from sgc_dgl.learning.columns.words import Words
from sgc_dgl.learning.network import Network
from sgc_dgl.learning.numeric import Caps, NumericTransformer
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.scaling import Scaling, Standardization
from sgc_dgl.learning.selection import Blend, Calibration
from sgc_dgl.learning.solver import Linear
from sgc_dgl.tasks.nodes.data import GraphFeatures, Inputs
from sgc_dgl.tasks.nodes.features.hops import HopFeatures
from sgc_dgl.tasks.nodes.features.labels import LabelFeatures
from sgc_dgl.tasks.nodes.features.projection import Projection, Reduction
from sgc_dgl.tasks.nodes.heads import GNN, MLP, LabelPropagation, LinearOnHops, LinearSSGC, Trees
from sgc_dgl.tasks.nodes.heads.ssgc.formula import Formula, Settings
from sgc_dgl.tasks.nodes.known import LabelMemory, LabelTrust
from sgc_dgl.tasks.nodes.model import Ensemble, Member, Model, Report
from sgc_dgl.tasks.nodes.reader import FeatureReader
from sgc_dgl.tasks.nodes.targets import Classes, Numbers

_NINES = [10.0**digits - last for digits in range(2, 16) for last in (1, 0.1, 0.01)]  # 99, 99.9, 99.99, 999, ...
_INTEGER_LIMITS = [2.0**bits - less for bits in (15, 16, 31, 32, 63, 64) for less in (0, 1)]
_CODES = np.array([*_NINES, *_INTEGER_LIMITS, 1e20, 1e30, 9.969209968386869e36, float(np.finfo(np.float32).max)])
MARKERS = np.union1d(_CODES, _CODES.astype(np.float32))
LARGEST_SCORE = 10  # The deviations at which format 2 clipped a DataFrame's numbers.
DENSITY = 0.5  # Format 2 did not record the share of nodes that had labels. The command's own split gives 0.6.


def migrate(stored: storage.Stored) -> Model:
    if stored.version == 1:
        return _from_format_1(stored.arrays, stored.metadata)
    old, encoder_state = _read(storage.unpack_json(stored.arrays["record"]), stored.arrays)
    if encoder_state is not None:
        reader = FeatureReader(encoder=_encoder(*encoder_state), names=old.reader.names)
    else:
        reader = FeatureReader(old.reader.taming or (_unchanged(old.reader.width) if old.reader.width else None))
    ensemble = _ensemble(old.ensemble, old.coding.objective, reader.has_features)
    return Model(old.params, reader, 1.0, old.coding, ensemble, old.memory, old.report, old.gives_tensors)


def _from_format_1(arrays: dict[str, NDArray], metadata: dict[str, Any]) -> Model:
    """Such a model took the features as they were, and the edges in the direction given."""
    settings = Settings(**metadata["settings"], directed=True)
    weight, bias, components = (torch.tensor(arrays[name]) for name in ("weight", "bias", "directions"))
    formula = Formula(
        settings, Scaling(settings.scaling, arrays["columns"], arrays["mean"]), Linear(weight, bias), components
    )
    objective = Objective.MULTILABEL if metadata["multilabel"] else Objective.MULTICLASS
    members, alone = {LinearSSGC.key: Member(LinearSSGC({}, formula), Calibration())}, Blend({LinearSSGC.key: 1.0})

    weights = metadata["class_weight"]
    class_weight = dict(weights) if isinstance(weights, list) else weights
    score, scores_by_k = metadata["validation_score"], dict(metadata["scores_by_k"])
    metric = "micro_f1" if metadata["multilabel"] else "accuracy"
    return Model(
        params={**metadata["fixed"], "head": "linear", "class_weight": class_weight, "seed": metadata["seed"]},
        reader=FeatureReader(_unchanged(len(arrays["columns"]))),
        weight_unit=1.0,
        encoding=Classes(objective, np.array(metadata["classes"], metadata["class_dtype"])),
        ensemble=Ensemble(objective, members, alone, alone),
        memory=None,
        report=Report(metric, score, score, scores_by_k.get(0, math.nan), scores_by_k, {}, []),
        gives_tensors=metadata["gives_tensors"],
    )


def _read(part: Any, arrays: Mapping[str, NDArray]) -> Any:
    """A record of format 2. Each named type becomes what `_TYPES` makes of its fields, or else a namespace of them."""
    match part:
        case {"tensor": name}:
            return torch.tensor(arrays[name])
        case {"array": name}:
            return arrays[name]
        case {"texts": texts}:
            return np.array(texts, str)
        case {"bytes": name}:
            return arrays[name].tobytes()
        case {"type": name, "fields": fields}:
            return _TYPES.get(name, SimpleNamespace)(**{key: _read(item, arrays) for key, item in fields.items()})
        case {"pairs": pairs}:
            return {_read(key, arrays): _read(item, arrays) for key, item in pairs}
        case list():
            return [_read(item, arrays) for item in part]
    return part


def _ensemble(old: Any, objective: Objective, has_features: bool) -> Ensemble:
    members = {LinearSSGC.key: Member(LinearSSGC({}, old.linear), Calibration()), **old.members}
    if old.plan is None:
        return Ensemble(objective, members, old.without_labels, old.with_labels)
    prior = old.plan.labels.prior
    trust = LabelTrust(
        torch.full_like(prior, 0.5) if objective is Objective.REGRESSION else prior, DENSITY * has_features
    )
    return Ensemble(objective, members, old.without_labels, old.with_labels, old.plan, trust)


def _table_head(reads: Inputs, predictor: Any) -> Any:
    if hasattr(predictor, "texts"):
        return Trees(reads, predictor.objective, predictor.texts)
    return (MLP if hasattr(predictor, "network") else LinearOnHops)(reads, **vars(predictor))


def _unchanged(width: int, **others: Any) -> NumericTransformer:
    return NumericTransformer(np.arange(width), np.zeros(width), np.ones(width), np.zeros(width), **others)


def _matrix_transformer(robust: Any, middle: NDArray, low: NDArray, high: NDArray) -> NumericTransformer:
    """Each column was clipped in its own units, and those with heavy tails had normal scores after the others."""
    width, usual = robust.limits.shape[1], robust.limits[2:]
    if not len(middle):
        return _unchanged(width, keeps_zeros=True, caps=Caps(robust.limits[0], robust.limits[1], MARKERS, usual))
    sources = np.concatenate([np.arange(width), robust.heavy])
    curves = {
        width + place: np.array(curve) for place, curve in enumerate(zip(robust.knots, robust.scores, strict=True))
    }
    fill = middle.clip(low, high)[sources].astype(np.float64)
    for place, curve in curves.items():
        fill[place] = np.interp(middle[sources[place]], *curve)
    caps = Caps(low[sources], high[sources], MARKERS, usual)
    return NumericTransformer(sources, np.zeros(len(sources)), np.ones(len(sources)), fill, curves, caps=caps)


def _frame_transformer(old: Any, is_sparse: bool) -> NumericTransformer:
    """Each column was clipped or became normal scores, and was standardised. Some had a linear output after those."""
    (low, high), usual = old.limits[:2], old.limits[2:]
    if is_sparse:
        return _unchanged(len(low), keeps_zeros=True, caps=Caps(low, high, MARKERS, usual))
    reach = np.divide(LARGEST_SCORE, old.factor, out=np.full(len(low), np.inf), where=old.factor > 0)
    low = np.concatenate([np.maximum(low, old.mean - reach), old.tail_low])
    high = np.concatenate([np.minimum(high, old.mean + reach), old.tail_high])
    curves = {
        int(place): np.array(
            [knots, ((scores - old.mean[place]) * old.factor[place]).clip(-LARGEST_SCORE, LARGEST_SCORE)]
        )
        for place, knots, scores in zip(old.heavy, old.knots, old.scores, strict=True)
    }
    sources = np.concatenate([np.arange(len(old.mean)), old.tail_places])
    offset, scale = np.concatenate([old.mean, old.tail_middle]), np.concatenate([old.factor, 1 / old.tail_deviation])
    return NumericTransformer(
        sources, offset, scale, np.zeros(len(sources)), curves, caps=Caps(low, high, MARKERS, usual)
    )


def _encoder(settings: Mapping[str, Any], arrays: Mapping[str, NDArray]) -> ColumnEncoder:
    encodings: list[Encoding] = []
    for place, kind in enumerate(settings["encodings"]):
        prefix = f"{place}."
        old = SimpleNamespace(**{name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)})
        fields = storage.unpack_json(old.fields)
        if kind == "Categories":
            encodings.append(Categories(fields["name"], fields["levels"], fields["has_gaps"]))
        elif kind == "Words":
            encodings.append(Words(**fields, idf=old.idf))
        else:
            columns = [ColumnSpec(missing_words=column.pop("gap_words"), **column) for column in fields["columns"]]
            encodings.append(Quantities(columns, old.has_gaps, _frame_transformer(old, fields["is_sparse"])))
    kinds, left_out = settings["kinds"], settings["left_out"]
    return ColumnEncoder(keep_tails=True, kinds_=kinds, left_out_=left_out, encodings_=encodings, is_fitted_=True)


_TYPES: dict[str, Any] = {
    **{kind.__name__: kind for kind in (Classes, Numbers, Objective, LabelMemory, Report, Member, Settings)},
    **{kind.__name__: kind for kind in (Scaling, Standardization, Linear)},
    "Reads": Inputs,
    "Taming": _matrix_transformer,
    "Calibration": lambda error, gain, shift: Calibration(gain, torch.as_tensor(shift, dtype=torch.float32)),
    "Blend": lambda shares, gain, shift: Blend(shares, Calibration(gain, torch.as_tensor(shift, dtype=torch.float32))),
    "LinearModel": lambda directions, **same: Formula(components=directions, **same),
    "Reduction": lambda directions, **same: Reduction(components=directions, **same),
    "Projection": lambda n_features, **same: Projection(**same),
    "HopTable": lambda **same: HopFeatures(**same, hops=8 if "near" in same["blocks"] else 0),
    "LabelHops": lambda reach, **same: LabelFeatures(hops=5 if reach >= 5 else min(reach, 2), **same),
    "Plan": lambda table, label_hops: GraphFeatures(table, label_hops),
    "Network": lambda rounds, round_biases, **same: Network(layers=rounds, layer_biases=round_biases, **same),
    "NetworkHead": lambda reads, shape_standardization, network: GNN(reads, shape_standardization, network),
    "TableHead": _table_head,
    "LabelPropagation": lambda objective, prior, **same: LabelPropagation(**same),
}
