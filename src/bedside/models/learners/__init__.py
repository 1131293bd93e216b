"""Models to set beside penalized regression."""
