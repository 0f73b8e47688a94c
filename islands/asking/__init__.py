"""The workings of `islands.Optimizer`."""
