"""What this processor can do at best, to put a floor under a layer's time."""

from typing import NamedTuple

import torch

from benchmarks.harness import copy_bandwidth, hop_bytes, time_together
from sgc_dgl.kernels.cpu import dense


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

    def floor(self, measure, nodes, entries, in_feats, out_feats, k):
        """The milliseconds of a float32 measure that moves every byte at the speed of the cache, on all threads.

        The product does its arithmetic or reads X and writes Y, whichever takes longer. A step has two products, and
        takes the cheaper of hops both ways at the output's width and one way at the input's.
        """
        arithmetic = 2 * nodes * in_feats * out_feats / self.arithmetic
        product = max(arithmetic, 4 * nodes * (in_feats + out_feats) / self.cache)
        at_input, at_output = (k * hop_bytes(nodes, entries, width) / self.cache for width in (in_feats, out_feats))
        nanoseconds = {
            "forward": product + min(at_input, at_output),
            "step": 2 * product + min(at_input, 2 * at_output),
            "precompute": at_input,
        }
        return nanoseconds[measure] / 1e6

    def __str__(self):
        rates = f"memory {self.memory:.0f} GB/s, cache {self.cache:.0f} GB/s, {self.arithmetic:.0f} GFLOP/s"
        return f"torch {torch.__version__}, {torch.get_num_threads()} threads, {rates}"
