"""The generational search that every learner runs in, and its sizing."""
