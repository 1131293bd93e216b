"""What every package may use: errors, wording, settings, resampling, compiling and parallel work."""
