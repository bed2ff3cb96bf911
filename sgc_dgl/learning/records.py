"""A fitted model as the JSON and the arrays that `storage` writes.

The schema is declared by the annotations of the model's dataclasses, whose field names are part of the file format. A
file holds no class name. Where a field may be one of several dataclasses, each has a `key` that stands for it.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import torch
from numpy.typing import NDArray


def to_record(value: Any, arrays: dict[str, NDArray]) -> Any:
    """Return `value` as JSON. Its tensors, arrays and bytes are added to `arrays`, and their names stand for them."""
    if type(value) in (str, int, float, bool, NoneType):
        return value
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu().numpy()
    if isinstance(value, bytes):
        value = np.frombuffer(value, np.uint8)
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "U":
            return value.tolist()
        name = str(len(arrays))
        arrays[name] = np.require(value, requirements="C")
        return name
    if names := _field_names(value):
        record = {name: to_record(getattr(value, name), arrays) for name in names}
        return {"key": value.key, **record} if hasattr(value, "key") else record
    if isinstance(value, Mapping):
        return {"pairs": [[to_record(key, arrays), to_record(item, arrays)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [to_record(item, arrays) for item in value]
    if isinstance(value, Enum):
        return value.value
    return value.item() if isinstance(value, np.generic) else value


def from_record(kind: Any, record: Any, arrays: Mapping[str, NDArray]) -> Any:
    """The reverse of `to_record`, for a value of the type `kind`. Tensors are on the CPU."""
    if record is None or kind in (str, int, float, bool):
        return record
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        options = [part for part in parts if part is not NoneType]
        keyed = {option.key: option for option in options if hasattr(option, "key")}
        return from_record(keyed[record["key"]] if keyed else options[0], record, arrays)
    if origin is torch.Tensor:
        return torch.tensor(arrays[record])
    if origin is bytes:
        return arrays[record].tobytes()
    if origin is np.ndarray or kind is NDArray or origin is NDArray:
        return np.array(record, str) if isinstance(record, list) else arrays[record]
    if names := _field_names(origin):
        types = _field_types(origin)
        return kind(**{name: from_record(types[name], record[name], arrays) for name in names})
    if isinstance(record, dict):
        item_kind = parts[1] if origin is dict else Any
        return {key: from_record(item_kind, item, arrays) for key, item in record["pairs"]}
    if origin in (list, tuple):
        return origin(from_record(parts[0], item, arrays) for item in record)
    return kind(record) if isinstance(kind, type) and issubclass(kind, Enum) else record


_field_types = cache(get_type_hints)


def _field_names(value: Any) -> list[str]:
    """Those that the constructor of a dataclass or a named tuple takes."""
    return (
        [each.name for each in fields(value) if each.init] if is_dataclass(value) else [*getattr(value, "_fields", ())]
    )
