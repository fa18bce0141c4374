from zipfile import ZipFile

import pytest

NAMES = {"office": "office", "text": "text", "style": "style", "draw": "drawing"}
SPACES = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in NAMES.items())
CLAUSES = """<text:list-style style:name="L">
    <text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/>
    <text:list-level-style-number text:level="2" style:num-format="1" text:display-levels="2"/></text:list-style>"""


@pytest.fixture
def body(read, tmp_path):
    def body(text, **parts):
        content = f"<office:automatic-styles>{CLAUSES}</office:automatic-styles>"
        content += f"<office:body><office:text>{text}</office:text></office:body>"
        with ZipFile(tmp_path / "a.odt", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.text")
            archive.writestr("content.xml", f"<office:document-content {SPACES}>{content}</office:document-content>")
            for name, part in parts.items():
                archive.writestr(f"{name}/content.xml", part)
        return read("a.odt").chunks[0].body

    return body


def item(content):
    return f"<text:list-item>{content}</text:list-item>"


def test_clauses_count_on_after_a_paragraph(body):
    clause = f"<text:list>{item('<text:p>Pay.</text:p>')}</text:list>"
    first = f'<text:list text:style-name="L">{item(f"<text:p>Rent.</text:p>{clause}")}</text:list>'
    second = f'<text:list text:style-name="L" text:continue-numbering="true">{item(clause)}</text:list>'
    assert body(f"{first}<text:p>Then:</text:p>{second}") == "1. Rent.\n\n   1.1 Pay.\n\nThen:\n\n1.2 Pay."


def test_a_formula_and_a_footnote_stand_in_their_sentence_and_a_comment_after_it(body):
    formula = '<draw:frame><draw:object href="./F"/></draw:frame>'
    comment = "<office:annotation><creator>Ada</creator><text:p>Sure?</text:p></office:annotation>"
    note = "<text:note-citation>1</text:note-citation><text:note-body><text:p>Adults only.</text:p></text:note-body>"
    text = f"<text:p>Take {comment}{formula} a day.<text:note>{note}</text:note></text:p>"
    assert body(text, F="<math><msup><mn>10</mn><mn>3</mn></msup></math>") == (
        "Take $10^{3}$ a day (footnote: Adults only).\n\n(Comment by Ada: Sure?)"
    )
