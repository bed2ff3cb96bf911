"""The speed and memory of the layers."""
