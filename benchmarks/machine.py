"""What this processor can do at best, to put a floor under a layer's time."""

import math
from typing import NamedTuple

import torch
from harness import copy_bandwidth, time_together

from sgc_dgl.kernels.cpu import dense

CACHE_LINE = 64


class Machine(NamedTuple):
    memory: float  # GB/s of a large copy, read plus written
    cache: float  # GB/s of reading the same 8 MB again and again
    arithmetic: float  # GFLOP/s of the faster of torch's dense product and ours

    @classmethod
    def measure(cls):
        cached, tall, square = torch.rand(2**21), torch.rand(4096, 128), torch.rand(128, 128)
        ms = time_together(
            {"read": cached.sum, "torch": lambda: tall @ square, "ours": lambda: dense.product(tall, square)}
        )
        operations = 2 * tall.numel() * len(square)
        return cls(copy_bandwidth(), cached.nbytes / ms["read"] / 1e6, operations / min(ms["torch"], ms["ours"]) / 1e6)

    def floor(self, nodes, entries, in_feats, out_feats, k):
        """The milliseconds of a float32 forward pass whose every byte came from the cache, in order, on all threads.

        The product does its arithmetic or reads X and writes Y, whichever takes longer. Each hop then reads an index
        and a row of the narrower side for each entry, and writes each row once.
        """
        arithmetic = 2 * nodes * in_feats * out_feats / self.arithmetic
        streaming = 4 * nodes * (in_feats + out_feats) / self.cache
        row_bytes = 4 * min(in_feats, out_feats)
        gathered = 4 + CACHE_LINE * math.ceil(row_bytes / CACHE_LINE) if row_bytes > CACHE_LINE else 4 + row_bytes
        hops = k * (entries * gathered + nodes * row_bytes) / self.cache
        return (max(arithmetic, streaming) + hops) / 1e6

    def __str__(self):
        rates = f"memory {self.memory:.0f} GB/s, cache {self.cache:.0f} GB/s, {self.arithmetic:.0f} GFLOP/s"
        return f"torch {torch.__version__}, {torch.get_num_threads()} threads, {rates}"
