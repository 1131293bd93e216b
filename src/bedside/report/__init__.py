"""A study's summary and its report."""

from bedside.report.results import Results
from bedside.report.summary import Summary, summarize

__all__ = ["Summary", "render_report", "summarize"]


def render_report(results: Results) -> dict[str, bytes]:
    """report.html, and each of its figures as SVG and PNG, by their paths in a results folder."""
    from bedside.report.page import render  # only a report needs Matplotlib

    return render(results)
