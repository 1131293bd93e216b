"""What can be said about a regression once it is fitted to all the rows."""

from bedside.models.analysis.regression import Analysis, analyse

__all__ = ["Analysis", "analyse"]
