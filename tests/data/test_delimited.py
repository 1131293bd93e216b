import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bedside.core.errors import InputError
from bedside.data.checks import as_numbers, require_usable
from bedside.data.files import delimited
from bedside.data.origin import row_name
from bedside.data.reading import read_table

CLEAN = "age,sex,bili\n61,F,1.5\n47,M,\n55,F,0.25\n"
EXPECTED = pd.DataFrame(
    {"age": [61, 47, 55], "sex": pd.Categorical(list("FMF")), "bili": [1.5, np.nan, 0.25]}
)


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        path = tmp_path / "patients.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read_text


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'age,sex,bili\n61,F,"1,5"\n47,M,\n55,F,"0,25"\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of separators": ",,\n" + CLEAN + ",,\n , ,\n",
    "title": "Liver study\n" + CLEAN,
    "padded title": "Liver study,,\nExported,2024-01-05,\n,,\n" + CLEAN,
    "title as wide as the table": "Liver study, ward B, final\n\n" + CLEAN,
    "title of two lines": '"Liver\nstudy",,\n' + CLEAN,
    "commas in titles": "Study, final\nWard, B\n" + CLEAN.replace(",", ";").replace(".", ","),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "hard spaces": CLEAN.replace(",", "\u00a0,"),
    "spaces before quotes": CLEAN.replace(",F", ', "F"'),
    "separator ends every row": CLEAN.replace("\n", ",\n"),
    "separator ends rows of data": "age,sex,bili\n61,F,1.5,\n47,M,,\n55,F,0.25,\n",
    "separator ends the header": CLEAN.replace("bili", "bili,"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    **{
        f"gap {gap}": CLEAN.replace("M,", f"M,{gap}")
        for gap in ["NA", "N/A", "NaN", "NULL", ".", "#N/A", " n/a "]
    },
}


@pytest.mark.parametrize("text", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,sex,age\n1,F,2\n", "Two columns are named 'age' .columns 1 and 3"),
        (CLEAN + "70,M,1,5\n", "Row 5 has more cells.*'5'"),
        (CLEAN.replace("\n", ",\n") + "70,M,1,5\n", "Row 5 has more cells.*'5'"),
        ("age,sex\n61,F,1\n47,M,2\n", "Row 2 has more cells"),
        (CLEAN + "70,M\n", "Row 5 has the wrong number of cells .2, not 3"),
        (CLEAN + "70,5,M,\n", "Row 5 has the wrong number of cells .4, not 3"),
        ('age,note\n61,"tall\n47,short\n50,"thin\n', "Row 2 opens a quote"),
        (CLEAN + "Total,,1.75\n", "Row 5 starts with 'Total'"),
        ("1,2\n3,4\n", "no header"),
        ("age,sex\n", "no rows"),
        ("\n\n", "empty"),
        ("age,site\n61,Zürich\n".encode("cp1252"), "line 2.*CSV UTF-8.*encoding="),
        (CLEAN.encode("utf-16"), "encoding="),
        (CLEAN.encode("utf-16-le"), "encoding="),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_used(read, encoding):
    assert read("age,site\n61,Zürich\n".encode(encoding), encoding=encoding)["site"][0] == "Zürich"


def test_separators_inside_cells_do_not_mislead(read):
    table = read('age,codes,note\n61,1;2;3;4,"a, b"\n47,5;6;7;8,"two\nlines"\n')
    assert table.to_numpy().tolist() == [[61, "1;2;3;4", "a, b"], [47, "5;6;7;8", "two lines"]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "2,500.5"], [1234, 2500.5]),
        (["1.234", "2.500,5"], [1234, 2500.5]),
        (["1 234,5", "−2"], [1234.5, -2]),
        (["1'234.5", "1e-3"], [1234.5, 0.001]),
        (["1.234", "2.500"], [1.234, 2.5]),
    ],
)
def test_a_column_settles_its_own_decimal_mark(read, cells, values):
    assert read("y\tx\n" + "".join(f"1\t{cell}\n" for cell in cells))["x"].tolist() == values


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_a_mark_that_could_be_either_needs_the_option(read, cell, point, comma):
    text = f"y;x\n0,5;950\n1;{cell}\n"
    table = read(text)
    assert table["y"].tolist() == [0.5, 1]
    for use in as_numbers, require_usable:
        with pytest.raises(InputError, match=f"'x' is ambiguous: row 3 has '{cell}'.*decimal="):
            use(table["x"])
    assert read(text, decimal=".")["x"].tolist() == [950, point]
    assert read(text, decimal=",")["x"].tolist() == [950, comma]
    assert read_table(table, decimal=",")["x"].tolist() == [950, comma]


def test_rows_are_cited_as_a_spreadsheet_numbers_them(read):
    table = read("Title\n\nage,sex\n61,F\n\n,\n47,M\n\n55,F\n")
    assert [row_name(table, place) for place in range(3)] == ["row 4", "row 7", "row 9"]
    assert row_name(read_table(table[table["age"] < 60].iloc[::-1])["sex"], 0) == "row 9"


def test_identifiers_can_be_kept_as_typed(read):
    ids = ["007", "7", "12345678901234567891", "NA", "1.50", "ab", "AB"]
    assert read("id,x\n" + "".join(f"{id},1\n" for id in ids), as_text=["id"])["id"].tolist() == ids


