"""Which rows of a file are its header and its patients."""

import bz2
import gzip
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bedside.core.errors import InputError
from bedside.data.files.formats import read_file
from bedside.data.origin import row_name
from bedside.data.reading import read_table

CASES = Path(__file__).with_name("cases")
TRIAL = pd.read_csv(CASES / "trial.csv.gz")
CLEAN = TRIAL.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
NUMBERS = TRIAL[["age", "crp", "died"]]


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_table(tmp_path / "t.csv")

    return read_text


def assert_is_trial(table):
    pd.testing.assert_frame_equal(table, read_table(TRIAL))


def with_rows(table, *rows, **options):
    last = pd.DataFrame(list(rows)).reindex(columns=table.columns)
    return table.to_csv(index=False, **options) + last.to_csv(index=False, header=False, **options)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("summary_rows.csv", "Row 152 starts with 'Mean'.*down to row 153"),
        ("no_header.csv", "no header: row 1 .'male, I, Yes, 60'"),
        ("no_header_gaps.csv", "no header"),
        ("units_row.csv", "Row 2 looks like units.*'years'"),
        ("two_headers_labels.csv", "Row 2 looks like units or a second header.*'age'"),
    ],
)
def test_a_row_that_is_no_patient_is_named(name, message):
    with pytest.raises(InputError, match=message):
        read_table(CASES / name)


@pytest.mark.parametrize("statistic", ["sum", "mean", "std", "count", "sem", "var"])
@pytest.mark.parametrize("decimals", [1, 10])
@pytest.mark.parametrize("table", [TRIAL, NUMBERS], ids=["with text", "numbers alone"])
@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_a_summary_needs_no_label(read, statistic, decimals, table, options):
    with pytest.raises(InputError, match=r"Row 152 .* summary"):
        read(with_rows(table, NUMBERS.agg(statistic).round(decimals), **options))


@pytest.mark.parametrize(
    "last",
    [
        "63,,,8,1",
        "62,,,7.05,0.5",
        ",,,,75",
        "62.5,,,8.4,75",
        '"9,381",,,"1,263.5",75',
        "62.5,,,8.4,50%",
        "9381,Gesamt,,1263.5,75",
        "62.5,,Mean,8.4,0.5",
        "9000,,Total,1000,70",
        "150,N,,150,150",
        "62.5 (15.2),Mean (SD),,8.4 (6.9),0.5 (0.5)",
        "Total,male,,,",
        "62,male,Total,600,40\n63,female,Total,663,35",
        "62.54,,,8.42,0.5\n15.16,,,6.87,0.5\n51-77,,,4-10,0-1",
        "9381,,,1263.5,75\n\nSource: ward audit,,,,",
    ],
)
def test_summaries_as_people_write_them(read, last):
    with pytest.raises(InputError, match=r"Row 152 .* summary"):
        read(f"{CLEAN}{last}\n")


def test_totals_under_the_header(read):
    with pytest.raises(InputError, match=r"Row 2 has 'Mean'"):
        read(f"{HEADER}\n62.5,Mean,,8.4,0.5\n{BODY}")


def test_subtotals_among_identifiers(read):
    sites = ["".join(f"{site}{k},{k % 7}\n" for k in range(20)) + "Total,5\n" for site in "AB"]
    with pytest.raises(InputError, match="Row 43 starts with 'Total'"):
        read("id,x\n" + "".join(sites))


def test_a_level_named_like_a_summary_is_kept(read):
    assert len(read("surgery,age\n" + "Total,60\nPartial,71\n" * 20 + "Total,55\n")) == 41


def test_a_summary_with_a_row_number(read):
    table = pd.concat([NUMBERS, NUMBERS.mean().to_frame().T], ignore_index=True)
    with pytest.raises(InputError, match=r"Row 152 .* means"):
        read(table.to_csv())


