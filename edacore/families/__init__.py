"""The catalogue's entries, a file for each family of models."""
