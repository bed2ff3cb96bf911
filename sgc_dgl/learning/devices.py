"""Where the tasks compute, and in which precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def choose_device(device: str | torch.device | None, feat: object = None) -> torch.device:
    """The device that was asked for. None is that of `feat`, and `"auto"` is a CUDA card if there is one."""
    if device is None:
        return feat.device if isinstance(feat, torch.Tensor) else torch.device("cpu")
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError):
        chosen = None
    if chosen is None or chosen.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'cpu', 'cuda', 'cuda:N' or 'auto', but is {device!r}.")
    n_cards = torch.cuda.device_count()
    if chosen.type == "cuda" and (chosen.index or 0) >= n_cards:
        raise ValueError(f"device is {str(chosen)!r}, but torch finds {n_cards} CUDA cards here. Use 'cpu' or 'auto'.")
    return chosen


@contextmanager
def plain_float32(device: torch.device) -> Iterator[None]:
    """Work without gradients and without autocast, whatever mode the caller is in."""
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield
