"""The compiled core: one solver for every family and penalty."""
