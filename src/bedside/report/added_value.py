"""What further terms add to a formula: in words, and as a section."""

import numpy as np

from bedside.core.findings import LEVEL
from bedside.core.numbers import p_equals, with_range
from bedside.core.phrases import capital, only_if
from bedside.evaluation.recommendation import proper_score
from bedside.evaluation.validation.horizons import at_horizon
from bedside.report.estimates import headline
from bedside.report.results import Results

# Where there are two tests, what each is in.
PARTS = {
    "event": "the event's hazard",
    "competing": "the competing events' hazard",
    "outcome": "the average over the cuts",
    "departures": "the differences between cuts",
}


def added_value_sentences(results: Results) -> list[str]:
    """A sentence that answers the question, and a paragraph of figures. Empty if no terms were added."""
    if (tests := results.tables.get("added_value")) is None:
        return []
    terms = results.settings.values()["add"]
    tested = [
        f"{capital(row.test)}{only_if(len(tests) > 1, f' in {PARTS.get(row.part)}')}: {p_equals(row.p)}."
        if np.isfinite(row.p)
        else row.note
        for row in tests.itertuples()
    ]
    tested += filter(None, tests["note"])
    is_related = bool((tests["p"] * len(tests) < LEVEL).any())
    gaps, gain = _held_out(results)
    if gain is not None and gain > 0:
        lead = f"Adding {terms} improves the predictions for held-out patients."
    elif is_related and not gaps:
        lead = f"Adding {terms} brings information, but the gain was not validated."
    elif is_related:
        lead = f"Adding {terms} brings information, but was not shown to improve held-out predictions."
    else:
        lead = f"Adding {terms} was not shown to improve the predictions."
    return [lead, " ".join([*gaps, *dict.fromkeys(tested)])]


def _held_out(results: Results) -> tuple[list[str], float | None]:
    """Sentences on the differences; and the least gain in the proper score that its interval allows."""
    if (table := results.tables.get("comparisons")) is None:
        return [], None
    rows, score = at_horizon(table, results.horizon).set_index("metric"), proper_score(results.outcome.kind)
    changes = {
        each: rows.loc[each.name, ["difference", "lower", "upper"]] for each in (headline(results), score)
    }
    sentences = [
        f"The {each.in_sentence} changes by {with_range(gap, lower, upper, 3, '95% interval')}"
        f"{only_if(each.better == 'lower', '; lower is better')}."
        for each, (gap, lower, upper) in changes.items()
        if np.isfinite(gap)
    ]
    return sentences, changes[score]["lower"] if score.better == "higher" else -changes[score]["upper"]
