"""The jobs that the papers do with the filters."""
