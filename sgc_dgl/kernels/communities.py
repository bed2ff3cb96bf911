"""Naming each node's community, so that a kernel can run its rows together and they meet in the cache."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from sgc_dgl.kernels.matrix import Matrix, Pattern

NAME_BITS, NAMING_HOPS = 12, 8


def community_names(pattern: Pattern, polynomial: Callable[..., Tensor]) -> Tensor:
    """A few hops make random features alike within a community. Their signs then serve as its name.

    `polynomial` is the back end's. It gets a pattern of single use, so that it does not come back here.
    """
    device, degrees = pattern.device, pattern.indptr.diff().clamp(min=1).float()
    averaging = Matrix(replace(pattern, single_use=True), None, 1 / degrees, torch.ones_like(degrees))
    generator = torch.Generator(device).manual_seed(0)
    noise = torch.randn(pattern.size, NAME_BITS, generator=generator, dtype=torch.float32, device=device)
    smooth = polynomial(averaging, noise, (0.0,) * NAMING_HOPS + (1.0,), None)
    return ((smooth > smooth.mean(0)) << torch.arange(NAME_BITS, device=device)).sum(1)
