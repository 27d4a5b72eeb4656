import pytest

from facereel.datasets.chunked_tables import read_column_chunks
from facereel.datasets.delimited import (
    TableRecord,
    parse_boolean,
    parse_unsigned_int,
    read_table_records,
)
from facereel.errors import InputError

REQUIRED_COLUMNS = ["path", "subject"]


def read_row_by_row(path):
    return read_table_records(path, required_columns=REQUIRED_COLUMNS)


def read_in_chunks(path):
    records = []
    for chunk in read_column_chunks(path, required_columns=REQUIRED_COLUMNS):
        for row_index, line_number in enumerate(chunk["path"].line_numbers):
            cells = {
                name: column.categories[column.codes[row_index]] for name, column in chunk.items()
            }
            records.append(TableRecord(line_number, cells))
    return records


@pytest.fixture(params=[read_row_by_row, read_in_chunks])
def read_records(request):
    return request.param


def write_table(directory, content):
    path = directory / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("text", "line_number"),
    [
        ('path,subject\n"é, b.avi",007\n', 2),
        ('\ufeffPATH , Subject\r\n\r\n,\r\n "é, b.avi", 007 \r\n', 4),
        ("My videos, 2024;\n;\nsubject;path\n007;é, b.avi", 4),
        ("path\tsubject\t\ré, b.avi\t007\t\r", 2),
        (',path,subject\n,"é, b.avi",007\n', 2),
        ('path,\tsubject\n"é, b.avi",\t007\n', 2),
    ],
)
def test_dialects_give_equal_cells_and_keep_line_numbers(tmp_path, read_records, text, line_number):
    records = read_records(write_table(tmp_path, text))
    assert records == [TableRecord(line_number, {"path": "é, b.avi", "subject": "007"})]


def test_quoted_cell_may_span_lines(tmp_path):
    text = 'path,subject,"My\r\nnotes"\r\na,1,"dim,\r\n\r\nand ""far"", too"\r\nb,2,"5 inch\r\nc,3'
    records = read_row_by_row(write_table(tmp_path, text))
    assert [(line_number, *cells.values()) for line_number, cells in records] == [
        (3, "a", "1", 'dim,\n\nand "far", too'),
        (6, "b", "2", "5 inch"),
        (7, "c", "3", ""),
    ]


def test_short_row_is_padded_with_empty_cells(tmp_path, read_records):
    records = read_records(write_table(tmp_path, "path,subject\na\n"))
    assert records == [TableRecord(2, {"path": "a", "subject": ""})]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,subject\né,1".encode("cp1252"), "Save it as UTF-8"),
        ("path,subject\na,1".encode("utf-16"), "Save it as UTF-8"),
        ("a,1\nb,2", "no header row that names path, subject"),
        ("a,1\npath,subject\nb,2", "line 1: .* may be data"),
        ("path,subject,Path\na,1,b", "two columns are named 'path'"),
        ('path,subject,notes\na,1,"x\nb,2,y"', "line 2: a quoted cell continues"),
        ("path,subject\na,b,1", r"line 2: more cells \(3\) than .* \(2\)"),
    ],
)
def test_invalid_table_error_names_the_cause(tmp_path, read_records, content, message):
    with pytest.raises(InputError, match=message):
        read_records(write_table(tmp_path, content))


def test_cell_parsers_reject_ambiguous_values():
    numbers = ["03", "3.0", "3,00", "3.5", "3,000", "-3", ""]
    assert [parse_unsigned_int(cell) for cell in numbers] == [3, 3, 3, None, None, None, None]
    labels = ["1.0", "TRUE", "0", "False", "10", "1.000", "-1"]
    assert [parse_boolean(cell) for cell in labels] == [True, True, False, False, None, None, None]
