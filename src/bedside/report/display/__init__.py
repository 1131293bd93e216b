"""Results as a reader sees them: names, rounded numbers, ratios and points. Nothing here draws."""
