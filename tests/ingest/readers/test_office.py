from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pptx
import pytest


def test_a_word_document_keeps_its_title_headings_lists_and_header(read, tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Internal"
    document.add_heading("Handbook", 0)
    document.add_heading("年假", 1)
    document.add_paragraph("Ask ").add_run("first.").bold = True
    for step in ("Apply", "Wait"):
        document.add_paragraph(step, style="List Number")
    document.save(tmp_path / "a.docx")
    (chunk,) = read("a.docx").chunks
    assert chunk.text == "Handbook > 年假\nAsk first.\n\n1. Apply\n2. Wait\n\nInternal"


def test_merged_cells_leave_the_others_under_their_headers(read, tmp_path):
    document = docx.Document()
    table = document.add_table(3, 3)
    table.cell(1, 0).merge(table.cell(2, 1)).text = "both"
    for (row, column), text in {(0, 0): "a", (0, 1): "b", (0, 2): "c", (1, 2): "1", (2, 2): "2"}.items():
        table.cell(row, column).text = text
    document.save(tmp_path / "a.docx")
    assert read("a.docx").chunks[0].body == "| a | b | c |\n|-|-|-|\n| both |  | 1 |\n| both |  | 2 |"


def test_slides_keep_their_numbers_titles_and_notes(read, tmp_path):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Plan"
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text = "Untitled words."
    deck.save(tmp_path / "a.pptx")
    reading = read("a.pptx")
    assert [(chunk.text, chunk.place) for chunk in reading.chunks] == [
        ("Plan\nNotes: Speak slowly.", {"slide": 2}),
        ("Untitled words.", {"slide": 3}),
    ]
    assert reading.warnings == ["no text on slide 1"]


def test_a_raised_number_does_not_join_the_one_before_it(read, tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph()
    for text, raised in [("10", False), ("-", True), ("6", True), (" on the 1", False), ("st", True), (".", False)]:
        paragraph.add_run(text).font.superscript = raised
    document.save(tmp_path / "a.docx")
    assert read("a.docx").chunks[0].body == "10^-6 on the 1st."


def test_a_damaged_part_of_a_document_is_reported(read, tmp_path, edit_parts):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Internal"
    document.add_paragraph("Ask first.")
    document.save(tmp_path / "a.docx")
    edit_parts("a.docx", "header1.xml", lambda xml: xml[:300])
    assert "header1.xml" in read("a.docx").warnings[0]


def test_a_damaged_slide_is_reported_and_its_error_is_not_indexed(read, tmp_path, edit_parts):
    deck = pptx.Presentation()
    for text in ("Lost.", "Kept."):
        deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text = text
    deck.save(tmp_path / "a.pptx")
    edit_parts("a.pptx", "slides/slide1.xml", lambda xml: xml[:300])
    reading = read("a.pptx")
    assert [chunk.text for chunk in reading.chunks] == ["Kept."]
    assert reading.warnings == ["cannot read slide 1", "no text on slide 1"]


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.xlsx"])
class TestBadFiles:
    def test_a_cut_off_file_fails(self, read, name):
        result = read(name, b"PK\x03\x04 and then nothing")
        assert result.failed
        assert result.reason.startswith("damaged")

    def test_another_kind_of_archive_fails(self, read, tmp_path, name):
        with ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("notes.txt", "hello")
        result = read(name)
        assert result.failed
        assert result.reason.startswith("damaged")

    def test_a_locked_file_is_skipped(self, read, name):
        result = read(name, bytes.fromhex("d0cf11e0a1b11ae1") + bytes(512))
        assert not result.failed
        assert "password" in result.reason

    def test_a_file_that_unpacks_past_the_limit_is_skipped(self, read, tmp_path, monkeypatch, name):
        monkeypatch.setattr("ingest.readers.package.MAX_UNPACKED_BYTES", 2**20)
        with ZipFile(tmp_path / name, "w", ZIP_DEFLATED) as archive:
            archive.writestr("word/document.xml", bytes(2**21))
        result = read(name)
        assert not result.failed
        assert "too large when unpacked" in result.reason
