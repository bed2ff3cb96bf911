"""The speed and memory of `precompute`."""
