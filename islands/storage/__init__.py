"""The run folder: what users own in open formats, and the inner state beside it."""
