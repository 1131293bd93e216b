import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st

from bedside.core.errors import InputError
from bedside.data.checks import require_usable
from bedside.data.levels import has_stored_order, match_levels
from bedside.data.origin import level_codes
from bedside.data.reading import read_table
from bedside.design.build_cohort import build_cohort
from bedside.models.recipe import Regression


def write_rds(table, path):
    rdata.write_rds(path, table.astype({"word": pd.StringDtype("python")}))


WRITERS = {
    "comma.csv": lambda table, path: table.to_csv(path, index=False),
    "semicolon.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=",", na_rep="NA"),
    "table.tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "table.xlsx": lambda table, path: table.to_excel(path, index=False),
    "table.sav": pyreadstat.write_sav,
    "table.dta": pyreadstat.write_dta,
    "table.xpt": pyreadstat.write_xport,
    "table.rds": write_rds,
    "pandas.parquet": lambda table, path: table.to_parquet(path),
    "polars.parquet": lambda table, path: as_polars(table).write_parquet(path),
}


def as_polars(table):
    return pl.from_pandas(table).with_columns(pl.col("word").cast(pl.Categorical))


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 12))

    def cells(values):
        return draw(st.lists(values, min_size=rows, max_size=rows))

    words = ["None", "Yes", "yes ", "no", "a, b", "c;d", 'say "x"', "Zürich", "<script>", "01x", None]
    return pd.DataFrame(
        {
            "whole": cells(st.integers(-(10**6), 10**6)),
            "word": pd.array(cells(st.sampled_from(words)), dtype="str"),
            "lab": cells(st.integers(-(10**7), 10**7).map(lambda value: value / 100) | st.just(np.nan)),
        }
    )


@given(tables())
def test_any_table_survives_every_format(table):
    before = table.copy()
    expected = read_table(table)
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(read_table(expected), expected)
    pd.testing.assert_frame_equal(read_table(as_polars(table)), expected)
    with TemporaryDirectory() as folder:
        for name, write in WRITERS.items():
            write(table, Path(folder, name))
            found = read_table(Path(folder, name))
            pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-14, atol=0, obj=name)


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(40, 90), st.integers(0, 4))
def test_every_format_gives_the_same_model(seed, rows, decimals):
    def model_of(source):
        cohort = build_cohort(source, "whole ~ word + rcs(lab, 3)", family="poisson")
        return Regression("model", "poisson", "ridge", folds=3).fit(cohort, 0).model.to_json()

    rng = np.random.default_rng(seed)
    lab = rng.normal(5, 20, rows).round(decimals)
    table = pd.DataFrame(
        {
            "whole": rng.poisson(np.exp(lab / 40)),
            "word": pd.array(rng.choice(["None", "minor", "Minor ", "Major", None], rows), dtype="str"),
            "lab": np.where(rng.random(rows) < 0.3, np.nan, lab),
        }
    )
    expected = model_of(table)
    with TemporaryDirectory() as folder:
        for name, write in WRITERS.items():
            write(table, Path(folder, name))
            assert model_of(Path(folder, name)) == expected, name


@given(st.text(',;\t"\n\r 10.ae-é', max_size=40))
def test_any_text_is_read_or_refused_for_a_stated_cause(text):
    with TemporaryDirectory() as folder:
        Path(folder, "t.csv").write_bytes(text.encode())
        try:
            assert len(read_table(Path(folder, "t.csv"))) > 0
        except InputError as error:
            assert "could not be read" not in str(error)


@pytest.mark.parametrize("name", ["comma.csv", "table.xlsx", "pandas.parquet"])
def test_truth_values_and_dates_have_one_form(tmp_path, name):
    table = pd.DataFrame({"ok": [True, False], "day": [datetime.date(2024, 1, 31), None]})
    WRITERS[name](table, tmp_path / name)
    found = read_table(tmp_path / name)
    assert found["ok"].tolist() == ["true", "false"]
    assert found["day"].tolist() == [pd.Timestamp("2024-01-31"), pd.NaT]


def test_spss_labels_and_missing_codes(tmp_path):
    table = pd.DataFrame(
        {
            "grade": [3, 1, 2, 99, 1],
            "age": [61, 99, 47, 50, 52],
            "weight": [61, 999, 47, 50, 52],
            "pain": [0, 2, 5, 8, 10],
            "dose": [1, 2, 3, 4, 777],
        }
    )
    labels = {
        "grade": {1: "low", 2: "medium", 3: "high", 99: "refused"},
        "age": {99: "refused"},
        "weight": {999: "Not measured"},
        "pain": {0: "none", 10: "worst"},
        "dose": {777: "as needed"},
    }
    path = tmp_path / "t.sav"
    missing = {"grade": [99], "age": [99]}
    pyreadstat.write_sav(
        table,
        path,
        column_labels={"age": "Age at entry"},
        variable_value_labels=labels,
        missing_ranges=missing,
    )
    found = read_table(path)
    assert found["grade"].cat.codes.tolist() == [2, 0, 1, -1, 0]
    assert level_codes(found["grade"]) == {1: "low", 2: "medium", 3: "high"}
    assert match_levels(found["grade"], ["1", "3"]).tolist() == [1, 0, -2, -1, 0]
    assert has_stored_order(found["grade"])
    for name in "age", "weight":
        np.testing.assert_array_equal(found[name], [61, np.nan, 47, 50, 52])
    assert found["pain"].tolist() == [0, 2, 5, 8, 10]
    assert found.attrs["labels"] == {"age": "Age at entry"}
    with pytest.raises(InputError, match="row 5 has 'as needed'"):
        require_usable(found["dose"])