def test_a_summary_in_a_file_with_types(tmp_path):
    pd.concat([TRIAL, NUMBERS.sum().to_frame().T]).to_parquet(tmp_path / "t.parquet", index=False)
    with pytest.raises(InputError, match=r"Row 151 .* sums"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    "last",
    ["63,male,II,8.4,1", "70,male,Total,3,1", "45,N,SD,3,0", "70,,,3,1", "999,,,999,1", ",Max,,,", ",,,,1"],
)
def test_an_unusual_last_patient_is_kept(read, last):
    assert len(read(f"{CLEAN}{last}\n")) == 151


def test_a_patient_whose_gaps_were_filled_with_means_is_kept(read):
    assert len(read(with_rows(NUMBERS, {"age": 62.54, "crp": 8.42, "died": 0}))) == 151


def test_tables_of_scores_are_not_taken_to_end_in_summaries(read):
    rng = np.random.default_rng(0)
    for _ in range(60):
        rows, columns = rng.integers(5, 80), rng.integers(2, 14)
        table = pd.DataFrame(rng.binomial(rng.integers(1, 6), rng.random(), (rows, columns))).add_prefix("q")
        assert len(read(table.to_csv(index=False))) == rows


@pytest.mark.parametrize(
    "text",
    [
        "P001,2021-03-04,male\nP002,2021-04-11,female\nP003,2021-05-01,male\n",
        "male,yes,II\nfemale,no,II\nmale,no,I\nfemale,yes,I\n",
        "male,white,1\n" * 60 + "female,black,0\n",
        "60,unknown,<5\n61,2.5,7\n62,3.5,8\n",
        "# exported\n" + BODY,
        BODY.replace(",", " "),
    ],
)
def test_a_first_row_like_the_others_is_no_header(read, text):
    with pytest.raises(InputError, match="no header"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "id,1,2,3\n1,1,2,3\n2,3,2,1\n",
        "country,2019,2020\nPeru,2100,1900\nChad,1950,2200\n",
        "treatment,sex\ntreatment,F\ncontrol,M\n",
        "fever,cough\nfever,cough\nfever,\n",
        "#,age\n#1,61\n#2,47\n",
        "# of visits,age\n1,61\n2,47\n",
        "#,age,crp\n1,61,ND\n2,47,4\n3,55,5\n",
        "id,crp\n1,ND\n2,4\n3,5\n",
    ],
)
def test_odd_names_are_still_a_header(read, text):
    header, *rows = text.splitlines()
    table = read(text)
    assert table.columns.tolist() == header.split(",")
    assert len(table) == len(rows)


