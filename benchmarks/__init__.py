"""The documented figures. Run one from the project's root, as `python -m benchmarks.layers.reference`."""
