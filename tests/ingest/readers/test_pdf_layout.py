import random
from textwrap import wrap

import pytest

from ingest.readers import pdf as reader
from ingest.readers.blocks import Code, Table
from ingest.readers.pdf.characters import mend_characters
from ingest.readers.pdf.layout import lay_out
from ingest.readers.pdf.page import Page, Rule, Span
from tests.ingest.pdfs import line, pdf, row, rule

STATEMENT = [["Details", "Paid out", "Paid in"], ["Seed", "120.00", ""], ["Moss", "", "340.00"], ["Fuel", "85.50", ""]]


@pytest.fixture
def blocks(tmp_path):
    def blocks(*pages, edit=lambda content: content):
        (tmp_path / "a.pdf").write_bytes(edit(pdf(*pages)))
        return list(reader.read(tmp_path / "a.pdf"))

    return blocks


def tables(blocks):
    return [[list(cells) for _, cells in (b.header, *b.rows)] for b in blocks if isinstance(b, Table)]


def words(blocks):
    return " ".join(word for block in blocks for word in getattr(block, "text", "").split())


def rows(grid, top=700, **style):
    return [row(top - 16 * n, cells, **style) for n, cells in enumerate(grid)]


def grid_rules(count, top=700, xs=(66, 194, 294, 394), every_row=True):
    ys = [top + 12 - 16 * n for n in range(count + 1)]
    across = [rule(xs[0], y, xs[-1], y) for y in (ys if every_row else [*ys[:2], ys[-1]])]
    return across + [rule(x, ys[0], x, ys[-1]) for x in xs]


@pytest.mark.parametrize("rules", [[], grid_rules(4), grid_rules(4, every_row=False)], ids=["none", "all", "columns"])
def test_empty_cells_keep_their_place(blocks, rules):
    assert tables(blocks([line(730, "The account stood as follows at the end of May."), *rows(STATEMENT), *rules])) == [
        STATEMENT
    ]


@pytest.mark.parametrize("ruled", [False, True])
def test_a_table_keeps_its_header_over_pages_even_with_an_empty_column(blocks, ruled):
    rest = [["Rent", "", "12.00"]]
    pages = [rows(STATEMENT, 140) + grid_rules(4, 140) * ruled, rows(rest) + grid_rules(1) * ruled]
    assert tables(blocks(*pages)) == [STATEMENT, STATEMENT[:1] + rest]


def test_a_new_table_on_the_next_page_keeps_its_own_header(blocks):
    other = [["Site", "Staff", "Vans"], ["Leeds", "12", "3"], ["York", "7", "1"]]
    assert tables(blocks(rows(STATEMENT, 140), rows(other))) == [STATEMENT, other]


def test_a_label_over_several_columns_is_part_of_their_names(blocks):
    body = [["Site", "In", "Out", "In", "Out"], ["Leeds", "11", "12", "13", "14"], ["York", "21", "22", "23", "24"]]
    ((names, *_),) = tables(blocks([row(716, ["2023", "2024"], (245, 445)), *rows(body)]))
    assert names == ["Site", "2023 In", "2023 Out", "2024 In", "2024 Out"]


def test_accounts_keep_their_headings_and_the_next_table_stays_apart(blocks):
    page = [
        row(700, ["", "2024", "2023"], font="Helvetica-Bold"),
        line(684, "Revenue:"),
        row(668, ["Goods", "$", "120", "$", "90"], (84, 180, 205, 280, 311)),
        row(652, ["Repairs", "30", "10"], (84, 211, 311)),
        row(636, ["Profit", "45", "20"], (72, 211, 311)),
        *rows([["Grade", "Days"], ["Junior", "25"], ["Senior", "28"]], 600),
    ]
    assert tables(blocks(page)) == [
        [
            ["", "2024", "2023"],
            ["Revenue / Goods", "$ 120", "$ 90"],
            ["Revenue / Repairs", "30", "10"],
            ["Profit", "45", "20"],
        ],
        [["Grade", "Days"], ["Junior", "25"], ["Senior", "28"]],
    ]


