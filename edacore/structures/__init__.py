"""Structure searches: which variables a model joins."""
