"""Statistics of discrete variables: counts, scores, searches for a structure, and one sampler."""
