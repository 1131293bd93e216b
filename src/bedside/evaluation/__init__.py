"""How good predictions are: metrics, and the resampling that makes them honest."""
