from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pptx
import pytest

from ingest.readers import read_blocks
from ingest.readers.blocks import Picture
from tests.ingest.readers.samples import add_boxes, define_list, fill, numbered, picture, word_xml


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
    assert chunk.text == "Handbook > 年假\nAsk first.\n\n1. Apply\n\n2. Wait\n\nInternal"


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
        result = read(name, Path(__file__).with_name("locked.ole").read_bytes())
        assert not result.failed
        assert "password" in result.reason

    def test_a_file_that_unpacks_past_the_limit_is_skipped(self, read, tmp_path, monkeypatch, name):
        monkeypatch.setattr("ingest.readers.package.MAX_UNPACKED_BYTES", 2**20)
        with ZipFile(tmp_path / name, "w", ZIP_DEFLATED) as archive:
            archive.writestr("word/document.xml", bytes(2**21))
        result = read(name)
        assert not result.failed
        assert "too large when unpacked" in result.reason


def test_a_list_counts_on_under_another_id_until_it_is_restarted(read, tmp_path):
    document = docx.Document()
    numbering = define_list(document, ("chineseCounting", "第%1条"), ("decimal", "%1.%2"), ids=(90, 91, 92))
    numbering[-1].append(word_xml('<w:lvlOverride w:ilvl="0"><w:startOverride w:val="11"/></w:lvlOverride>'))
    for level, list_id in [(0, 90), (1, 90), (0, 91), (1, 90), (1, 91), (0, 92), (0, 92)]:
        numbered(document.add_paragraph("Pay."), level, list_id)
    document.save(tmp_path / "a.docx")
    labels = read("a.docx").chunks[0].body.replace("Pay.", "").split()
    assert labels == ["第一条", "1.1", "第二条", "2.1", "2.2", "第十一条", "第十二条"]


def test_equations_comments_and_form_boxes_stand_where_they_belong(read, tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Take ")
    parts = "<m:num><m:r><m:t>weight</m:t></m:r></m:num><m:den><m:r><m:t>70</m:t></m:r></m:den>"
    paragraph._p.append(word_xml(f"<m:oMath><m:f>{parts}</m:f></m:oMath>"))
    document.add_comment(paragraph.add_run(" tablets."), text="Too many?", author="Ada")
    paragraph = document.add_paragraph("Agreed: ")
    state = '<w:ffData><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox></w:ffData>'
    paragraph._p.append(word_xml(f'<w:r><w:fldChar w:fldCharType="begin">{state}</w:fldChar></w:r>'))
    paragraph._p.append(word_xml('<w:r><w:fldChar w:fldCharType="end"/></w:r>'))
    document.save(tmp_path / "a.docx")
    assert read("a.docx").chunks[0].body == (
        "Take $\\frac{weight}{70}$ tablets.\n\n(Comment by Ada: Too many?)\n\nAgreed: ☑"
    )


@pytest.mark.parametrize(
    ("note", "body"),
    [
        ("Not for trade.", "It lasts three years (footnote: Not for trade). Keep it."),
        ("No. " * 70, "It lasts three years. Keep it.\n\nFootnote: " + " ".join(["No."] * 70)),
    ],
    ids=["short", "long"],
)
def test_a_footnote_stays_with_what_it_qualifies(read, note, body):
    source = rf"{{\rtf1 It lasts three years.{{\super\chftn}}{{\footnote {note}}} Keep it.\par}}"
    assert read("a.rtf", source, tokens=500).chunks[0].body == body


def test_a_row_that_starts_late_keeps_its_columns(read, tmp_path):
    document = docx.Document()
    row = fill(document.add_table(3, 3), [["a", "b", "c"], ["x", "1", "2"], ["", "3", "4"]]).rows[2]._tr
    row.remove(row.tc_lst[0])
    row.get_or_add_trPr().append(word_xml('<w:gridBefore w:val="1"/>'))
    document.save(tmp_path / "a.docx")
    assert read("a.docx").chunks[0].body.endswith("| x | 1 | 2 |\n|  | 3 | 4 |")


@pytest.mark.parametrize(
    ("boxes", "body"),
    [
        ([["Solo", "Team", "Firm"], ["$9", "$29", "$79"]], "Solo\n$9\n\nTeam\n$29\n\nFirm\n$79"),
        ([["Solo", "$9"], ["Team", "$29"], ["Firm", "$79"]], "Solo $9\n\nTeam $29\n\nFirm $79"),
        (
            [["", "Solo", "Team"], ["Price", "$9", "$29"], ["Help", "mail", "phone"]],
            "|  | Solo | Team |\n|-|-|-|\n| Price | $9 | $29 |\n| Help | mail | phone |",
        ),
    ],
    ids=["columns", "rows", "table"],
)
def test_a_label_on_a_slide_stays_with_its_values(read, tmp_path, boxes, body):
    deck = pptx.Presentation()
    add_boxes(deck.slides.add_slide(deck.slide_layouts[6]), boxes)
    deck.save(tmp_path / "a.pptx")
    assert read("a.pptx").chunks[0].body == body


def test_placeholders_stand_where_their_layout_puts_them_and_struck_text_is_dropped(read, tmp_path):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[4]).shapes
    for shape, text in zip(list(shapes), ["Plans", "Solo", "One seat", "Team", "Ten seats"], strict=True):
        shape.text = text
        shapes._spTree.insert(2, shape._element)
    (old := shape.text_frame.paragraphs[0].add_run()).text = " or five"
    old._r.get_or_add_rPr().set("strike", "sngStrike")
    deck.save(tmp_path / "a.pptx")
    assert read("a.pptx").chunks[0].text == "Plans\nSolo\n- One seat\n\nTeam\n- Ten seats"


@pytest.mark.parametrize("text", ["", "A logo."])
def test_a_picture_is_handed_on_only_where_there_is_no_text(tmp_path, text):
    document, deck = docx.Document(), pptx.Presentation()
    document.add_paragraph(text)
    document.add_picture(picture())
    document.save(tmp_path / "a.docx")
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.shapes.add_picture(picture(), 0, 0)
    add_boxes(slide, [[text]])
    deck.save(tmp_path / "a.pptx")
    for name in ("a.docx", "a.pptx"):
        pictures = [block.data for block in read_blocks(tmp_path / name) if isinstance(block, Picture)]
        assert pictures == ([] if text else [picture().getvalue()])
