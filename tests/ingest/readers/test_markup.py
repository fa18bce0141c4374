from zipfile import ZipFile

import pytest

from ingest.readers import markdown
from ingest.readers.blocks import Metadata


def outline(reading):
    return [(chunk.heading, chunk.body) for chunk in reading.chunks]


def test_markdown_chunks_know_their_trail_and_lines(read):
    text = "---\ntitle: Guide\n---\n# Leave #\n\nAsk first.\nThen go.\n\nSick **days**\n---\n\n- Call in\n- Rest\n"
    reading = read("a.md", text)
    assert outline(reading) == [
        ("Guide > Leave", "Ask first.\nThen go."),
        ("Guide > Leave > Sick days", "- Call in\n- Rest"),
    ]
    assert [chunk.place["lines"] for chunk in reading.chunks] == ["6-7", "12-13"]


def test_a_comment_in_a_fence_is_no_heading(read):
    code = "```sh\n# install\n\nmake\n```"
    assert outline(read("a.md", f"# Build\n{code}\n")) == [("Build", code)]


def test_embedded_pictures_are_dropped(read):
    assert outline(read("a.md", f"See ![map](data:image/png;base64,{'QUJD' * 900}).")) == [("", "See ![map]().")]


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("Leave policy\n\nAsk first.", "Leave policy"),
        ("年假\n公司每年提供十五天带薪年假。", "年假"),
        ("Ask first.\n\nThen go.", ""),
        ("请先申请。\n\n然后休假。", ""),
        ("Everyone who joins in the spring\nGets a bicycle and a helmet.", ""),
        ("- Milk\n\n- Eggs", ""),
    ],
)
def test_a_first_line_is_the_heading_only_if_it_looks_like_a_title(read, text, heading):
    (chunk,) = read("a.txt", text).chunks
    assert chunk.heading == heading


def test_html_keeps_the_content_and_drops_the_furniture(read):
    page = """<title>Site</title><style>p {}</style><nav>Home</nav><script>track()</script>
        <header><h1>Prices</h1></header>
        <form><p>Tea is <b>cheap</b> at <a href="/shop">the shop</a>. <img alt="A teapot" src="pot.png"></p></form>
        <table><tr><th>Item</th><th>Size</th><th>Cost</th></tr><tr><td colspan="2">a|b</td><td>4</td></tr></table>"""
    table = "| Item | Size | Cost |\n|-|-|-|\n| a\\|b |  | 4 |"
    assert outline(read("a.html", page)) == [("Prices", f"Tea is cheap at the shop. A teapot\n\n{table}")]


def test_a_page_without_a_top_heading_is_named_by_its_title(read):
    assert outline(read("a.htm", "<title>Tea</title><h2>Cost</h2><p>Four.")) == [("Tea > Cost", "Four.")]


SPHINX = """\
=====
Brews
=====

.. module:: tea
.. index:: single: kettle
.. _label:

Use :func:`~tea.brew` or `a pot <https://example.org>`_::

   brew(":class:`x`")

.. function:: brew(leaves, \\
                   minutes=3)
   :noindex:

   Steep ``leaves``.

   .. versionadded:: 2.0

Pour it out.

Cups
====

Warm them.
"""


def test_sphinx_sources_read_as_their_pages_do(read):
    reading = read("tea.rst.txt", SPHINX)
    assert outline(reading) == [
        ("Brews", 'Use brew or a pot:\n\n```\nbrew(":class:`x`")\n```'),
        ("Brews > tea.brew", "brew(leaves, \nminutes=3)\n\nSteep `leaves`.\n\nNew in version 2.0"),
        ("Brews", "Pour it out."),
        ("Brews > Cups", "Warm them."),
    ]
    assert [chunk.place["lines"] for chunk in reading.chunks] == ["9-11", "13-19", "21", "26"]


