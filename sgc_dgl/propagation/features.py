"""Checking features, and reading those of a heterograph as the rows of one matrix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from sgc_dgl.graph.schema import Schema
from sgc_dgl.propagation.projection import select_rows
from sgc_dgl.sparse_checks import check_sparse
from sgc_dgl.torch_internals import is_traced

DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
READING_COST, DROPOUT_COST = 2, 25  # Of one number of the features, against gathering one from the cache.

Reader: TypeAlias = Callable[[Tensor, Tensor | None, str | None], Tensor]
"""From a node type's features, the wanted rows or None, and the type's name, to the dense rows that are propagated."""

_checked_sparse = WeakIdKeyDictionary()


def dense_rows(feat: Tensor, rows: Tensor | None, node_type: str | None) -> Tensor:
    """The `Reader` that changes nothing."""
    chosen = select_rows(feat, rows)
    return chosen if chosen.layout == torch.strided else chosen.to_dense()


def drop_out(feat: Tensor, probability: float) -> Tensor:
    """Dropout for dense or sparse features."""
    if feat.layout == torch.strided:
        return _drop_out_dense(feat, probability)
    entries = feat.to_sparse_coo().coalesce()
    kept = _drop_out_dense(entries.values(), probability)
    return torch.sparse_coo_tensor(entries.indices(), kept, feat.shape, check_invariants=False, is_coalesced=True)


@dataclass
class Features:
    """The features of some node types, and how many nodes each type has. A type without any sends zeros."""

    parts: dict[str | None, Tensor]
    counts: dict[str | None, int]
    dropout: float = 0.0  # Applied to the rows that are read.

    @staticmethod
    def plain(feat: Tensor) -> "Features":
        return Features({None: feat}, {None: feat.shape[0]})

    @staticmethod
    def typed(feat: Mapping[str, Tensor], counts: dict[str, int]) -> "Features":
        Schema(counts, {}).check_types(feat, "feat")
        for node_type, part in feat.items():
            if part.shape[0] != counts[node_type]:
                raise ValueError(
                    f"feat[{node_type!r}] must have one row for each of {counts[node_type]} nodes, "
                    f"but has shape {tuple(part.shape)}."
                )
        return Features({**feat}, {**counts})  # type: ignore[dict-item]

    @property
    def example(self) -> Tensor:
        """One of the tensors. All have its dtype and its device."""
        return next(iter(self.parts.values()))

    @property
    def reading_cost(self) -> float:
        """What it costs to read all rows."""
        per_number = READING_COST + (DROPOUT_COST if self.dropout else 0)
        return per_number * sum(part.numel() for part in self.parts.values())

    def read(self, rows: Tensor | None, reader: Reader = dense_rows) -> Tensor:
        """All rows, or `rows`, as one dense tensor."""
        if self.dropout:
            reader = partial(_read_with_dropout, reader, self.dropout)
        if len(self.counts) == 1:
            return reader(self.example, rows, next(iter(self.parts)))
        found, places, first = {}, {}, 0
        for node_type, count in self.counts.items():
            if node_type in self.parts and rows is None:
                found[node_type] = reader(self.parts[node_type], None, node_type)
            elif node_type in self.parts and rows is not None:
                places[node_type] = ((first <= rows) & (rows < first + count)).nonzero()[:, 0]
                found[node_type] = reader(self.parts[node_type], rows[places[node_type]] - first, node_type)
            first += count
        shapes = {node_type: tuple(part.shape[1:]) for node_type, part in found.items()}
        example = next(iter(found.values()))
        if any(part.shape[1:] != example.shape[1:] for part in found.values()):
            raise ValueError(
                f"Node types that exchange messages must have features of one width, but they are {shapes}. "
                "A layer whose in_feats is a dict gives each type its own W."
            )
        if rows is not None:
            out = example.new_zeros(len(rows), *example.shape[1:])
            return out.index_copy(0, torch.cat(list(places.values())), torch.cat(list(found.values())))
        zero = example.new_zeros(example.shape[1:])
        return torch.cat([found.get(key, zero.expand(count, *zero.shape)) for key, count in self.counts.items()])


def check_features(feat: Tensor | Mapping[str, Tensor]) -> Tensor:
    """Refuse what cannot be propagated on any graph. Return one of the tensors."""
    if isinstance(feat, Tensor) or not isinstance(feat, Mapping):
        return _check_tensor(feat, "feat")
    parts = [_check_tensor(part, f"feat[{node_type!r}]") for node_type, part in feat.items()]
    if not parts:
        raise ValueError("feat is empty. Give the features of at least one node type.")
    if any(part.dtype != parts[0].dtype or part.device != parts[0].device for part in parts):
        found = {node_type: (part.dtype, str(part.device)) for node_type, part in feat.items()}
        raise ValueError(f"The features of all node types must have one dtype and one device, but have {found}.")
    return parts[0]


def _drop_out_dense(values: Tensor, probability: float) -> Tensor:
    """On the CPU, NumPy draws the mask several times as fast as torch does. Its seed comes from torch's generator."""
    if not (values.is_cpu and 0 < probability < 1) or is_traced() or torch.jit.is_tracing():
        return torch.nn.functional.dropout(values, probability)
    seed = int(torch.randint(2**62, (), device="cpu"))
    draws = np.random.SFC64(seed).random_raw(values.numel() // 2 + 1).view(np.uint32)[: values.numel()]
    is_kept = torch.from_numpy((draws >= np.uint32(probability * 2**32)).view(np.uint8)).view(values.shape)
    return values * is_kept.to(values.dtype).mul_(1 / (1 - probability))


def _read_with_dropout(
    reader: Reader, probability: float, feat: Tensor, rows: Tensor | None, node_type: str | None
) -> Tensor:
    """A row that is read twice is dropped out once."""
    distinct, places = (None, None) if rows is None else rows.unique(return_inverse=True)
    return reader(drop_out(select_rows(feat, distinct), probability), places, node_type)


def _check_tensor(feat: Tensor, name: str) -> Tensor:
    if not isinstance(feat, Tensor) or feat.dtype not in DTYPES:
        kind = feat.dtype if isinstance(feat, Tensor) else f"a {type(feat).__name__}"
        raise TypeError(f"{name} must be a floating-point tensor, but is {kind}. Convert it to torch.float32.")
    if feat.ndim < 2:
        raise ValueError(f"{name} must have shape (N, ..., F), but has shape {tuple(feat.shape)}. Use {name}[:, None].")
    if feat.layout != torch.strided and feat not in _checked_sparse:
        check_sparse(feat, name)
        _checked_sparse[feat] = True
    return feat
