import tomllib

import pytest

from bedside.data.checks import require_usable
from bedside.data.reading import read_table
from bedside.study import examples

ROWS = {"binary": 602, "survival": 1629, "counts": 1869, "ordinal": 107}


@pytest.mark.parametrize("name", examples.NAMES)
def test_an_example_is_whole_and_labelled(name):
    path = examples.study_file(name)
    study = tomllib.loads(path.read_text(encoding="utf-8"))
    table = read_table(path.parent / study["data"])
    assert len(table) == ROWS[name]
    assert set(study["units"]) <= set(study["labels"]) == set(table.columns)
    for column in table:
        require_usable(table[column])


def test_the_trial_of_indomethacin_has_its_published_counts():
    table = read_table(examples.study_file("binary").with_suffix(".csv"))
    assert table[table["pancreatitis"] == "Yes"]["indomethacin"].value_counts().to_dict() == {
        "No": 52,
        "Yes": 27,
    }
