"""The accuracy and speed of `cluster`."""
