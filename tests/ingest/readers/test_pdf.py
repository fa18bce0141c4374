import pytest

from ingest.worker import Unreadable
from tests.ingest.pdfs import line, pdf


def test_large_and_bold_lines_are_headings_and_gaps_end_paragraphs(read):
    page = [
        line(700, "Handbook", 20),
        line(660, "Leave", font="Helvetica-Bold"),
        line(630, "Everyone gets fifteen days"),
        line(618, "Monday to Friday."),
        line(590, "Ask first."),
    ]
    (chunk,) = read("a.pdf", pdf(page)).chunks
    assert chunk.text == "Handbook > Leave\nEveryone gets fifteen days\nMonday to Friday.\n\nAsk first."


def test_a_word_broken_at_a_line_end_is_joined_unless_it_is_a_compound(read):
    page = [line(700, "Our part-time staff get an allow-"), line(688, "ance for part-"), line(676, "time work.")]
    assert read("a.pdf", pdf(page)).chunks[0].body == "Our part-time staff get an allowance for part-time work."


def test_a_sentence_that_runs_over_the_page_stays_whole(read):
    content = pdf([line(100, "The office is closed on"), line(40, "1")], [line(700, "public holidays. Plan ahead.")])
    assert [(chunk.body, chunk.place) for chunk in read("a.pdf", content).chunks] == [
        ("The office is closed on\npublic holidays.", {"page": 1}),
        ("Plan ahead.", {"page": 2}),
    ]


def test_a_running_head_is_kept_once(read):
    content = pdf(*([line(760, f"Handbook, page {n}"), line(600, f"Rule {n} holds.")] for n in (1, 2, 3)))
    bodies = [chunk.body for chunk in read("a.pdf", content).chunks]
    assert bodies == ["Handbook, page 1\n\nRule 1 holds.", "Rule 2 holds.", "Rule 3 holds."]


def test_pages_without_text_are_named(read):
    text = [line(700, "Words.")]
    reading = read("a.pdf", pdf(text, [], text, [], [], []))
    assert reading.warnings == ["no text on pages 2, 4-6"]
    assert [chunk.place["page"] for chunk in reading.chunks] == [1, 3]


def test_a_page_that_is_stored_on_its_side_keeps_its_paragraphs(read):
    lines = [(100, "One."), (112, "Two."), (150, "Three.")]
    content = pdf([f"BT /Helvetica 10 Tf 0 1 -1 0 {x} 72 Tm ({text}) Tj ET" for x, text in lines])
    assert read("a.pdf", content.replace(b"/Contents", b"/Rotate 90/Contents")).chunks[0].body == "One.\nTwo.\n\nThree."


def test_what_is_typed_into_a_form_is_read(read):
    field = b"9 0 obj\n<</Subtype/Widget/FT/Tx/T(name)/V(Alice)/DA(/Helv 10 Tf)/F 4/Rect[120 690 300 715]>>\nendobj\n"
    content = pdf([line(700, "Name:")]).replace(b"trailer", field + b"trailer")
    content = content.replace(b"/Contents", b"/Annots[9 0 R]/Contents")
    content = content.replace(b"/Catalog", b"/Catalog/AcroForm<</Fields[9 0 R]>>")
    assert read("a.pdf", content).chunks[0].body.split() == ["Name:", "Alice"]


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<{'11' * 32}>/U<{'22' * 32}>>>"


@pytest.mark.parametrize(
    ("content", "result"),
    [
        (pdf([]), Unreadable("no text on page 1", failed=False, empty=True)),
        (pdf([], trailer=LOCK), Unreadable("needs a password; save a copy without one", failed=False)),
        (b"%PDF-1.4 and then nothing", Unreadable("damaged, or not a PDF file", failed=True)),
    ],
    ids=["blank", "locked", "damaged"],
)
def test_an_unreadable_pdf_gives_its_reason(read, content, result):
    assert read("a.pdf", content) == result
