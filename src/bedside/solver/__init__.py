"""From arrays to coefficients: the compiled kernel, its penalties, paths and their tuning."""