SAME_AS_CLEAN = {
    "comments": "# Trial; version 2; final\n#a,b,c,d,e\n#1,1,1,1,1\n" + CLEAN,
    "many comments": "# a; b\n" * 80 + CLEAN,
    "spaces": CLEAN.replace(",", " "),
    "runs of spaces": CLEAN.replace(",", "   ").replace("\n", " \n"),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_other_layouts_read_as_the_clean_file(read, text):
    assert_is_trial(read(text))


def test_lines_of_labels_and_types_above_the_header():
    table = read_table(CASES / "hash_header.txt")
    assert table["AGE"].tolist() == TRIAL["age"].tolist()
    assert row_name(table, 0) == "row 6"


@pytest.mark.parametrize(
    "row", ['years,"0=f, 1=m",,mg/L,0/1', "(y),-,-,10^9/L,", "-,,,-,-", "---,---,---,---,---"]
)
def test_units_in_other_forms_are_named(read, row):
    with pytest.raises(InputError, match="Row 2 looks like units"):
        read(f"{HEADER}\n{row}\n{BODY}")


@pytest.mark.parametrize(
    "notes",
    [
        "Ages are at entry,,,,\n",
        "\n* estimated\n† approximate\n",
        "Source:,ward audit,,,\n",
        "(150 rows)\n",
        "\nConfidential,,,,\n",
        "Exported,2024-01-05,,,\n",
    ],
)
def test_notes_under_the_table_are_left_out_and_named(read, notes):
    table = read(CLEAN + notes)
    assert_is_trial(table)
    assert "a note under the table" in table.attrs["notes"][0]


def test_labels_above_columns_of_text_are_named(read):
    with pytest.raises(InputError, match=r"Row 2 looks like units.*'Sex at birth'"):
        read("sex,status\nSex at birth,Vital status\n" + "male,dead\nfemale,alive\n" * 20)


def test_a_footnote():
    table = read_table(CASES / "footnote.csv")
    assert_is_trial(table)
    assert table.attrs["notes"] == ("Left out row 153: a note under the table ('Source: ward audit 2021').",)


def test_a_name_alone_is_a_patient_and_no_footnote(read):
    assert len(read("name,age\nAnn Lee,61\nBo Chen,47\nMary Ann Smith,\n")) == 3


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_files_joined_end_to_end(read, mark):
    lines = BODY.splitlines(keepends=True)
    table = read("".join([HEADER, "\n", *lines[:9], mark, HEADER, "\n", *lines[9:]]))
    assert_is_trial(table)
    assert table.attrs["notes"] == ("Left out row 11: the header again.",)
    assert row_name(table, 9) == "row 12"


def test_joined_files_whose_columns_change_places_are_refused(read):
    with pytest.raises(InputError, match=r"Row 152 is the header again.*another order"):
        read(CLEAN + TRIAL[["crp", "sex", "stage", "age", "died"]].to_csv(index=False))


@pytest.mark.parametrize(
    ("separator", "quote"), [(" ", '"'), (" ", ""), ("\t", '"'), ("\t", ""), (",", '"'), (";", '"')]
)
def test_row_names_as_r_writes_them(read, separator, quote):
    table = read((CASES / "r_write_table.txt").read_text().replace(" ", separator).replace('"', quote))
    assert table.pop("column_1").tolist() == list(range(1, 151))
    assert_is_trial(table)


def test_r_writes_gaps_and_quotes_in_its_own_way(read):
    table = read('"a" "b" "c"\n"1"  5 "say \\"no\\" now"\n"2"  6 "x"\n')
    assert table["a"].isna().all()
    assert table[["b", "c"]].to_numpy().tolist() == [[5, 'say "no" now'], [6, "x"]]
    assert read('"dose"\n"1" 600\n"2" 750\n')["dose"].tolist() == [600, 750]


@pytest.mark.parametrize(
    "text", ["id\tage\n1\t61\t0\n2\t61\t1\n", "n,crp\n1,5,3\n2,4,1\n", "age\tsex\n61\tF\t0\n47\tM\t1\n"]
)
def test_a_missing_name_is_not_taken_for_row_names(read, text):
    with pytest.raises(InputError, match="Row 2 has more cells"):
        read(text)


@pytest.mark.parametrize("text", ["home town\nNew York\nSan Diego\n", "age at entry\n61\n47\n"])
def test_spaces_do_not_split_a_single_column(read, text):
    assert read(text).shape == (2, 1)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_packed_text_is_read_unless_cut_short(tmp_path, suffix, module):
    path, packed = tmp_path / f"t.csv.{suffix}", module.compress(CLEAN.encode())
    path.write_bytes(packed)
    assert_is_trial(read_table(path))
    path.write_bytes(packed[:-40])
    with pytest.raises(InputError, match="could not be read"):
        read_table(path)
    with pytest.raises(InputError, match="Unpack it"):
        read_table(path.rename(tmp_path / f"t.sav.{suffix}"))


@pytest.mark.parametrize(("usual", "late"), [("250", "042"), ("250", '"042"'), ("250.5", "042.0")])
def test_a_leading_zero_late_in_a_file_is_kept(tmp_path, usual, late):
    (tmp_path / "t.csv").write_text("y,icd\n" + f"1,{usual}\n" * 200 + f"1,{late}\n")
    cells = read_file(tmp_path / "t.csv", None, None).columns["icd"]
    assert cells[-1].as_py() == late.strip('"')


@pytest.mark.parametrize("above", ["", "## version 4\n"])
def test_a_header_that_starts_with_a_mark_keeps_it(above, tmp_path):
    (tmp_path / "a.csv").write_text(above + "#nodes,age\n1,61\n2,47\n")
    assert read_table(tmp_path / "a.csv").to_dict("list") == {"#nodes": [1, 2], "age": [61, 47]}
