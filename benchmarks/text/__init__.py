"""The accuracy and speed of `TextClassifier`."""
