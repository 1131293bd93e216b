"""The calculator: one page that predicts from the model embedded in it, and works offline."""
