"""Slips in a command or in study.toml that are hard to see."""

import pytest

from bedside.core.errors import InputError
from bedside.study.store.study_file import read_study


@pytest.mark.parametrize("twice", [["--by", "arm", "--by", "sex"], ["--by=arm", "--by", "sex"]])
def test_an_option_given_twice_is_refused(command, twice):
    status, _, message = command("describe", "patients.csv", *twice)
    assert status == 2
    assert "--by is given 2 times" in message


def test_an_option_that_takes_several_values_may_be_repeated(command, tmp_path):
    (tmp_path / "patients.csv").write_text("age,crp\n61,5\n47,8\n")
    status, printed, _ = command("describe", "patients.csv", "--column", "age", "--column", "crp")
    assert status == 0
    assert "age" in printed
    assert "crp" in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('data\u00a0= "a.csv"', r"line 2.*no-break.*U\+00A0"),
        ('data = "a.csv"\u00a0', "no-break"),
        ("data = a.csv", "needs quotes"),
        ("data = “a.csv”", "curly quotes"),
        (r'data = "C:\Users\me\a.csv"', "backslash"),
        ('formula = "y ~ z"', "set twice"),
        ("[labels]\nhorizon = 12", "'horizon' is a setting, move it above"),
        (r'data = "a\u0000.csv"', "data holds a null character"),
    ],
)
def test_an_unseen_character_is_named(tmp_path, line, message):
    (tmp_path / "study.toml").write_text(f'formula = "y ~ x"\n{line}\n', encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_study(tmp_path / "study.toml")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_another_encoding_is_named(tmp_path, encoding):
    (tmp_path / "study.toml").write_text('formula = "y ~ x"', encoding=encoding)
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_study(tmp_path / "study.toml")


def test_a_setting_among_the_labels_is_told_from_a_column(command, tmp_path):
    (tmp_path / "a.csv").write_text("y,x,site\n1,5,A\n0,8,B\n")
    (tmp_path / "study.toml").write_text(
        'data = "a.csv"\nformula = "y ~ x"\n[labels]\nsite = "Ward"\npenalty = "ridge"'
    )
    status, _, message = command("run", "study.toml", "--out", "out")
    assert status == 2
    assert "'penalty', which is not a column. In study.toml, settings go above [labels]." in message
