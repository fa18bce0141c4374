"""Made-up reports with tables of known content, as PDFs from ReportLab and from LibreOffice's Writer and Calc."""

import random
from dataclasses import dataclass
from pathlib import Path

from benchmarks.process import convert

WORDS = {
    "en": """ledger harbour invoice night crate signal orchard permit engine winter route budget sensor archive tenant
        river quota shift cable review freight licence depot garden audit margin pallet surplus tariff voucher""",
    "zh": """仓库 运输 发票 夜班 设备 信号 许可 预算 档案 租户 配额 电缆 审计 利润 关税 凭证 门店 维修 培训 差旅
        采购 保险 广告 水电 研发 包装 咨询 税金 折旧 招聘""",
}
LOOKS = ["grid", "rows", "columns", "header", "none"]
"""Where a table has rules."""
SHAPES = ["plain", "empty cells", "two-row header", "wrapped", "long", "words"]


@dataclass
class Sample:
    language: str
    look: str
    shape: str
    prose: list[str]
    header: list[list[str]]
    """With two rows, each label in the first covers its own column and the blank one after it."""
    rows: list[list[str]]
    align: str
    bold: bool

    @property
    def names(self) -> list[str]:
        if len(self.header) == 1:
            return self.header[0]
        top, below = self.header
        return [f"{top[n] or top[n - 1]} {name}" for n, name in enumerate(below)]

    @property
    def widths(self) -> list[float]:
        shares = [
            2 if max(len(cell.encode()) for cell in column) > 14 else 1 for column in zip(*self.rows, strict=True)
        ]
        return [450 * share / max(sum(shares), 5) for share in shares]


def make_sample(chance: random.Random, look: str, shape: str) -> Sample:
    language = chance.choice(["en", "en", "zh"])
    words, space, stop = WORDS[language].split(), " " * (language == "en"), ".。"[language == "zh"]

    def phrase(count: int) -> str:
        return space.join(chance.sample(words, count)).capitalize()

    width = 5 if shape == "two-row header" else chance.randint(3, 5)
    header = [[word.capitalize() for word in chance.sample(words, width)]]
    if shape == "two-row header":
        first, one, other, *names = header[0]
        one, other = chance.choice([(one, other), ("2023", "2024")])
        header = [[first, one, "", other, ""], ["", *names, *names]]
    forms = chance.choices(["{:,.0f}", "{:.2f}", "${:,.2f}", "{:.0f}%", "({:.0f})"], k=width - 1)
    rows = []
    for label in dict.fromkeys(phrase(2) for _ in range(75 if shape == "long" else chance.randint(4, 9))):
        cells = [form.format(chance.uniform(1, 10 ** chance.randint(2, 4))) for form in forms]
        if shape == "empty cells":
            cells[chance.randrange(len(cells))] = ""
        elif shape == "wrapped":
            label, cells[-1] = phrase(chance.choice([2, 2, 7])), phrase(chance.randint(2, 12))
        elif shape == "words":
            cells = [phrase(1) for _ in cells]
        rows.append([label, *cells])
    prose = [space.join(phrase(chance.randint(6, 14)) + stop for _ in range(4)) for _ in range(2)]
    align = chance.choice(["left", "center"] if shape in ("wrapped", "words") else ["left", "right", "center"])
    return Sample(language, look, shape, prose, header, rows, align, chance.random() < 0.7)


def write_samples(folder: Path, seed: int) -> dict[Path, Sample]:
    chance, samples = random.Random(seed), {}
    for suffix, write in ((".pdf", _reportlab), (".docx", _word), (".xlsx", _excel)):
        for look in LOOKS:
            for shape in SHAPES:
                path = folder / f"{suffix[1:]}, {look}, {shape}.pdf"
                samples[path] = make_sample(chance, look, shape)
                if not path.exists():
                    write(path.with_suffix(suffix), samples[path])
    if sources := [path for path in folder.glob("*.???x") if not path.with_suffix(".pdf").exists()]:
        convert(sources, "pdf", folder, folder / "profile")
    return samples


def _sides(sample: Sample, row: int) -> list[str]:
    ends_header = row == len(sample.header) - 1
    below = {"grid": True, "rows": True, "columns": ends_header, "header": ends_header}.get(sample.look)
    last = row == len(sample.header) + len(sample.rows) - 1
    framed = sample.look != "none"
    beside = ["left", "right"] * (sample.look in ("grid", "columns"))
    return ["top"] * (framed and not row) + beside + ["bottom"] * bool(below or (framed and last))


