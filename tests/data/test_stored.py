"""Dates, durations and damage in the files of Stata, SAS, SPSS and R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from bedside.core.errors import InputError
from bedside.data.checks import require_usable
from bedside.data.files.formats import read_file
from bedside.data.reading import read_table

CASES = Path(__file__).with_name("cases")
TRIAL = pd.read_csv(CASES / "trial.csv.gz")
WRITERS = {"dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav}
DAY, NOON, STAY = pd.Timestamp("2020-01-01"), pd.Timestamp("2020-01-01 12:00"), pd.Timedelta(hours=26)
DAYS = 21915  # from 1960 to 2020
SPSS_DAY = 13_797_216_000


def stored(path, sheet=None):
    return read_file(path, sheet, None)


@pytest.mark.parametrize(
    ("suffix", "formats", "number", "expected"),
    [
        ("dta", "%td %tdDD/NN/CCYY %-tdMon_dd,_CCYY %d %dD_m_Y", DAYS, DAY),
        ("dta", "%tc %tC %tcCCYY-NN-DD_HH:MM %tcHH:MM", (DAYS + 0.5) * 864e5, NOON),
        ("dta", "%tw", 60 * 52 + 1, pd.Timestamp("2020-01-08")),
        ("dta", "%tm %tmMon_CCYY", 720, DAY),
        ("dta", "%tq", 240, DAY),
        ("dta", "%th", 120, DAY),
        ("dta", "%ty", 2020, DAY),
        ("dta", "%tcHH:MM:SS %tchh:MM_am", 26 * 36e5, STAY),
        ("dta", "%9.0g %tg", 5, 5),
        ("xpt", "DATE9. DATE11. DDMMYYP10. MMDDYY8. E8601DA10. MONYY7. WORDDATE18. YEAR4.", DAYS, DAY),
        ("xpt", "DATETIME22.3 E8601DT19. DTDATE9. DATEAMPM.", (DAYS + 0.5) * 86400, NOON),
        ("xpt", "TIME8. HHMM5. MMSS. E8601TM8.", 26 * 3600, STAY),
        ("xpt", "BEST12. DOLLAR8.2", 5, 5),
        ("sav", "DATE11 ADATE10 EDATE8 SDATE10 JDATE7 MOYR8 QYR8 WKYR10", SPSS_DAY, DAY),
        ("sav", "DATETIME20 YMDHMS19", SPSS_DAY + 43200, NOON),
        ("sav", "TIME8 DTIME11 MTIME5", 26 * 3600, STAY),
        ("sav", "F8.2 WKDAY3 MONTH3", 5, 5),
    ],
)
def test_a_display_format_marks_a_date_or_a_duration(tmp_path, suffix, formats, number, expected):
    shown = {f"x{place}": each for place, each in enumerate(formats.split())}
    table = pd.DataFrame({name: [number, np.nan] for name in shown}).assign(y=1.0)
    WRITERS[suffix](table, tmp_path / f"t.{suffix}", variable_format=shown)
    found = stored(tmp_path / f"t.{suffix}")[list(shown)]
    assert found.iloc[0].tolist() == [expected] * len(shown)
    assert found.iloc[1].isna().all()


def test_a_date_in_statas_default_type():
    table = read_table(CASES / "stata_float_date.dta")
    assert table["visit"].max() == pd.Timestamp("2021-08-07")
    assert table["age"].tolist() == TRIAL["age"].tolist()


def test_an_impossible_date_spoils_only_its_column():
    table = read_table(CASES / "spss_year_typo.sav")
    assert table["crp"].tolist() == TRIAL["crp"].tolist()
    assert table["visit"].notna().all()
    assert "impossible date 19962-" in table.attrs["notes"][0]
    with pytest.raises(InputError, match="visit"):
        require_usable(table["visit"])


def test_a_date_labelled_as_unknown_is_missing(tmp_path):
    options = {"variable_format": {"seen": "%td"}, "variable_value_labels": {"seen": {-99: "unknown"}}}
    pyreadstat.write_dta(pd.DataFrame({"seen": [DAYS, -99]}), tmp_path / "t.dta", **options)
    assert read_table(tmp_path / "t.dta")["seen"].tolist() == [DAY, pd.NaT]


@pytest.mark.parametrize(("version", "lost"), [(5, 1), (5, 80), (5, 1000), (8, 1000), (8, 1920)])
def test_a_transport_file_that_is_cut_short_is_refused(tmp_path, version, lost):
    path = tmp_path / "t.xpt"
    # Version 8 counts its rows, so it shows even a cut between rows of 24 bytes.
    pyreadstat.write_xport(TRIAL[["age", "crp", "died"]].astype(float), path, file_format_version=version)
    assert len(read_table(path)) == 150
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match="cut short"):
        read_table(path)


def test_a_transport_file_of_two_tables_is_refused(tmp_path):
    path = tmp_path / "t.xpt"
    pyreadstat.write_xport(TRIAL[["crp"]], path, file_format_version=5)
    path.write_bytes(path.read_bytes() + path.read_bytes()[240:])
    with pytest.raises(InputError, match="holds 2 tables"):
        read_table(path)


@pytest.mark.parametrize("suffix", ["dta", "sav"])
@pytest.mark.parametrize("lost", [30, 60, 1000])
def test_other_files_that_are_cut_short_are_refused(tmp_path, suffix, lost):
    path = tmp_path / f"t.{suffix}"
    WRITERS[suffix](TRIAL, path, variable_value_labels={"died": {0: "alive", 1: "dead"}})
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match=r"cut short|could not be read"):
        read_table(path)


def test_a_workspace_with_one_data_frame():
    pd.testing.assert_frame_equal(read_table(CASES / "trial.RData"), read_table(TRIAL))


def test_a_workspace_with_several_needs_a_choice():
    with pytest.raises(InputError, match=r"several data frames: 'visits', 'sites'.*sheet="):
        read_table(CASES / "workspace.rda")
    with pytest.raises(InputError, match="Did you mean 'sites'"):
        stored(CASES / "workspace.rda", "site")
    assert stored(CASES / "workspace.rda", "sites")["beds"].tolist() == [10, 20]


def test_labels_on_text_and_lengths_of_time_from_r():
    table = stored(CASES / "workspace.rda", "visits")
    assert table.iloc[0].tolist() == [
        *("Male", "Active", 1, pd.Timedelta(hours=1.5), pd.Timestamp("2020-01-31"), "042")
    ]
    assert table.columns[table.iloc[1].isna()].tolist() == ["arm", "seen"]
    assert table.columns[table.iloc[2].isna()].tolist() == ["sex", "wait", "theatre"]
    unit, left_out = table.attrs["notes"]
    assert unit == "'wait' is a length of time in weeks."
    assert "'drugs'" in left_out
