"""A fitted model, made of named tuples, as the JSON and the arrays that `storage` writes.

A file names only types from a list that the reader gives, so opening one runs no code of its choosing. The names of
those types and of their fields are part of the file format.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, is_dataclass
from enum import Enum
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray


def to_record(value: Any, arrays: dict[str, NDArray]) -> Any:
    """Return `value` as JSON, and add its tensors, arrays and bytes to `arrays`."""

    def stored(form: str, array: NDArray) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = array
        return {form: name}

    if isinstance(value, torch.Tensor):
        return stored("tensor", value.detach().cpu().contiguous().numpy())
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "U":
            return {"texts": value.tolist()}
        return stored("array", value)
    if isinstance(value, bytes):
        return stored("bytes", np.frombuffer(value, np.uint8))
    if isinstance(value, Enum):
        return {"type": type(value).__name__, "fields": {"value": value.value}}
    if is_dataclass(value) or hasattr(value, "_asdict"):
        fields = value._asdict() if isinstance(value, tuple) else asdict(value)  # type: ignore[attr-defined]
        records = {name: to_record(field, arrays) for name, field in fields.items()}
        return {"type": type(value).__name__, "fields": records}
    if isinstance(value, Mapping):
        return {"pairs": [[to_record(key, arrays), to_record(item, arrays)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [to_record(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_record(record: Any, arrays: Mapping[str, NDArray], types: Collection[type]) -> Any:
    """The reverse of `to_record`, for a value built of `types`. Tensors are on the CPU, and plain tuples are lists."""
    by_name = {kind.__name__: kind for kind in types}

    def read(part: Any) -> Any:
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
                return by_name[name](**{field: read(item) for field, item in fields.items()})
            case {"pairs": pairs}:
                return {read(key): read(item) for key, item in pairs}
            case list():
                return [read(item) for item in part]
        return part

    return read(record)
