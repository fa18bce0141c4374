from datetime import date

import pytest
from openpyxl import Workbook


@pytest.fixture
def save(tmp_path):
    def save(*rows, merged=(), number_format="General"):
        workbook = Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.active["B2"].number_format = number_format
        for cells in merged:
            workbook.active.merge_cells(cells)
        workbook.save(tmp_path / "a.xlsx")

    return save


def test_cells_keep_the_meaning_of_their_format(read, tmp_path):
    workbook = Workbook()
    sheet = workbook.create_sheet("预算")
    cells = [(0.125, "0.0%"), (1234.5, '"$"#,##0.00'), (42, "00000"), (0.1 + 0.2, "0.0"), (date(2024, 2, 1), "d/m/yy")]
    for column, (value, number_format) in enumerate(cells, 2):
        sheet.cell(3, column, f"c{column}")
        sheet.cell(5, column, value).number_format = number_format
    workbook.save(tmp_path / "a.xlsx")
    (chunk,) = read("a.xlsx").chunks
    assert (chunk.heading, chunk.place) == ("预算", {"sheet": "预算", "rows": "5"})
    assert chunk.body.endswith("| 12.5% | $1,234.50 | 00042 | 0.3 | 2024-02-01 |")


def test_formulas_that_were_never_worked_out_are_reported(read, tmp_path):
    workbook = Workbook()
    workbook.active.append(["total", "=1+1"])
    workbook.save(tmp_path / "a.xlsx")
    assert "no saved result" in read("a.xlsx").warnings[0]


def test_a_stray_cell_in_the_last_column_costs_little(read, tmp_path):
    workbook = Workbook()
    for row in [("name", "price"), ("Tea", 4)]:
        workbook.active.append(row)
    workbook.active["XFD20000"] = "stray"
    workbook.save(tmp_path / "a.xlsx")
    (chunk,) = read("a.xlsx").chunks
    assert "| Tea | 4 |" in chunk.body
    assert "stray" in chunk.body


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (1.5, "[h]:mm", "36:00"),
        (45000.3333333, "d/m/yy h:mm", "2023-03-15 08:00"),
        (20240201, "yyyy-mm-dd", "20240201"),
        (1234567890123456, "0", "1234567890123456"),
        (12345678, r"000\-00\-0000", "012-34-5678"),
        (-5, "[$CHF-807] 0.00", "-CHF 5.00"),
        (5, "[$R$-416] 0.00", "R$ 5.00"),
        (5, '0" % off"', "5 % off"),
        (2.5, '#,##0.0 "kg"', "2.5 kg"),
        (1500000, '0.0,,"M"', "1.5M"),
        (15000, r'0\.0000"万"', "1.5000万"),
        (1 / 3, "0%", "33%"),
        (2.675, "0.00", "2.68"),
        (1 / 3, "General", "0.3333333333"),
        (-1200, "#,##0;(#,##0)", "(1,200)"),
        (-1200, "#,##0;[Red]#,##0", "-1,200"),
        (0, '_("$"* #,##0_);_("$"* (#,##0);_("$"* "-"??_);_(@_)', "$-"),
        (1234567, "#,##0,", "1,235"),
        (2500, '[>=1000]0.0,"K";0', "2.5K"),
        (1.5, "# ?/?", "1 1/2"),
        (12345, "0.00E+00", "1.23E+04"),
        (45000, "mmm-yy", "2023-03"),
        (0.375, "h:mm AM/PM", "09:00"),
        (45000, 'yyyy"年"m"月"d"日"', "2023-03-15"),
        (1, '"Yes";;"No"', "Yes"),
    ],
)
def test_a_number_reads_as_its_format_shows_it(read, save, value, number_format, text):
    save(["name", "value"], ["Tea", value], number_format=number_format)
    assert read("a.xlsx").chunks[0].body.endswith(f"| Tea | {text} |")


def test_a_date_in_a_built_in_chinese_format_is_a_date(read, save, edit_parts):
    save(["name", "day"], ["Tea", 45000], number_format="mm-dd-yy")
    edit_parts("a.xlsx", "styles", lambda xml: xml.replace(b'numFmtId="14"', b'numFmtId="31"'))
    assert read("a.xlsx").chunks[0].body.endswith("| Tea | 2023-03-15 |")


def test_a_cell_that_is_merged_downwards_labels_each_of_its_rows(read, save):
    rows = [["Menu"], [], ["kind", "name"], ["Tea", "green"], [None, "black"], [None, "water"]]
    save(*rows, merged=["A1:B2", "A4:A5"])
    (chunk,) = read("a.xlsx").chunks
    assert chunk.text == "Menu\n| kind | name |\n|-|-|\n| Tea | green |\n| Tea | black |\n|  | water |"
    assert chunk.place["rows"] == "4-6"


@pytest.mark.parametrize(
    ("part", "old", "new"),
    [
        ("styles", b"</fills>", b"<fill/></fills>"),
        ("styles", b'family val="2"', b'family val="34"'),
        ("core", b"Z</dcterms:created>", b" o'clock</dcterms:created><nonsense>"),
        ("sheet1", b"<sheetView ", b'<sheetView unknown="1" '),
        ("xl/", b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"),
        ("xl/", b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument"),
    ],
    ids=["fill", "font", "properties", "view", "strict", "strict-relationships"],
)
def test_values_are_read_whatever_else_the_file_holds(read, save, edit_parts, part, old, new):
    save(["name", "share"], ["Tea", 0.5], number_format="0%")
    edit_parts("a.xlsx", part, lambda xml: xml.replace(old, new))
    assert read("a.xlsx").chunks[0].body.endswith("| Tea | 50% |")


def test_a_shared_formula_without_a_result_is_reported(read, save, edit_parts):
    save(["total", "=1+1"])
    edit_parts("a.xlsx", "sheet1", lambda xml: xml.replace(b"<f>", b'<f t="shared" ref="B1" si="0">'))
    assert "no saved result" in read("a.xlsx").warnings[0]


def test_a_missing_sheet_is_damage_and_not_an_empty_file(read, save, edit_parts):
    save(["name"])
    edit_parts("a.xlsx", "sheet1", lambda xml: None)
    assert read("a.xlsx").failed
