"""The calculator: one page that predicts from the model embedded in it, and works offline."""

from bedside.report.calculator.page import render_calculator

__all__ = ["render_calculator"]