def test_long_record_numbers_are_never_rounded_together(read):
    assert read("id,x\n12345678901234567891,1\n12345678901234567892,2\n")["id"].nunique() == 2


def test_what_comes_late_in_a_long_file_counts(read):
    table = read("a,b,c,d\n" + "1,2,3,x\n" * 60_000 + "1.5,<5,NA,X\n")
    assert table["a"].iloc[-1] == 1.5
    assert table["c"].isna().sum() == 1
    assert table["d"].cat.categories.tolist() == ["x"]
    with pytest.raises(InputError, match="row 60002 has '<5'"):
        require_usable(table["b"])


LONG = "age,site\n" + "61,Bern\n" * 60_000


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("47,Zürich\n".encode("cp1252"), "not UTF-8 text .see line 60002"),
        (b"47,Be\0rn\n", "null characters"),
        (b'47,"Bern\n50,Basel\n', "Row 60002 opens a quote"),
    ],
)
def test_a_fault_late_in_a_long_file_is_found(read, last, message):
    with pytest.raises(InputError, match=message):
        read(LONG.encode() + last)


@pytest.mark.parametrize("encoding", [None, "utf-16"])
def test_letters_of_several_bytes_survive_in_a_long_file(read, encoding):
    text = "\ufeffÉtude 研究\nâge,site\n" + "61,東京都\n" * 60_000 + '47, "Zürich"\n'
    table = read(text.encode("utf-16-le" if encoding else "utf-8"), encoding=encoding)
    assert table["âge"].sum() == 61 * 60_000 + 47
    assert table["site"].value_counts().to_dict() == {"東京都": 60_000, "Zürich": 1}


@pytest.mark.parametrize(
    ("usual", "last"), [("5", "0x10"), ("5", "0X10"), ("5", "9007199254740993"), ("5.5", "9007199254740993")]
)
def test_a_late_code_is_not_taken_for_a_number(read, usual, last):
    assert read("y,x\n" + f"1,{usual}\n" * 200 + f"1,{last}\n")["x"].iloc[-1] == last


def test_a_row_of_na_is_a_patient_and_an_empty_row_is_not(read):
    table = read("y,x\n" + "1,2.5\n" * 200 + "NA,NA\n,\n")
    assert len(table) == 201
    assert table.iloc[-1].isna().all()


def test_a_table_can_be_edited_after_reading(read):
    table = read(CLEAN)
    table.loc[0, ["age", "bili"]] = [70, 9.5]
    assert table["age"].tolist() == [70, 47, 55]
    assert table["bili"].dropna().tolist() == [9.5, 0.25]


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs a path for a pipe")
def test_a_pipe_reads_as_a_file_does():
    source, sink = os.pipe()
    with os.fdopen(source, "rb"):
        with os.fdopen(sink, "w") as pipe:
            pipe.write(CLEAN)
        pd.testing.assert_frame_equal(read_table(f"/dev/fd/{source}"), EXPECTED)


USUAL_CELLS = ["7", "-12", "2.25", "1.234", "3,5", "4.0", "NA", "Yes"]
LATE_CELLS = ["", " NA", "-nan", "inf", "1e5", "1.234", "1,234", "0,5", "+5", "007", " 5", "<5", "2147483648"]


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sampled_from(USUAL_CELLS), st.sampled_from(LATE_CELLS)), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([{}, {"decimal": ","}, {"as_text": ["x0"]}]),
)
def test_a_regular_file_reads_as_it_would_row_by_row(columns, newline, options):
    usual, late = (";".join(["1", *cells]) for cells in zip(*columns, strict=True))
    header = ";".join(["y", *(f"x{j}" for j in range(len(columns)))])
    rows = [usual] * 150 + [late]
    with TemporaryDirectory() as folder:
        regular, uneven = Path(folder, "regular.csv"), Path(folder, "uneven.csv")
        regular.write_bytes(newline.join([header, *rows]).encode())
        uneven.write_bytes(newline.join([header, *(f"{row};" for row in rows)]).encode())
        pd.testing.assert_frame_equal(read_table(regular, **options), read_table(uneven, **options))


NOTES = ["ok", '"a, b"', '"say ""no"""', "5'11\"", '"two\nlines"', '"open', ' "padded"', '"a\n1,b"', "NA", ""]


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.sampled_from(["1", "2.5", "", '"3"', "0x1"]), st.sampled_from(NOTES)), max_size=4),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 40),
)
def test_where_a_block_ends_changes_nothing(late, newline, size):
    rows = ["x,note", *["1,ok"] * 60, *map(",".join, late), "2,ok", ""]

    def reading(**patches):
        with patch.multiple(delimited, **patches):
            try:
                return read_table(path).to_json()
            except InputError as error:
                return str(error)

    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        path.write_bytes(newline.join(rows).encode())
        assert reading(_BLOCK_BYTES=size) == reading(_split_regular=lambda *_: None)


@pytest.mark.parametrize("row", [' "Bern",Zürich', '   "Bern",Zürich', 'Bern,  "Zürich"'])
@pytest.mark.parametrize("first", [True, False])
def test_spaces_before_a_quote_make_no_new_level(read, row, first):
    rows = ["Bern,Zürich", row]
    table = read("home,site,age\n" + "".join(f"{row},61\n" for row in (rows[::-1] if first else rows)))
    assert table[["home", "site"]].to_numpy().tolist() == [["Bern", "Zürich"]] * 2
