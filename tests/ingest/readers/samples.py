"""A document, a deck and a workbook that hold what is easily misread.

saved_as.zip has them as LibreOffice saves them in the other formats. To renew it, write them to a folder with
`python -m tests.ingest.readers.samples FOLDER`, and run `soffice --convert-to SUFFIX` on each.
"""

import sys
from datetime import date
from io import BytesIO
from pathlib import Path

import docx
import pptx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from PIL import Image


def word_xml(source):
    name, _, rest = source.replace(">", " >", 1).replace("/ >", " />", 1).partition(" ")
    return parse_xml(f"{name} {nsdecls('w', 'm')} {rest}")


def define_list(document, *levels, ids=(90,)):
    rules = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{style}"/>{"<w:isLgl/>" * ("." in label)}'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for level, (style, label) in enumerate(levels)
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, word_xml(f'<w:abstractNum w:abstractNumId="90">{rules}</w:abstractNum>'))
    for number in ids:
        numbering.append(word_xml(f'<w:num w:numId="{number}"><w:abstractNumId w:val="90"/></w:num>'))
    return numbering


def numbered(paragraph, level=0, list_id=90):
    properties = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
    paragraph._p.get_or_add_pPr().append(word_xml(properties))


def fill(table, rows):
    for number, row in enumerate(rows):
        for column, text in enumerate(row):
            table.cell(number, column).text = text
    return table


def picture():
    Image.new("RGB", (40, 30), "red").save(data := BytesIO(), "PNG")
    return data


def terms(path):
    document = docx.Document()
    define_list(document, ("chineseCounting", "第%1条"), ("decimalEnclosedCircle", "%2"), ("lowerLetter", "(%3)"))
    numbered(document.add_heading("总则", 1))
    numbered(document.add_paragraph("Pay first."), 1)
    numbered(document.add_paragraph("By card."), 2)
    document.add_paragraph("Then wait.")
    numbered(document.add_paragraph("Collect it."), 1)
    paragraph = document.add_paragraph()
    for text, style in [("It costs $250", ""), ("1", "superscript"), (" within ", ""), ("30", "strike")]:
        setattr(paragraph.add_run(text).font, style or "italic", True)
    for text, style in [("21", "double_strike"), ("7", "hidden"), (" 14 days", "bold")]:
        setattr(paragraph.add_run(text).font, style, True)
    paragraph._p.append(word_xml('<w:del w:id="1" w:author="A"><w:r><w:delText> or never</w:delText></w:r></w:del>'))
    paragraph = document.add_paragraph()
    for font, code, text in [
        ("Wingdings 2", "F052", "合格 "),
        ("Wingdings", "F0A8", "不合格 "),
        ("Symbol", "F0B3", "5"),
    ]:
        paragraph._p.append(word_xml(f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'))
        paragraph.add_run(text)
    table = fill(document.add_table(3, 3), [["Branch", "2024"], ["", "Revenue", "Cost"], ["Oslo", "12", "7"]])
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 1).merge(table.cell(0, 2))
    document.save(path)


def add_boxes(slide, rows):
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            slide.shapes.add_textbox(
                500_000 + column * 2_800_000, 2_000_000 + row * 900_000, 2_500_000, 700_000
            ).text = text


def plans(path):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Plans"
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    add_boxes(slide, [["Solo", "Studio"], ["9 euros", "29 euros"]])
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    fill(
        shapes.add_table(3, 3, 0, 0, 6_000_000, 2_000_000).table, [["Item", "A", "B"], ["x", "", "2"], ["y", "3", "4"]]
    )
    paragraph = shapes.add_textbox(0, 3_000_000, 5_000_000, 500_000).text_frame.paragraphs[0]
    paragraph.add_run().text = "$250"
    (mark := paragraph.add_run()).text = "1"
    mark._r.get_or_add_rPr().set("baseline", "30000")
    deck.save(path)


def prices(path):
    workbook = Workbook()
    sheet = workbook.active
    sheet.title = "Shelves"
    changed = CellRichText(TextBlock(InlineFont(strike=True), "May"), TextBlock(InlineFont(), "June"))
    header = [["Item", "Price", None, "From"], [None, "Net", "Off"]]
    for row in [
        ["Unit: EUR"],
        *header,
        ["Oak", 79, 0.5],
        ["Oak", 1064, 1 / 3, date(2024, 2, 1)],
        ["Ash", 5, 0, changed],
    ]:
        sheet.append(row)
    for cells in ("A2:A3", "B2:C2", "D2:D3"):
        sheet.merge_cells(cells)
    for cell in sheet[4]:
        cell.font = Font(strike=True)
    sheet["B5"].number_format, sheet["C5"].number_format, sheet["D5"].number_format = "#,##0.00", "0%", "d/m/yy"
    sheet.row_dimensions[6].hidden = True
    workbook.save(path)


BUILDERS = {"terms.docx": terms, "plans.pptx": plans, "prices.xlsx": prices}

if __name__ == "__main__":
    for name, build in BUILDERS.items():
        build(Path(sys.argv[1], name))
