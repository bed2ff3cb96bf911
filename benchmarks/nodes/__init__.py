"""The accuracy and speed of the node estimators."""
