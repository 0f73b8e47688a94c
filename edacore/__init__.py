"""The mathematics of eda-islands: spaces, models and searches. It knows nothing of Ray or of islands."""
