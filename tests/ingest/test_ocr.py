import sqlite3
from contextlib import closing
from io import BytesIO

import pytest
from PIL import Image
from pypdfium2 import PdfDocument

from ingest.readers import ocr
from ingest.readers.ocr_engine import recognise
from ingest.readers.pdf.layout import lay_out
from ingest.sync import SCANS, Sync
from tests.ingest.pdfs import line, pdf, row, rule
from tests.ingest.projects import Project, counts

NOTICE = "The boiler is serviced on 14 March."


def picture(*lines):
    """The top left of a page, which is quick to read."""
    return PdfDocument(pdf(lines))[0].render(2, crop=(50, 600, 330, 60)).to_pil()


def scan(*images):
    content = BytesIO()
    images[0].save(content, "PDF", save_all=True, append_images=images[1:], resolution=144)
    return content.getvalue()


def mixed(*contents):
    document, content = PdfDocument.new(), BytesIO()
    for part in contents:
        document.import_pages(PdfDocument(part))
    document.save(content)
    return content.getvalue()


def test_scans_wait_for_the_extra_come_last_are_read_once_and_leave_with_their_file(tmp_path, monkeypatch):
    project = Project(tmp_path, {"z.md": "Plain."})
    (project.docs / "a.pdf").write_bytes(mixed(pdf([line(700, "Typed.")]), scan(picture(line(700, NOTICE)))))
    picture(line(700, "ACME", 30)).save(project.docs / "logo.png")
    with monkeypatch.context() as patch:
        patch.setattr(ocr, "is_installed", lambda: False)
        project.ingest()
        report = project.ingest()
    assert counts(report) == (0, 0, 2, 0)
    assert all('pip install ".[ocr]"' in problems[0]["reason"] for problems in (report.warnings, report.skipped))

    def stop_after_the_first_page(what, done, total):
        if what == SCANS and done:
            raise KeyboardInterrupt

    project.write({"z.md": "Edited."})
    sync = Sync.configured(project.embeddings, project.settings, roots=[project.docs])
    sync.on_progress = stop_after_the_first_page
    with pytest.raises(KeyboardInterrupt):
        sync.run()
    assert project.texts() == ["Edited.", "Typed."]

    # Only a page that comes from the cache can show this change.
    cache = project.home / "collections/default/ocr.db"
    with closing(sqlite3.connect(cache)) as database, database:
        database.execute("UPDATE pages SET page = replace(page, 'boiler', 'kettle')")
    (project.docs / "a.pdf").rename(project.docs / "b.pdf")
    report = project.ingest()
    assert (report.warnings, report.skipped) == ([], [{"path": "docs/logo.png", "reason": "no text in the file"}])
    with project.catalog() as catalog:
        chunks = [stored.chunk for page in catalog.added(0, 99) for stored in page if stored.source == "docs/b.pdf"]
    assert [(chunk.body, chunk.place) for chunk in chunks] == [
        ("Typed.", {"page": 1}),
        (NOTICE.replace("boiler", "kettle"), {"page": 2, "ocr": True}),
    ]
    assert counts(project.ingest()) == (0, 0, 2, 0)

    (project.docs / "b.pdf").unlink()
    project.ingest()
    assert b"serviced" not in cache.read_bytes()


@pytest.mark.parametrize("degrees", [2, 180])
def test_a_scanned_table_keeps_its_cells_however_the_page_was_fed(degrees):
    rows = [["Room", "Day", "Night"], ["Garden", "120", ""], ["Harbour", "", "95"], ["Tower", "140", "110"]]
    lines = [row(710 - 20 * n, cells, (72, 150, 210)) for n, cells in enumerate(rows)]
    lines += [rule(66, y, 260, y) for y in range(644, 725, 20)] + [rule(x, 644, x, 724) for x in (66, 144, 204, 260)]
    ((table,),) = lay_out([recognise(picture(*lines).rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white"))])
    assert [list(cells) for _, cells in (table.header, *table.rows)] == rows


def test_a_damaged_picture_or_cache_is_no_failure(tmp_path):
    project = Project(tmp_path, {"a.md": "Plain.", "b.png": "not a picture"})
    project.ingest(project.docs / "a.md")
    (project.home / "collections/default/ocr.db").write_bytes(b"damaged" * 1000)
    report = project.ingest()
    assert (report.failed, report.skipped[0]["reason"]) == ([], "a picture is damaged, or of an unknown type")