def test_a_lone_value_is_not_spread_over_the_columns_beside_it(blocks):
    grid = [
        ["Site", "Day", "Evening", "Night"],
        ["Leeds", "", "Ada", ""],
        ["York", "Bo", "Cy", "Di"],
        ["Hull", "Ed", "Flo", "Gil"],
    ]
    page = [*rows(grid[:1]), row(684, grid[1], (72, 200, 305)), *rows(grid[2:], 668)]
    assert tables(blocks(page)) == [grid]


def test_a_wrapped_cell_stays_in_its_row(blocks):
    lines = [
        ["Item", "Fee", "Note"],
        ["Storage of goods in the", "40", "Paid at the start of"],
        ["cold room", "", "each month"],
        ["Keys", "5", "Returned"],
    ]
    assert tables(blocks(rows(lines)))[0][1:] == [
        ["Storage of goods in the cold room", "40", "Paid at the start of each month"],
        ["Keys", "5", "Returned"],
    ]


@pytest.mark.parametrize(
    "lines",
    [
        rows([["1.", "Lock the door."], ["2.", "Hand in the key."], ["3.", "Sign out."]], xs=(72, 100)),
        rows([[f"{n}.1", "Part . . . . . . . . . .", f"{n}0"] for n in range(1, 5)], xs=(72, 100, 300)),
        rows([["Name:", "Ada"], ["Team:", "Sales"], ["Floor:", "3"]]),
    ],
    ids=["list", "contents", "form"],
)
def test_other_text_that_lines_up_is_no_table(blocks, lines):
    assert tables(blocks(lines)) == []


def test_code_is_no_table_and_keeps_its_spacing(blocks):
    code = rows([["width", "= 10"], ["height", "= 20"], ["depth", "= 30"]], xs=(72, 132), font="Courier")
    assert blocks([line(730, "Set these three values before you start."), *code])[-1] == Code(
        "width     = 10\nheight    = 20\ndepth     = 30"
    )


