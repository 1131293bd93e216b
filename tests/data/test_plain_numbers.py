import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bedside.data import plain_numbers as module
from bedside.data.plain_numbers import plain_numbers
from bedside.data.reading import read_table

COLUMNS = {
    "whole": (["1", "-2", "3e2"], [1, -2, 300], ""),
    "points": (["0.5", "1.234", "NA"], [0.5, 1.234, np.nan], "."),
    "doubtful": (["1.234", "", "7"], [1.234, np.nan, 7], "?"),
    "dot for a gap": (["1", ".", None], [1, np.nan, np.nan], ""),
    "code": (["1", "2", "042"], None, None),
    "limit": (["1", "2", "<5"], None, None),
    "too long": (["1", "2", "9007199254740993"], None, None),
}


@pytest.mark.parametrize("cells", [1, 7, 1000])
def test_a_column_is_read_alike_whatever_shares_its_pass(cells, monkeypatch):
    monkeypatch.setattr(module, "_CELLS", cells)
    found = plain_numbers(
        {name: pa.chunked_array([own[:1], own[1:]], pa.string()) for name, (own, *_) in COLUMNS.items()}
    )
    assert {name: own.mark for name, own in found.items()} == {
        name: mark for name, (_, values, mark) in COLUMNS.items() if values
    }
    for name, own in found.items():
        np.testing.assert_array_equal(own.values, np.array(COLUMNS[name][1]), strict=True)


def test_a_frame_may_store_its_texts_in_different_ways():
    table = pd.DataFrame({"a": pd.array(["1", "2.5"], "string"), "b": pd.Series(["3", 4], dtype=object)})
    assert read_table(table).to_dict("list") == {"a": [1, 2.5], "b": [3, 4]}
