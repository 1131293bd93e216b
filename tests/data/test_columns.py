import numpy as np
import pandas as pd
import pytest

from bedside.core.errors import InputError
from bedside.data.checks import as_numbers, require_usable, unusable_reason
from bedside.data.levels import has_stored_order, match_levels
from bedside.data.reading import read_table


def column(cells, name="x"):
    return read_table(pd.DataFrame({name: cells}))[name]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["None", "Minor", "major", "NA"], ["major", "Minor", "None"]),
        (["yes", "YES ", "Yes", "no", "Yes."], ["no", "Yes"]),
        (["yes", "yes", "Yes"], ["yes"]),
        (["Zu\u0308rich", "Zürich", "St  Gallen", "St Gallen"], ["St Gallen", "Zürich"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["II", "Ii", "ii"], ["II", "Ii", "ii"]),
        (["I", "II", "II", "ii", "Ii", "iii"], ["I", "II", "iii"]),
        (["II", "II", "ii.", "IIIb"], ["II", "IIIb"]),
        (["TRUE", "False"], ["false", "true"]),
        ([True, None, False], ["false", "true"]),
    ],
)
def test_levels_are_merged_and_sorted_whatever_the_row_order(cells, levels):
    assert column(cells).cat.categories.tolist() == levels
    assert column(cells[::-1]).cat.categories.tolist() == levels


@pytest.mark.parametrize(
    ("cells", "example"),
    [
        (["1.5", "7", "<5", "9"], "index 2 has '<5'"),
        ([1.5, "12 mg", 3, 4], "index 1 has '12 mg'"),
        (["0", "1"] * 20 + ["x"], "index 40 has 'x'"),
        (["<0.01"] * 50 + ["0.2", "0.4", "1.1"], "index 0 has '<0.01'"),
        ([f"{value}.5" for value in range(100)] + ["high"], "index 100 has 'high'"),
        ([f"{value} kg" for value in range(50, 90)], "index 0 has '50 kg'"),
        (["1,5", "2.5"], "mixes decimal marks"),
        (["135.0", "1,5"], "mixes decimal marks.*'1,5'.*'135.0'"),
        ([1.0, np.inf], "infinite.*index 1"),
    ],
)
def test_faulty_numbers_are_refused_and_never_left_out_or_made_a_category(cells, example):
    assert unusable_reason(column(cells)) is None
    for use in as_numbers, require_usable:
        with pytest.raises(InputError, match=f"'x'.*{example}"):
            use(column(cells))


def test_mixed_codes_are_a_category_on_request():
    stage = column(["1", "2", "3", "4a"] * 5)
    with pytest.raises(InputError, match=r"factor\(x\)"):
        require_usable(stage)
    require_usable(stage, as_category=True)


@pytest.mark.parametrize(
    "cells",
    [
        ["5 mg", "10 mg", "20 mg"] * 9,
        ["1:40", "1:20", "1:10"] * 9,
        ["Decile 10", "Marker 12"] * 9,
        ["0-10", "11-20"] * 9,
        [f"site {number}" for number in range(10)] * 2,
        pd.Categorical([1, 2, 3] * 9),
    ],
)
def test_sound_categories_pass(cells):
    assert column(cells).dtype == "category"
    require_usable(column(cells))


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        *[
            ("x", [date] * 3, "dates")
            for date in [
                "2024-01-31",
                "31/01/2024",
                "1/31/24 10:30",
                "31.01.2024",
                "31JAN2024",
                "October 3, 2024",
            ]
        ],
        ("x", pd.date_range("2024-01-01", periods=3, tz="Europe/Paris"), "dates"),
        ("visit_date", [45000, 45010], "dates"),
        ("x", [f"P{number}" for number in range(30)], "nearly unique"),
        ("x", [f"P{number}" for number in range(30)] * 2, "nearly unique"),
        ("x", [str(10**19 + number) for number in range(30)], "nearly unique"),
        ("patient_id", range(30), "record numbers"),
    ],
)
def test_dates_and_identifiers_are_no_predictors(name, cells, reason):
    assert reason in unusable_reason(column(cells, name))
    with pytest.raises(InputError, match=f"'{name}'.*{reason}.*index 0"):
        require_usable(column(cells, name), as_category=True)


def test_distinct_whole_numbers_under_another_name_are_a_predictor():
    assert unusable_reason(column(range(30), "lipid")) is None


@pytest.mark.parametrize(
    ("cells", "stored"),
    [
        (["mild", "severe"], False),
        (pd.Categorical(["mild", "Severe"]), False),
        (pd.Categorical(["mild", "severe"], ordered=True), True),
        (pd.Categorical(["low", "high"], ["low", "high"]), True),
        (pd.Categorical([1, 2, 10]), True),
    ],
)
def test_only_a_chosen_order_counts_as_stored(cells, stored):
    assert has_stored_order(column(cells)) is stored
    assert has_stored_order(column(column(cells))) is stored


@pytest.mark.parametrize(
    ("cell", "levels", "place"),
    [
        ("01", ["A3", "01"], 1),
        ("1.0", ["0", "1"], 1),
        ("1", ["1.0", "x"], 0),
        ("01", ["1", "01"], 1),
        ("042", ["0042", "4280"], -2),
        (42, ["042", "4280"], 0),
        (42, ["042", "0042"], -2),
        (" MALE", ["Female", "Male"], 1),
        (1, ["false", "true"], 1),
        ("TRUE", ["0", "1"], 1),
        ("other", ["a"], -2),
        ("NA", ["a"], -1),
        (None, ["a"], -1),
    ],
)
def test_one_row_alone_matches_its_level(cell, levels, place):
    assert match_levels(column([cell]), levels).tolist() == [place]


def test_single_precision_keeps_its_decimal_value():
    assert column(np.float32([24.9, np.nan]))[0] == 24.9


def test_truth_values_count_as_one_and_zero():
    np.testing.assert_array_equal(as_numbers(column([True, None, False])), [1, np.nan, 0])


@pytest.mark.parametrize(
    ("cells", "levels", "places"),
    [
        (["ii"], ["I", "II", "III"], [1]),
        (["i", "ii", "iii"], ["II"], [-2, 0, -2]),
        (["ii", "II"], ["II", "Ii"], [-2, 0]),
        (["II"], ["I", "II", "ii"], [1]),
    ],
)
def test_stage_two_matches_in_either_case_and_a_genotype_does_not(cells, levels, places):
    assert match_levels(column(cells), levels).tolist() == places