def test_stata_labels_and_missing_codes(tmp_path):
    table = pd.DataFrame({"sex": [2, 1, "a"], "age": [61.5, "a", 47.0]})
    pyreadstat.write_dta(
        table,
        tmp_path / "t.dta",
        variable_value_labels={"sex": {1: "male", 2: "female", "a": "refused"}, "age": {"a": "refused"}},
        missing_user_values={"sex": ["a"], "age": ["a"]},
    )
    found = read_table(tmp_path / "t.dta")
    assert found["sex"].cat.categories.tolist() == ["male", "female"]
    assert found["sex"].cat.codes.tolist() == [1, 0, -1]
    np.testing.assert_array_equal(found["age"], [61.5, np.nan, 47])


def test_a_tibble_that_r_wrote():
    """From R 4.5: factors, dates, a difftime, labels as haven and Hmisc keep them, and matrices."""
    found = read_table(Path(__file__).with_name("tibble.rds"))
    day, moment = pd.Timestamp("2020-01-01"), pd.Timestamp("2020-01-01 10:00")
    assert found.iloc[0].tolist() == [1, 1.5, "b", "a", "é", "true", day, moment, 31, "m", 1, -1, 1, 1, 1]
    assert found.columns[found.iloc[1].isna()].tolist() == ["i", "x", "f", "s", "l", "d", "p", "t"]
    assert found["h"].cat.codes.tolist() == [0, 1, -1]
    assert found["f"].cat.categories.tolist() == ["b", "a"]
    assert has_stored_order(found["o"])
    assert found.attrs["labels"] == {"x": "Ex", "f": "Eff", "hm": "Hm"}


def test_a_cleaned_frame_and_its_source_can_be_edited_apart():
    def make():
        return pd.DataFrame(
            {"x": [1.5, 2], "y": pd.array([1.5, 2]), "c": pd.Categorical(["a", "b"]), "t": ["a", "b"]}
        )

    source = make()
    cleaned = read_table(source)
    cleaned.iloc[0] = cleaned.iloc[1]
    pd.testing.assert_frame_equal(source, make())
    assert cleaned.iloc[0].tolist() == [2, 2, "b", "b"]


def test_polars_keeps_the_order_of_an_enum():
    grade = read_table(pl.DataFrame({"grade": pl.Series(["high", "low"], dtype=pl.Enum(["low", "high"]))}))[
        "grade"
    ]
    assert grade.cat.categories.tolist() == ["low", "high"]


def test_a_workbook_with_notes_a_title_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "Notes", "Ask before sharing"
    sheet = book.create_sheet("2023")
    for row in [
        ["Study"],
        [],
        [None, "site", "lab", "dose"],
        [None, "A", 1.234, 5],
        [None, None, "2.5", "<5"],
    ]:
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    path = tmp_path / "t.xlsx"
    book.save(path)
    found = read_table(path, decimal=",")
    assert found[["site", "lab"]].to_numpy().tolist() == [["A", 1.234], ["A", 2.5]]

    book.copy_worksheet(sheet).title = "2024"
    book.save(path)
    with pytest.raises(InputError, match=r"'2023', '2024'.*sheet="):
        read_table(path)
    with pytest.raises(InputError, match="no sheet '2025'"):
        read_table(path, sheet="2025")
    pd.testing.assert_frame_equal(read_table(path, sheet="2024"), found)


@pytest.mark.parametrize("suffix", [".xlsx", ".sav", ".dta", ".sas7bdat", ".rds", ".parquet"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    path.write_text("age,sex\n61,F\n")
    with pytest.raises(InputError, match="could not be read"):
        read_table(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": "a"}, "sheet= applies only"),
        ({"encoding": "cp1252"}, "encoding= does not apply"),
        ({"decimal": ","}, "decimal= does not apply"),
        ({"decimal": ";"}, "decimal= must be"),
        ({"as_text": ["ag"]}, "Did you mean 'age'"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        read_table(pd.DataFrame({"age": [61]}), **options)


def test_a_source_that_is_no_table_is_refused(tmp_path):
    (tmp_path / "patients.csv").write_text("age\n61\n")
    sources = {
        "Did you mean 'patients.csv'": tmp_path / "patient.csv",
        "is a folder": tmp_path,
        "fetches nothing": (tmp_path / "patients.csv").as_uri(),
        "not a list": [[1, 2]],
    }
    for message, source in sources.items():
        with pytest.raises(InputError, match=message):
            read_table(source)


@pytest.mark.parametrize("name", ["two_rows.ods", "two_rows.xls"])
def test_other_workbook_formats(name):
    assert read_table(Path(__file__).with_name(name)).to_dict("list") == {
        "age": [61.5, 47],
        "sex": ["F", "M"],
    }
