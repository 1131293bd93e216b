import io

import numpy as np
import pandas as pd
import pytest

from bedside.core.errors import InputError
from bedside.design.build_cohort import build_cohort


def cohort_of(left="y", right="x", family=None, weights=None, **columns):
    rows = len(next(iter(columns.values())))
    table = pd.DataFrame({"x": np.arange(rows) + 1.0, "t": np.arange(rows) * 1.0} | columns)
    return build_cohort(table, f"{left} ~ {right}", family=family, weights=weights)


def in_table_order(cohort, values):
    return values[np.argsort(cohort.rows)].tolist()


@pytest.mark.parametrize(
    ("values", "event"),
    [
        ([1, 0, 0], "1"),
        ([True, False, False], "true"),
        (["TRUE", "FALSE", "false"], "true"),
        (["Yes", "No", "no "], "Yes"),
        (["Y", "N", "N"], "Y"),
        (pd.Categorical(["Yes", "No", "No"], ["Yes", "No"]), "Yes"),
    ],
)
def test_a_plain_event_is_recognized_and_named(values, event):
    cohort = cohort_of(y=values)
    assert cohort.family == "binomial"
    assert in_table_order(cohort, cohort.outcome.values) == [1, 0, 0]
    assert cohort.response.event == f"y is {event}"


@pytest.mark.parametrize(
    ("left", "values"),
    [
        ("y == 2", [2, 1, None, 1]),
        ("y == 'DEAD'", ["dead", "alive", None, "alive"]),
        ("y != 'alive'", ["dead", "alive", None, "alive"]),
        ("y >= 3", [3, 2, None, 1]),
        ("y < 2", [1, 2, None, 3]),
        ("y == TRUE", [True, False, None, False]),
        ("y > 'mid'", pd.Categorical(["high", "mid", None, "low"], ["low", "mid", "high"])),
    ],
)
def test_a_comparison_names_the_event_and_a_gap_stays_a_gap(left, values):
    cohort = cohort_of(left, y=values)
    assert in_table_order(cohort, cohort.outcome.values) == [1, 0, 0]
    assert cohort.census.left_out == {"no outcome": 1}


@pytest.mark.parametrize(
    ("left", "family", "values", "message"),
    [
        ("y", None, [1, 2, 1], "y == 2"),
        ("y", None, ["alive", "dead", "dead"], 'y == "dead"'),
        ("y", "binomial", [0, 1, 2], "y == 2"),
        ("Surv(t, y)", None, [1, 2, 1], r"Surv\(t, y == 2\)"),
        ("Surv(t, y)", None, [0, 1, 2], "y == 2"),
        ("y", "ordinal", ["mild", "severe", "moderate"], r"ordered\(y, "),
        ("ordered(y)", None, pd.Categorical(["high", "low", "mid"]), r"ordered\(y, "),
        ("y", None, ["mild", "severe", "moderate"], r"ordered\(y, "),
        ("y >= 'mild'", None, ["mild", "severe", "moderate"], "no stored order"),
        ("ordered(y, a, b)", None, ["a", "b", "c"], "index 2 has 'c'"),
        ("y == 'Yse'", None, ["Yes", "No", "No"], "Did you mean 'Yes'"),
        ("y >= 3", None, ["1", "4", "<2"], "'<2'"),
        ("y", None, [0.5, 1.5, 7], 'family="gaussian"'),
        ("y", None, [0, 3, 7], 'family="negbin"'),
        ("Surv(y, t > 0)", None, [1, -2, 3], "negative follow-up time: the row with index 1 has '-2'"),
        ("y", "poisson", [1, -2, 3], "negative count"),
        ("y - 2", "negbin", [1, 2, 3], "negative count after subtracting 2"),
        ("y", "poisson", [1, 2.5, 3], "fractional count"),
        ("y", "gaussian", [1, np.inf, 3], "infinite"),
        ("y", None, [0, 0, 0], "no events"),
        ("y", None, [1, 1, 1], "one class"),
        ("Surv(t, y)", None, [0, 0, 0], "no events"),
        ("y", "poisson", [0, 0, 0], "one class or value"),
        ("y", None, [np.nan] * 3, "is empty"),
        ("y", None, [], "no rows"),
        ("y", "cox", [0, 1, 1], r"Surv\(time, status\)"),
        ("Surv(t, y)", "binomial", [0, 1, 1], "needs the cox family"),
        ("y - 1", "binomial", [1, 2, 2], "does not suit"),
        ("y", "binomal", [0, 1, 1], "Did you mean 'binomial'"),
    ],
)
def test_a_doubtful_outcome_is_refused(left, family, values, message):
    with pytest.raises(InputError, match=message):
        cohort_of(left, family=family, y=values)


