import json

import pytest

TABLE = "| name | price |\n|-|-|\n| Tea, green | 1,5 |\n| Milk | 2,25 |"


@pytest.mark.parametrize(
    "text",
    [
        'name,price\n"Tea, green","1,5"\nMilk,"2,25"\n',
        'name , price\n"Tea, green" , "1,5"\nMilk, "2,25"',
        "name;price\nTea, green;1,5\nMilk;2,25\n",
        "sep=;\nname;price\nTea, green;1,5\nMilk;2,25\n",
        "name\tprice\nTea, green\t1,5\n\nMilk\t2,25\n",
        ";;;\n;name;price;\n;Tea, green;1,5;\n;;;\n;Milk;2,25;\n",
    ],
)
def test_every_csv_dialect_gives_the_same_table(read, text):
    assert [chunk.text for chunk in read("a.csv", text).chunks] == [TABLE]


def test_each_table_of_a_sheet_has_its_own_title_and_header(read):
    chunks = read("a.csv", "Prices\n\nname,price\nTea,4\n\nStaff\ncity,people\nOslo,7\n").chunks
    assert [(chunk.text, chunk.place) for chunk in chunks] == [
        ("Prices\n| name | price |\n|-|-|\n| Tea | 4 |", {"rows": "4"}),
        ("Staff\n| city | people |\n|-|-|\n| Oslo | 7 |", {"rows": "8"}),
    ]


def test_an_open_quote_is_reported_and_swallows_no_rows(read):
    reading = read("a.csv", 'name,note\nTea,"hot\nMilk,cold\n')
    assert "line 2" in reading.warnings[0]
    assert reading.chunks[0].body.endswith("| Tea | hot |\n| Milk | cold |")


def test_a_stray_quote_leaves_the_other_rows_whole(read):
    reading = read("a.csv", 'name,note\nTea,"hot\nand sweet"\nMilk,"cold" today\nRum,"dark\nand old"\n')
    assert reading.warnings == ["a stray quotation mark may have shifted cells: line 4"]
    assert reading.chunks[0].body.endswith("| Tea | hot and sweet |\n| Milk | cold today |\n| Rum | dark and old |")


def test_a_tsv_file_without_quoting_keeps_its_quotation_marks(read):
    (chunk,) = read("a.tsv", 'title\tyear\n"Tea" for two\t1925\n"Milk\t2008\n').chunks
    assert chunk.body.endswith('| "Tea" for two | 1925 |\n| "Milk | 2008 |')


def test_a_json_row_of_plain_values_stays_together(read):
    assert read("a.json", '[["Tea", 4, false], ["Milk", 2, null]]').chunks[0].body == "Tea, 4, false\n\nMilk, 2, null"


def test_json_records_keep_their_keys_and_their_numbers_as_written(read):
    text = '[{"sku": "\\u8336\\ud800\\u0000", "price": 1.50, "size": {"cm": [1, 2]}}, {"a": true, "a": null}]'
    (chunk,) = read("a.json", text).chunks
    assert chunk.body == "- sku: 茶\n- price: 1.50\n- size.cm: 1, 2\n\n- a: true\n- a: null"


def test_a_key_is_the_heading_of_a_large_value(read):
    chunks = read("a.json", json.dumps({"staff": [{"id": n} for n in range(40)], "year": 2024}), tokens=500).chunks
    assert [(chunk.heading, chunk.body.split("\n")[0]) for chunk in chunks] == [
        ("", "- year: 2024"),
        ("staff", "- id: 0"),
    ]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_broken_json_line_is_reported_and_kept_as_text(read, name):
    reading = read(name, '{"a": 1, "b": 2}\n\n{"a": oops\n{"a": 3}\n')
    assert reading.warnings == ["not valid JSON, so read as text: line 3"]
    assert [(chunk.body, chunk.place) for chunk in reading.chunks] == [
        ('- a: 1\n- b: 2\n\n{"a": oops\n\n- a: 3', {"lines": "1-4"})
    ]


def test_json_with_comments_is_reported_and_kept_as_text(read):
    reading = read("a.json", '{\n// strict\n"on": true}')
    assert "line 2" in reading.warnings[0]
    assert '"on": true' in reading.chunks[0].body