@pytest.mark.parametrize("seed", range(12))
def test_columns_are_read_in_order_however_they_were_drawn(blocks, seed):
    chance = random.Random(seed)
    vocabulary = ["the", "ledger", "of", "each", "harbour", "is", "kept", "under", "review", "in", "winter"]
    paragraphs = [" ".join(chance.choices(vocabulary, k=chance.randint(20, 50))).capitalize() + "." for _ in range(6)]
    count = chance.choice([2, 3])
    lines = [text for paragraph in paragraphs for text in [*wrap(paragraph, 96 // count), ""]]
    height = len(lines) // count + 1
    placed = [(700 - n % height * 12, 50 + n // height * 530 // count, text) for n, text in enumerate(lines) if text]
    placed = [placed, placed[::-1], sorted(placed, reverse=True), chance.sample(placed, len(placed))][seed % 4]
    title = "A title that runs across the whole width of the page"
    page = [line(y, text, x=x) for y, x, text in placed] + [line(740, title, 20)]
    assert words(blocks(page)) == " ".join([title, *paragraphs])


@pytest.mark.parametrize("mark", ["/Helvetica 7 Tf 4 Ts", "4 Ts"])
def test_a_superscript_stays_apart_from_its_number(blocks, mark):
    text = f"BT /Helvetica 10 Tf 72 700 Td (Pay $250) Tj {mark} (1) Tj /Helvetica 10 Tf 0 Ts (, once.) Tj ET"
    assert words(blocks([text])) == "Pay $250^1, once."


@pytest.mark.parametrize(
    "mark",
    ["0.8 g BT /Helvetica 40 Tf 0.7 0.7 -0.7 0.7 90 600 Tm (DRAFT) Tj ET 0 g", f"0.8 g {line(400, 'DRAFT', 60)} 0 g"],
    ids=["diagonal", "level"],
)
def test_a_watermark_is_left_out_and_a_pale_remark_is_not(blocks, mark):
    page = [mark, line(700, "Give notice."), f"0.7 g {line(650, 'In writing.')}"]
    assert words(blocks(page)) == "Give notice. In writing."


def test_a_font_s_own_superscript_stays_apart_too(blocks):
    font = b"""/Font<</Marks<</Type/Font/Subtype/Type3/FontBBox[0 0 1000 1000]/FontMatrix[.001 0 0 .001 0 0]
        /FirstChar 49/LastChar 49/Widths[400]/Encoding<</Differences[49/one]>>/CharProcs<</one 9 0 R>>>>"""
    glyph = b"9 0 obj\n<</Length 42>>\nstream\n400 0 0 400 300 800 d1 0 400 300 400 re f \nendstream\nendobj\ntrailer"
    text = "BT /Helvetica 10 Tf 72 700 Td (Pay $250) Tj /Marks 10 Tf (1) Tj ET"
    found = blocks([text], edit=lambda content: content.replace(b"/Font<<", font).replace(b"trailer", glyph))
    assert words(found) == "Pay $250^1"


def test_letter_spacing_makes_no_spaces(blocks):
    letters = " -300 ".join(f"({letter})" for letter in "FINAL NOTICE")
    assert words(blocks([f"BT /Helvetica 10 Tf 72 700 Td [{letters}] TJ ET"])) == "FINAL NOTICE"


def test_struck_out_text_is_left_out_and_underlined_text_is_not(blocks):
    page = [line(700, "Within 3014 days", font="Courier"), rule(72, 698, 108, 698)]
    assert words(blocks([*page, rule(114, 703, 126, 703)])) == "Within 14 days"
    note = b"/Annots[<</Subtype/StrikeOut/Rect[114 698 126 708]/QuadPoints[114 708 126 708 114 698 126 698]>>]/Contents"
    assert words(blocks(page, edit=lambda content: content.replace(b"/Contents", note))) == "Within 14 days"


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("押 金 为 3 0 0 元", "押金为300元"),
        ("借用 会议室 须 登记 Wi-Fi", "借用会议室须登记 Wi-Fi"),
        ("第三条 押金", "第三条 押金"),
        ("甲方：张三 乙方：李四", "甲方：张三 乙方：李四"),
        ("\u2ec4\u2ed4的班\u2ecb，\u2f08数", "西门的班车，人数"),
        ("of\ufb01ce", "office"),
    ],
)
def test_characters_are_those_that_a_reader_would_type(stored, shown):
    assert mend_characters(stored) == shown


def test_titles_that_count_the_pages_are_no_running_heads(blocks):
    pages = ([line(750, f"Step {n}", 18), line(700, "Turn the handle once.")] for n in (1, 2, 3))
    assert words(blocks(*pages)) == " ".join(f"Step {n} Turn the handle once." for n in (1, 2, 3))


@pytest.mark.parametrize("seed", range(60))
def test_no_word_is_lost_however_a_page_is_laid_out(seed):
    chance = random.Random(seed)
    page, xs = Page(0, 800), sorted(chance.sample(range(40, 560, 65), chance.randint(2, 6)))
    for y in range(120, 120 + 14 * chance.randint(2, 25), 14):
        for x in chance.sample(xs, chance.randint(0, len(xs))):
            text = chance.choice(["w{}x", "{}", "A w{}x of it"]).format(7000 + len(page.spans))
            left, bold = x + chance.choice([3, 3, 3, 20]), chance.random() < 0.2
            page.spans.append(Span(text, left, left + chance.choice([20, 40, 90]), y, 10, bold, order=len(page.spans)))
        if chance.random() < 0.6:
            page.horizontals.append(Rule(y + 3, *sorted(chance.sample(xs, 2))))
    page.verticals = [Rule(x, 109, chance.choice([y + 3, 151])) for x in xs if seed % 2]
    count = len(page.spans)
    (found,) = lay_out([page])
    text = f"{words(found)} {tables(found)}"
    assert [n for n in range(7000, 7000 + count) if str(n) not in text] == []