def test_several_words_for_no_event_are_listed():
    assert "In y, No and Yse all count as no event." in cohort_of("y == Yes", y=["Yes", "No", "Yse"]).notes


def test_a_message_counts_rows_as_a_spreadsheet_does(tmp_path):
    (tmp_path / "a.csv").write_text("y,x\n0,1\n,5\n1,0\n")
    with pytest.raises(InputError, match=r"log\(x\) does not exist: row 4 has '0'"):
        build_cohort(tmp_path / "a.csv", "y ~ log(x)")


def test_value_labels_can_be_named_by_their_codes(tmp_path):
    table = pd.DataFrame({"y": [1, 2, 3, 1], "x": [1.0, 2, 3, 4]})
    table.to_stata(
        tmp_path / "a.dta", write_index=False, value_labels={"y": {1: "well", 2: "ill", 3: "dead"}}
    )
    for left, expected in {
        "y == 3": [0, 0, 1, 0],
        "y >= 2": [0, 1, 1, 0],
        "ordered(y)": [0, 1, 2, 0],
    }.items():
        cohort = build_cohort(tmp_path / "a.dta", f"{left} ~ x")
        assert in_table_order(cohort, cohort.outcome.values) == expected


@pytest.mark.parametrize(
    ("event", "values", "status", "competing"),
    [
        ("y == 2", [2, 0, 1, 1], [1, 0, 2, 2], ("1",)),
        ("y == 1", [1, 2, 3, 3], [1, 0, 2, 2], ("3",)),
        ("y == dead", ["dead", "censored", "Transplant", "Transplant"], [1, 0, 2, 2], ("Transplant",)),
        ("y == 2", [2, 1, 1, 1], [1, 0, 0, 0], ()),
        ("y > 0", [2, 0, 1, 1], [1, 0, 1, 1], ()),
    ],
)
def test_a_third_status_competes_and_an_event_at_time_zero_stays(event, values, status, competing):
    cohort = cohort_of(f"Surv(t, {event})", y=values)
    assert in_table_order(cohort, cohort.outcome.status) == status
    assert in_table_order(cohort, cohort.outcome.values) == [0, 1, 2, 3]
    assert cohort.response.competing == competing


def test_ordinal_levels_follow_the_formula_and_an_empty_one_is_noted():
    cohort = cohort_of("ordered(y, none, mild, bad, worst)", y=["Worst", "None", "mild"])
    assert cohort.outcome.levels == cohort.response.levels == ("none", "mild", "worst")
    assert in_table_order(cohort, cohort.outcome.values) == [2, 0, 1]
    assert "outcome bad" in cohort.notes[0]


def test_counts_without_zeros_get_a_hint_unless_there_is_an_exposure():
    assert "y - 2 ~" in cohort_of(family="poisson", y=[2, 3, 9]).notes[0]
    assert not cohort_of("y - 2", family="poisson", y=[2, 3, 9]).notes
    assert not cohort_of(right="t + offset(log(x))", family="poisson", y=[2, 3, 9]).notes


def test_weights():
    with pytest.raises(InputError, match="negative weight"):
        cohort_of(weights="w", y=[0, 1, 1], w=[1, -1, 1])
    cohort = cohort_of(weights="w", y=[0, 1, 1, 1], w=[2, 0, None, 0.5])
    assert in_table_order(cohort, cohort.outcome.weights) == [1.6, 0.4]
    assert cohort.census.left_out == {"no weight": 1, "a weight of 0": 1}


def test_a_response_replays_its_levels_on_a_table_that_lacks_some():
    response = cohort_of(family="ordinal", y=[10, 2, 5]).response
    observed = response.observe(pd.read_csv(io.StringIO("y\n10.0\nNA\n5\n")))
    np.testing.assert_array_equal(observed.outcome.values, [2, np.nan, 1])