def _merges(sample: Sample) -> list[tuple[int, int, int, int]]:
    """As first row and column, and last row and column."""
    return [(0, 0, 1, 0), (0, 1, 0, 2), (0, 3, 0, 4)] if len(sample.header) == 2 else []


def _alignment(sample: Sample, row: int, column: int) -> str:
    return "left" if not column else "center" if row < len(sample.header) - 1 else sample.align


def _reportlab(path: Path, sample: Sample) -> None:
    from reportlab.lib.styles import ParagraphStyle
    from reportlab.pdfbase.cidfonts import UnicodeCIDFont
    from reportlab.pdfbase.pdfmetrics import registerFont
    from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

    registerFont(UnicodeCIDFont("STSong-Light"))

    def paragraph(text: str, bold: bool = False, align: str = "left") -> Paragraph:
        font = "STSong-Light" if sample.language == "zh" else "Helvetica" + "-Bold" * bold
        alignment, wrap = ["left", "center", "right"].index(align), "CJK" if sample.language == "zh" else None
        return Paragraph(text, ParagraphStyle("", fontName=font, alignment=alignment, wordWrap=wrap, spaceAfter=8))

    grid = sample.header + sample.rows
    cells = [
        [
            paragraph(text, sample.bold and r < len(sample.header), _alignment(sample, r, c))
            for c, text in enumerate(row)
        ]
        for r, row in enumerate(grid)
    ]
    lines = {"top": "LINEABOVE", "bottom": "LINEBELOW", "left": "LINEBEFORE", "right": "LINEAFTER"}
    style = [(lines[side], (0, r), (-1, r), 0.5, "black") for r in range(len(grid)) for side in _sides(sample, r)]
    style += [("SPAN", (c, r), (last_c, last_r)) for r, c, last_r, last_c in _merges(sample)]
    table = Table(cells, sample.widths, style=style, spaceAfter=10)
    SimpleDocTemplate(str(path)).build([paragraph(sample.prose[0]), table, paragraph(sample.prose[1])])


def _word(path: Path, sample: Sample) -> None:
    from docx import Document
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls
    from docx.shared import Pt

    document, grid = Document(), sample.header + sample.rows
    document.add_paragraph(sample.prose[0])
    table = document.add_table(len(grid), len(grid[0]))
    table.autofit = False
    for column, width in zip(table.columns, sample.widths, strict=True):
        column.width = Pt(width)
    for r, (row, texts) in enumerate(zip(table.rows, grid, strict=True)):
        borders = "".join(f'<w:{side} w:val="single" w:sz="4"/>' for side in _sides(sample, r))
        for c, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width = Pt(sample.widths[c])
            cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{borders}</w:tcBorders>"))
            paragraph = cell.paragraphs[0]
            paragraph.alignment = ["left", "center", "right"].index(_alignment(sample, r, c))
            paragraph.paragraph_format.space_after = Pt(0)
            if text:
                paragraph.add_run(text).bold = sample.bold and r < len(sample.header)
    for r, c, last_r, last_c in _merges(sample):
        table.cell(r, c).merge(table.cell(last_r, last_c))
    document.add_paragraph(sample.prose[1])
    document.save(str(path))


def _excel(path: Path, sample: Sample) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Border, Font, Side

    book = Workbook()
    sheet = book.active
    sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
    for r, row in enumerate(sample.header + sample.rows):
        sheet.row_dimensions[r + 1].height = 15 * (1 + max(len(text.encode()) for text in row) // 22)
        for c, text in enumerate(row):
            cell = sheet.cell(r + 1, c + 1, text)
            cell.font = Font(size=10, bold=sample.bold and r < len(sample.header))
            cell.alignment = Alignment(horizontal=_alignment(sample, r, c), wrap_text=True)
            cell.border = Border(**dict.fromkeys(_sides(sample, r), Side("thin")))
            sheet.column_dimensions[cell.column_letter].width = sample.widths[c] / 5.5
    for r, c, last_r, last_c in _merges(sample):
        sheet.merge_cells(None, r + 1, c + 1, last_r + 1, last_c + 1)
    book.save(path)