@pytest.mark.parametrize(
    "table",
    [
        "+------+-----+\n| 茶叶 | Min |\n+======+=====+\n| Big  | 3   |\n| leaf |     |\n+------+-----+\n",
        "========  ===\n茶叶      Min\n========  ===\nBig leaf  3\n========  ===\n",
        ".. list-table::\n   :header-rows: 1\n\n   * - 茶叶\n     - Min\n   * - Big\n       leaf\n     - 3\n",
    ],
    ids=["grid", "simple", "list"],
)
def test_restructuredtext_tables_become_pipe_tables(read, table):
    assert outline(read("a.rst", table)) == [("", "| 茶叶 | Min |\n|-|-|\n| Big leaf | 3 |")]


def test_a_fence_may_open_on_the_line_of_a_list_mark(read):
    text = "# Build\n1. ```sh\n   # install\n   ```\n\n# Run\nStart it.\n"
    assert outline(read("a.md", text)) == [("Build", "```sh\n   # install\n```"), ("Run", "Start it.")]


def test_a_folded_title_in_front_matter_is_kept_as_text(read):
    assert outline(read("a.md", "---\ntitle: >\n  Guide\n---\nAsk first.")) == [("", "title: >\n  Guide\n\nAsk first.")]


@pytest.mark.parametrize(
    ("page", "body"),
    [
        ("<hr><p>First.</p><hr><p>Second.</p>", "First.\n\nSecond."),
        ("<p>1. Boil.</p><p># of cups</p>", "1. Boil.\n\n# of cups"),
        ('<p><img alt="A [red] pot" src="pot (1).png"></p>', "A [red] pot"),
        ('<table><tr><th>a<th>b<tr><td><img alt="Pot" src="p.png"><td>4</table>', "| a | b |\n|-|-|\n| Pot | 4 |"),
        ("<pre>![alt](pot.png)</pre>", "```\n![alt](pot.png)\n```"),
        ('<iframe src="/ad"></iframe><video src="a.mp4"></video><blockquote cite="/b">Sip.</blockquote>', "> Sip."),
    ],
    ids=["rules", "escapes", "image", "image-in-cell", "code", "addresses"],
)
def test_html_reads_as_the_page_shows_it(read, page, body):
    assert outline(read("a.html", page)) == [("", body)]


def test_a_long_entry_of_a_definition_list_is_a_section_and_a_short_one_is_a_line(read):
    page = (
        "<h1>Options</h1><dl><dt>-d</dt><dt>--depth &lt;n&gt;</dt><dd><p>Stop early.</p>"
        "<dl><dt>0<dd>never</dl><p>It is off at first.</p></dd>"
        "<dt>@kit.retry(times=3)</dt><dd><p>Tries again.</p><p>Waits too.</p></dd><dt>Contents</dt></dl><p>The end."
    )
    assert outline(read("a.html", page)) == [
        ("Options > -d, --depth", "-d, --depth <n>:\n\nStop early.\n\n0: never\n\nIt is off at first."),
        ("Options > kit.retry", "@kit.retry(times=3):\n\nTries again.\n\nWaits too."),
        ("Options", "Contents\n\nThe end."),
    ]


@pytest.mark.parametrize("around", ["<table><tr><th>A<th>B<tr><td>1<td>{}</table>", "<blockquote>{}", "<ul><li>{}"])
def test_a_definition_list_inside_something_else_keeps_its_words_and_nothing_more(read, around):
    chunks = read("a.html", around.format("<dl><dt>Tea</dt><dd><p>Green.</p><p>Hot.</p></dd></dl>")).chunks
    text = " ".join(chunk.text for chunk in chunks)
    assert text.isascii() and all(word in text for word in ("Tea", "Green.", "Hot."))


def test_docbook_boxes_and_navigation_leave_the_section_as_it_is(read):
    page = (
        '<div class="navheader"><table><tr><td>Prev<td>Next</table></div><h2>Pumps</h2><p>Prime it.'
        '<div class="tip"><h3>Tip</h3><p>Use warm water.</div><p>Then start it.'
    )
    assert outline(read("a.html", page)) == [("Pumps", "Prime it.\n\nTip:\n\nUse warm water.\n\nThen start it.")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "Return it within ~~30~~ 14 days."),
        ("a.md", "Return it within <del>30</del> 14 days."),
        ("a.html", "Return it within <s>30</s> <del>21</del> <ins>14</ins> days."),
        ("a.html", 'Return it within <span style="color: red; text-decoration: line-through">30</span> 14 days.'),
        (
            "a.html",
            "<style>.a, b.old { text-decoration: line-through }</style>Return it within <b class=old>30</b> 14 days.",
        ),
    ],
)
def test_struck_out_text_is_dropped(read, name, text):
    assert outline(read(name, text)) == [("", "Return it within 14 days.")]


