"""The ranks that share a job, or a process on its own."""

import os
from typing import Any, TypeVar

import torch
import torch.distributed as distributed

Value = TypeVar("Value")


class Team:
    def __init__(self, group: Any = None) -> None:
        self.group = group
        self.rank: int = 0 if group is None else group.rank()
        self.size: int = 1 if group is None else group.size()

    def share(self, value: Value) -> list[Value]:
        """Wait for every rank, and return each one's value."""
        values = [value] * self.size
        if self.size > 1:
            try:
                distributed.all_gather_object(values, value, self.group)
            except RuntimeError as error:
                raise ConnectionError("Another rank stopped. Run the same command again to go on.") from error
        return values


def choose_device(device: str | torch.device) -> torch.device:
    """`"auto"` is a GPU if there is one. Under `torchrun`, the ranks of a machine take its GPUs in turn."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = str(device).partition(":")
    if kind == "cpu":
        return torch.device("cpu")
    cards = torch.cuda.device_count()
    if kind != "cuda" or cards == 0 or index not in ("", *map(str, range(cards))):
        raise ValueError(f"device must be auto, cpu or one of this machine's {cards} CUDA devices, but is {device!r}.")
    return torch.device("cuda", int(index or int(os.environ.get("LOCAL_RANK", 0)) % cards))


def ranks_on_card() -> int:
    """How many ranks may be sharing this one's GPU."""
    return -(-int(os.environ.get("LOCAL_WORLD_SIZE", 1)) // max(torch.cuda.device_count(), 1))
