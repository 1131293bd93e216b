"""A regression's effects as ratios, curves and a nomogram's points. Nothing here draws."""
