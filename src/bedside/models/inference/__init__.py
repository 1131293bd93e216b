"""Standard errors, tests and checks for a fitted model. Arrays in, arrays out."""
