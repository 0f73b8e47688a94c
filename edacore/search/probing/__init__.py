"""Learning structure by asking: designed evaluations in place of statistics."""
