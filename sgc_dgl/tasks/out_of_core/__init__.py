"""Exact propagation in a stated memory budget, resumable, on one machine or several."""

from sgc_dgl.tasks.out_of_core.job import precompute

__all__ = ["precompute"]