@pytest.mark.parametrize(("name", "text"), [("a.md", "Type `~~x~~` or ~~ y ~~."), ("a.txt", "好的~~谢谢~~再见。")])
def test_tildes_that_strike_nothing_out_stay(read, name, text):
    assert outline(read(name, text)) == [("", text)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# A\nIt is free.[^1]\n\n# B\nWrite.\n\n[^1]: Not to islands.\n"),
        (
            "a.html",
            '<h1>A</h1><p id=r>It is free.<sup><a href="#fn1">1</a></sup><h1>B</h1><p>Write.'
            '<ol><li id=fn1><p>Not to islands.<a href="#r">↩</a></ol>',
        ),
    ],
)
def test_a_footnote_moves_to_its_mark(read, name, text):
    assert outline(read(name, text)) == [("A", "It is free (footnote: Not to islands)."), ("B", "Write.")]


@pytest.mark.parametrize(
    ("page", "body"),
    [
        ("$250<sup>1</sup> for 2<sup>n+1</sup> on the 1<sup>st</sup>.", "$250^1 for 2^(n+1) on the 1st."),
        ("<input type=checkbox checked>Yes <input type=checkbox>No", "☑ Yes ☐ No"),
        ("<math><mfrac><mi>w</mi><mn>70</mn></mfrac></math>", "$\\frac{w}{70}$"),
        ("<ol start=3><li>Mix<ol type=a><li>Stir</ol><li>Bake</ol>", "3. Mix\n\n   a. Stir\n4. Bake"),
        ("<font>" * 500 + "<div>" * 500 + "Deep.", "Deep."),
    ],
    ids=["raised", "boxes", "math", "numbers", "unclosed"],
)
def test_html_keeps_what_its_markup_means(read, page, body):
    assert outline(read("a.html", page)) == [("", body)]


def test_front_matter_is_metadata():
    text = "---\ntitle: Guide\nyear: 2024\ndate: 2024-02-01\ntags: [a, b]\nowner: {name: Ada}\n---\nAsk."
    values = {"title": "Guide", "year": 2024, "date": "2024-02-01", "tags": ["a", "b"]}
    assert Metadata(values) in markdown.parse(text)


def test_invalid_front_matter_is_reported_and_kept_as_text(read):
    reading = read("a.md", "---\nowner: [Ada\n---\nAsk.")
    assert "not valid YAML" in reading.warnings[0]
    assert outline(reading) == [("", "owner: [Ada\n\nAsk.")]


def write_book(path, **more):
    parts = {
        "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
        "b/book.opf": """<package><metadata><title>Teas</title></metadata><manifest><item id="a" href="a%20a.xhtml"/>
            <item id="z" href="z.xhtml"/><item id="s" href="s.css"/></manifest>
            <spine><itemref idref="z"/><itemref idref="a"/></spine></package>""",
        "b/s.css": ".old {text-decoration: line-through}",
        "b/z.xhtml": '<?xml version="1.0"?><html><head><title/></head><h1>绿茶</h1><p>Cool.</p></html>',
        "b/a a.xhtml": '<h1>Black</h1><p><i class="old">Warm.</i>Hot.</p>',
    }
    with ZipFile(path, "w") as archive:
        for name, text in (parts | more).items():
            archive.writestr(name, text)


def test_a_book_is_read_in_the_order_of_its_spine(read, tmp_path):
    write_book(tmp_path / "a.epub")
    assert outline(read("a.epub")) == [("Teas > 绿茶", "Cool."), ("Teas > Black", "Hot.")]


def test_a_locked_book_is_skipped(read, tmp_path):
    write_book(tmp_path / "a.epub", **{"META-INF/encryption.xml": '<e><CipherReference URI="b/z.xhtml"/></e>'})
    assert "DRM" in read("a.epub").reason
