import numpy as np
import openpyxl
import pytest

from catchsort.core.errors import DataError
from catchsort.data.tables import read_table, write_table

CLEAN = "sex,length,mass\nM,8.1,3750\nF,NA,12\nF,10.25,4\n"


def table(tmp_path, text, expected=("sex",)):
    path = tmp_path / "t.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, expected)


def assert_clean(read):
    assert read.texts("sex") == ["M", "F", "F"]
    np.testing.assert_array_equal(read.numbers("length"), [8.1, np.nan, 10.25])
    np.testing.assert_array_equal(read.numbers("mass"), [3750, 12, 4])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("3750", "3.750"),
        CLEAN.replace("3750", '"3,750"'),
        CLEAN.replace("3750", "3\u202f750").replace("8.1", "\uff18.1").replace("NA", "#DIV/0!"),
        CLEAN.replace("8.1", "8.1E+00").replace("NA", ""),
        "Crabs, by sex, 2026\n\nSex:,both\n,Body,\n" + CLEAN,
        CLEAN.replace("mass\n", "mass\n,(mm),g\n"),
        CLEAN.replace("\n", ",\n") + ",,,\n  \n",
        CLEAN.replace("12\n", "12\n\nsex,length,mass\n"),
        CLEAN.replace("sex,length", " SEX,Length "),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert_clean(table(tmp_path, text))


def test_xlsx_with_a_cover_sheet_a_title_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    book.active.append(["Measured on deck"])
    sheet = book.create_sheet("data")
    for row in [
        ["Crabs"],
        [],
        ["sex", "length", "mass"],
        ["M", 8.1, 3750.0],
        ["F", None, 12],
        ["F", "10,25", 4],
    ]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.XLSX")
    read = read_table(tmp_path / "t.XLSX", ["sex"])
    assert_clean(read)
    assert read.names == ("sex", "length", "mass")


def test_columns_without_a_header_go_by_position(tmp_path):
    read = table(tmp_path, "M,0.455,1\nF,0.35,7\n", ["1"])
    assert (read.names, read.texts("1")) == (("1", "2", "3"), ["M", "F"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("sex,mass\n", "no rows"),
        ("sex,weight\nM,1\n", "no column 'mass'; its columns are sex, weight"),
        ("sex,mass,Mass\nM,1,2\n", "2 columns called"),
        ("sex,mass\nM,1\nF,about 2\n", "line 3: 'about 2' in column 'mass' is not a number"),
        ("sex,mass\nM,inf\n", "not a number"),
        ("sex;mass\nM;3,750\n", "line 2: '3,750' .* decimal or thousands"),
        ("sex;mass\nM;3.750\n", "decimal or thousands"),
        ('sex,mass\nM,"3,750"\n', "decimal or thousands"),
        ("sex,mass\nM,3,5\n", "line 2: 3 values under 2"),
        ('sex,mass\nM,"3\nF,4\nF,5\n', "line 2: a quotation mark"),
        ("sex,mass\nmâle,1\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        table(tmp_path, text).numbers("mass")


def test_damaged_workbook(tmp_path):
    (tmp_path / "t.xlsx").write_text(CLEAN)
    with pytest.raises(DataError, match="damaged"):
        read_table(tmp_path / "t.xlsx", ["sex"])


def test_written_text_is_no_formula_and_reads_back(tmp_path):
    texts = ["=1+1", "@home", "-4.5", 'a "b", c', "two\nlines", "é"]
    write_table(tmp_path / "t.csv", ["n", "lot"], list(enumerate(texts)))
    assert ",'=1+1" in (tmp_path / "t.csv").read_text(encoding="utf-8")
    assert read_table(tmp_path / "t.csv", ["lot"]).texts("lot") == texts
