"""The same content reads the same, whichever format it was saved in."""

from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.ingest.readers.samples import BUILDERS


@pytest.fixture
def chunks(read, tmp_path):
    def chunks(name, saved_as=None):
        if name in BUILDERS:
            BUILDERS[name](tmp_path / name)
            reading = read(name)
        else:
            with ZipFile(Path(__file__).with_name("saved_as.zip")) as archive:
                reading = read(saved_as or name, archive.read(name))
        return [(chunk.text, chunk.place) for chunk in reading.chunks]

    return chunks


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt", "rtf"])
def test_a_document_reads_as_its_page_shows_it(chunks, suffix):
    ((text, _),) = chunks(f"terms.{suffix}")
    assert text.split("\n\n") == [
        "第一条 总则\n① Pay first.",
        "(a) By card.",
        "Then wait.",
        "② Collect it.",
        "It costs $250^1 within 14 days",
        "☑合格 ☐不合格 ≥5",
        "| Branch | 2024 Revenue | 2024 Cost |\n|-|-|-|\n| Oslo | 12 | 7 |",
    ]


@pytest.mark.parametrize("suffix", ["pptx", "ppt", "odp"])
def test_a_deck_reads_as_its_slides_show_it(chunks, suffix):
    assert chunks(f"plans.{suffix}") == [
        ("Plans\nSolo\n9 euros\n\nStudio\n29 euros\n\nNotes: Speak slowly.", {"slide": 1}),
        ("| Item | A | B |\n|-|-|-|\n| x |  | 2 |\n| y | 3 | 4 |\n\n$250^1", {"slide": 2}),
    ]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_reads_as_its_sheet_shows_it(chunks, suffix):
    header = "Shelves > Unit: EUR\n| Item | Price Net | Price Off | From |\n|-|-|-|-|\n"
    rows = "| Oak | 1,064.00 | 33% | 2024-02-01 |\n| Ash | 5 | 0 | June |"
    assert chunks(f"prices.{suffix}") == [(header + rows, {"sheet": "Shelves", "rows": "5-6"})]


@pytest.mark.parametrize(
    ("name", "saved_as"), [("terms.rtf", "a.doc"), ("terms.doc", "a.docx"), ("prices.ods", "a.xls")]
)
def test_the_content_tells_the_format(chunks, name, saved_as):
    assert chunks(name, saved_as) == chunks(name)


@pytest.mark.parametrize("export", ["<table><tr><td>name<td>price<tr><td>Tea<td>4</table>", "name\tprice\nTea\t4\n"])
def test_a_page_or_text_that_was_exported_as_xls_is_read(read, export):
    assert read("a.xls", export).chunks[0].body == "| name | price |\n|-|-|\n| Tea | 4 |"


@pytest.mark.parametrize("name", ["terms.doc", "plans.ppt", "prices.xls", "terms.odt"])
def test_a_cut_off_file_is_named_with_a_plain_reason(read, name):
    with ZipFile(Path(__file__).with_name("saved_as.zip")) as archive:
        assert read(name, archive.read(name)[:3000]).reason.startswith("damaged")
