"""From `Results` to what a reader sees.

`summary` answers the first questions. Each writer in `sections` yields `blocks`, and `page` draws their
`figures` and fills the template. All take their words from `names`, `wording` and `findings`, and their
numbers from `estimates` and `effects`.
"""

from bedside.report.results import Results
from bedside.report.summary import Summary, summarize

__all__ = ["Summary", "render_report", "summarize"]


def render_report(results: Results) -> dict[str, bytes]:
    """report.html, and each of its figures as SVG and PNG, by their paths in a results folder."""
    from bedside.report.page import render  # only a report needs Matplotlib

    return render(results)
