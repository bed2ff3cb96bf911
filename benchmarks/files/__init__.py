"""Reading files, and the `train` command."""
