"""Ingest of each format, and answers, at a small size and at ten times that, to show what grows faster than its job."""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from email.message import EmailMessage
from mailbox import mbox
from pathlib import Path

from benchmarks.process import convert, timed

WORDS = [
    "ledger", "harbour", "invoice", "night", "crate", "signal", "orchard", "permit", "engine", "winter", "the", "of",
    "route", "budget", "sensor", "archive", "tenant", "river", "quota", "shift", "cable", "review", "is", "and",
]  # fmt: skip
CHINESE_WORDS = [
    "账本", "港口", "发票", "夜班", "货箱", "信号", "果园", "许可", "引擎", "冬季", "路线", "预算", "的", "是", "和",
]  # fmt: skip
chance = random.Random(7)
Maker = Callable[[Path, int], object]


def sentence(words: int = 12) -> str:
    return f"{' '.join(chance.choices(WORDS, k=words)).capitalize()} {chance.randrange(10**4)}."


def paragraph() -> str:
    return " ".join(sentence() for _ in range(8))


def chinese_paragraph() -> str:
    return "".join(f"{''.join(chance.choices(CHINESE_WORDS, k=12))}{chance.randrange(10**4)}。" for _ in range(8))


def text(suffix: str, unit: Callable[[int], str], around: str = "{}") -> Maker:
    return lambda folder, n: (folder / f"a{suffix}").write_text(around.format("".join(map(unit, range(n)))), "utf-8")


def pdf(folder: Path, pages: int) -> None:
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(folder / "a.pdf"))
    for _ in range(pages):
        for line in range(24):
            canvas.drawString(40, 800 - 14 * line, sentence())
        canvas.showPage()
    canvas.save()


def xlsx(folder: Path, rows: int) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (["id", "item"], *([n, sentence(2)] for n in range(rows))):
        sheet.append(row)
    book.save(folder / "a.xlsx")


def docx(folder: Path, paragraphs: int) -> None:
    from docx import Document

    document = Document()
    for _ in range(paragraphs):
        document.add_paragraph(paragraph())
    document.save(str(folder / "a.docx"))


def pptx(folder: Path, slides: int) -> None:
    from pptx import Presentation

    deck = Presentation()
    for _ in range(slides):
        deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = paragraph()
    deck.save(str(folder / "a.pptx"))


def files(folder: Path, count: int) -> None:
    for n in range(count):
        (folder / f"{n}.txt").write_text(sentence(), "utf-8")


def mail(folder: Path, count: int) -> None:
    box = mbox(folder / "a.mbox")
    for _ in range(count):
        message = EmailMessage()
        message["From"], message["Subject"] = "ada@example.test", sentence(4)
        message.set_content(paragraph())
        box.add(message)
    box.close()


def scan(folder: Path, pages: int) -> None:
    from pypdfium2 import PdfDocument

    pdf(folder, pages)
    first, *rest = (page.render(scale=2).to_pil() for page in PdfDocument((folder / "a.pdf").read_bytes()))
    first.save(folder / "a.pdf", save_all=True, append_images=rest, resolution=144)


def converted(make: Maker, suffix: str) -> Maker:
    def make_and_convert(folder: Path, size: int) -> None:
        make(folder, size)
        [source] = folder.iterdir()
        convert([source], suffix, folder, folder.parent / "profile")
        source.unlink()

    return make_and_convert


INPUTS: dict[str, tuple[Maker, int, str]] = {
    "pdf": (pdf, 1000, "pages"),
    "xlsx": (xlsx, 100_000, "rows"),
    "files": (files, 20_000, "files"),
    "line": (text(".txt", lambda _: " ".join(sentence() for _ in range(12)) + " "), 20_000, "kB"),
    "docx": (docx, 500, "paragraphs"),
    "pptx": (pptx, 500, "slides"),
    "csv": (text(".csv", lambda n: f"{n},{sentence(2)}\n", "id,item\n{}"), 10_000, "rows"),
    "html": (text(".html", lambda n: f"<h2>Part {n}</h2><p>{paragraph()}</p>"), 500, "sections"),
    "jsonl": (text(".jsonl", lambda n: json.dumps({"id": n, "note": sentence()}) + "\n"), 5000, "records"),
    "code": (text(".py", lambda n: f'def step_{n}():\n    return "{sentence()}"\n\n\n'), 5000, "functions"),
    **{suffix: (converted(docx, suffix), 1000, "paragraphs") for suffix in ("doc", "odt", "rtf", "epub")},
    **{suffix: (converted(xlsx, suffix), 20_000, "rows") for suffix in ("xls", "ods")},
    **{suffix: (converted(pptx, suffix), 500, "slides") for suffix in ("ppt", "odp")},
    "mbox": (mail, 1000, "messages"),
    "scan": (scan, 20, "pages"),
    "chinese": (text(".md", lambda _: f"{chinese_paragraph()}\n\n"), 1000, "paragraphs"),
    "mixed": (text(".md", lambda n: f"# {n}\n\n{chinese_paragraph() if n % 2 else paragraph()}\n\n"), 1000, "sections"),
}


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--only", nargs="+", choices=INPUTS, default=list(INPUTS))
    for name in arguments.parse_args().only:
        make, large, unit = INPUTS[name]
        for size in (large // 10, large):
            with tempfile.TemporaryDirectory() as scratch:
                docs, home = Path(scratch, "docs"), Path(scratch, "home")
                docs.mkdir()
                make(docs, size)
                ran = timed(sys.executable, "-m", "ingest", docs, "--home", home, "--json")
                answer = timed(sys.executable, "-m", "rag_memory.chat", "Which permit?", "--home", home)
                chunks = json.loads(ran.output)["chunks"]
                print(f"{name}, {size} {unit}: {chunks} chunks, {ran[:2]}; one-shot answer {answer[:2]}", flush=True)
