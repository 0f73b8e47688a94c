"""Statistics of real variables: margins, correlations, vines, and local models."""
