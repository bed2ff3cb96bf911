"""The ranks that share a job, and the device of each. A process on its own is rank 0 of 1."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeAlias, TypeVar, cast

import torch
import torch.distributed as distributed

Group: TypeAlias = "distributed.ProcessGroup"
Value = TypeVar("Value")

PATIENCE = timedelta(days=7)  # A rank may wait for hours while the others finish. A dead one is noticed at once.


class Ranks:
    def __init__(self, group: "Group | None") -> None:
        self.group = group
        self.rank = 0 if group is None else group.rank()
        self.size = 1 if group is None else group.size()

    def all_gather(self, value: Value) -> list[Value]:
        """Wait for every rank, and return each one's value."""
        values = [value] * self.size
        if self.size > 1:
            with _explaining_failure():
                distributed.all_gather_object(values, value, self.group)
        return values

    def broadcast(self, value: Value) -> Value:
        """Wait for every rank, and return the value of rank 0."""
        return self.all_gather(value)[0]

    def barrier(self) -> None:
        """Wait for every rank."""
        if self.size > 1:
            with _explaining_failure():
                distributed.barrier(self.group)


@contextmanager
def joining(group: "Group | None") -> Iterator[Ranks]:
    """Yield the ranks of `group`, connected anew by Gloo, as the caller's group gives up after 10 or 30 minutes.

    A rank that fails closes its connection, which stops the others. Only the whole world can make a group safely, so a
    smaller one is used as it is.
    """
    if group is None or not 1 < group.size() == distributed.get_world_size():
        yield Ranks(group)
        return
    with _explaining_failure():
        ranks = Ranks(cast(Group, distributed.new_group(backend="gloo", timeout=PATIENCE)))
    try:
        yield ranks
    finally:
        distributed.destroy_process_group(ranks.group)
        ranks.group = None  # The connection closes with the last reference, and a traceback would keep this one.


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # torch has no exception of its own for a time-out.
        if "timed out" in str(error).lower():
            raise TimeoutError(
                "The group timed out while another rank was still at work. Make it with a longer timeout, or pass "
                "torch.distributed.group.WORLD, and run again to go on."
            ) from error
        raise ConnectionError("Another rank stopped. Run the same command again to go on.") from error


def choose_device(device: str | torch.device) -> torch.device:
    """`"auto"` is a GPU if there is one. Under `torchrun`, the ranks of a machine take its GPUs in turn."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = str(device).partition(":")
    if kind == "cpu":
        return torch.device("cpu")
    num_gpus = torch.cuda.device_count()
    if kind != "cuda" or num_gpus == 0 or index not in ("", *map(str, range(num_gpus))):
        raise ValueError(
            f"device must be auto, cpu or one of this machine's {num_gpus} CUDA devices, but is {device!r}."
        )
    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    return torch.device("cuda", int(index) if index else local_rank % num_gpus)


def ranks_on_machine() -> int:
    """How many ranks `torchrun` started on this machine."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def ranks_on_gpu() -> int:
    """How many ranks may be sharing this one's GPU."""
    num_gpus = max(torch.cuda.device_count(), 1)
    return math.ceil(ranks_on_machine() / num_gpus)
