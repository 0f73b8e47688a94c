"""Several objectives: fronts, and the searches that spread along them."""
