import numpy as np
import pandas as pd

from facereel.storage.spreadsheets import read_csv, write_csv

NAMES = ["007", "NA", "=1+1", "-x", "@a", "'quoted", "José, Jr/1", "王/视频 2", 'a"b']


def test_csv_round_trip_is_exact_and_escapes_formulas(tmp_path):
    path = tmp_path / "table.csv"
    expected = pd.DataFrame({"name": NAMES, "score": -1 / np.arange(3, 3 + len(NAMES))})
    write_csv(path, expected)
    assert not any(line[0] in "=+-@" for line in path.read_text().splitlines())
    actual = read_csv(path, ["name"]).astype({"name": "str"})
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_text_column_of_digits_is_read_as_strings(tmp_path):
    write_csv(tmp_path / "table.csv", pd.DataFrame({"name": ["007", "1001"]}))
    assert read_csv(tmp_path / "table.csv", ["name"]).name.tolist() == ["007", "1001"]
